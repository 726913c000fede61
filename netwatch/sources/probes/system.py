"""System calls that keep the GIL.

Python's own socket calls give it up, and beside a busy thread getting it back takes 5 ms: 200 calls a second.
None of these blocks.
"""

import ctypes
import socket
import struct
from typing import NamedTuple

from netwatch.units import MILLISECOND

LIBC = ctypes.PyDLL(None, use_errno=True)
LIBC.sendto.argtypes = ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_char_p, ctypes.c_uint
LONGEST_CALL = 2 * MILLISECOND  # after a slower call, the clock reading before it does not say when the packet left


class Endpoint(NamedTuple):
    family: int
    packed: bytes  # the address alone
    socket_address: bytes


def endpoint(address: str, port: int = 0) -> Endpoint:
    if ":" not in address:
        packed = socket.inet_aton(address)
        return Endpoint(socket.AF_INET, packed, struct.pack("HH4s8x", socket.AF_INET, socket.htons(port), packed))
    address, _, interface = address.partition("%")
    scope = socket.if_nametoindex(interface) if interface else 0
    packed = socket.inet_pton(socket.AF_INET6, address)
    return Endpoint(
        socket.AF_INET6, packed, struct.pack("HH4x16sI", socket.AF_INET6, socket.htons(port), packed, scope)
    )
