"""What the sockets of all sources need of Linux beyond Python's own calls."""

import ctypes
import os
import socket
import struct

LIBC = ctypes.CDLL(None, use_errno=True)
_SO_MEMINFO, _MEMINFO = 55, struct.Struct("32xI")  # the count of drops is its ninth number


def last_error() -> OSError:
    code = ctypes.get_errno()
    return OSError(code, os.strerror(code))


def checked(result: int) -> None:
    if result < 0:
        raise last_error()


def drops_of(receiver: socket.socket) -> int:
    """Datagrams that found its buffer full. The count wraps at 32 bits."""
    return _MEMINFO.unpack(receiver.getsockopt(socket.SOL_SOCKET, _SO_MEMINFO, _MEMINFO.size))[0]
