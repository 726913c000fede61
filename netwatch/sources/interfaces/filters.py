"""Turns a filter expression into the very program that tcpdump would give the kernel."""

import contextlib
import ctypes
import functools
import socket
import struct
from collections.abc import Iterator
from ctypes import c_char_p, c_void_p

from netwatch.errors import InputError
from netwatch.sources.interfaces.devices import Device
from netwatch.sources.system import LIBC, checked
from netwatch.traffic.decoding.link import BSD_RAW, RAW

SO_ATTACH_FILTER = SO_GET_FILTER = 26
INSTRUCTION = struct.Struct("HBBI")
MOST_INSTRUCTIONS = 4096
REJECT_ALL = INSTRUCTION.pack(0x06, 0, 0, 0)
LONGEST_SNAPSHOT = 1 << 18
UNUSED_PROTOCOL = 0x05FF  # too large for an Ethernet length, too small for a type
PCAP_ERRBUF_SIZE = 256
LIBRARY_NAMES = ("libpcap.so.0.8", "libpcap.so.1")  # Debian's, and everyone else's


def attach(target: socket.socket, program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program)
    description = struct.pack("HP", len(program) // INSTRUCTION.size, ctypes.addressof(instructions))
    target.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, description)


def compile_filter(expression: str, device: Device) -> bytes:
    """libpcap allows for stripped VLAN tags and cooked headers only on a socket of its own.

    So it gets one that no packet reaches, and the program is read back from there. The device must be enabled.
    """
    pcap = _libpcap()
    problem = ctypes.create_string_buffer(PCAP_ERRBUF_SIZE)
    if not (handle := c_void_p(pcap.pcap_create(device.name.encode(errors="surrogateescape"), problem))):
        raise InputError(f"cannot prepare the capture filter for {device.name}: {problem.value.decode()}")
    try:
        pcap.pcap_set_protocol_linux(handle, UNUSED_PROTOCOL)
        pcap.pcap_set_buffer_size(handle, LONGEST_SNAPSHOT)
        if pcap.pcap_activate(handle) < 0 or pcap.pcap_set_datalink(handle, _data_link(device)) < 0:
            raise InputError(f"cannot prepare the capture filter for {device.name}: {_error(handle)}")
        with _compiled(handle, expression, device) as program:
            accepted = pcap.pcap_setfilter(handle, program) == 0
        attached = _attached_program(pcap.pcap_fileno(handle))
    finally:
        pcap.pcap_close(handle)
    if not (accepted and attached):
        raise InputError(f"the kernel cannot run the capture filter on {device.name}: make it shorter or simpler")
    return attached


def check_filter(expression: str, device: Device) -> None:
    """As much as can be told while the device is down."""
    handle = c_void_p(_libpcap().pcap_open_dead(_data_link(device), LONGEST_SNAPSHOT))
    try:
        with _compiled(handle, expression, device):
            pass
    finally:
        _libpcap().pcap_close(handle)


@contextlib.contextmanager
def _compiled(handle: c_void_p, expression: str, device: Device) -> Iterator[object]:
    program = (c_void_p * 2)()
    optimize, netmask = 1, 0
    text = expression.replace("\0", "?").encode(errors="replace")  # C would stop reading at a NUL
    if _libpcap().pcap_compile(handle, program, text, optimize, netmask) < 0:
        raise InputError(f"the capture filter {expression!r} is not valid on {device.name}: {_error(handle)}")
    try:
        yield program
    finally:
        _libpcap().pcap_freecode(program)


def _attached_program(descriptor: int) -> bytes:
    program, count = ctypes.create_string_buffer(MOST_INSTRUCTIONS * INSTRUCTION.size), ctypes.c_uint(MOST_INSTRUCTIONS)
    checked(LIBC.getsockopt(descriptor, socket.SOL_SOCKET, SO_GET_FILTER, program, ctypes.byref(count)))
    return program.raw[: count.value * INSTRUCTION.size]


def _data_link(device: Device) -> int:
    """libpcap's number for the link type, which for raw IP is not the one in files."""
    return BSD_RAW if device.link_type == RAW else device.link_type


def _error(handle: c_void_p) -> str:
    return _libpcap().pcap_geterr(handle).decode(errors="replace")


@functools.cache
def _libpcap() -> ctypes.CDLL:
    for name in LIBRARY_NAMES:
        with contextlib.suppress(OSError):
            pcap = ctypes.CDLL(name)
            pcap.pcap_create.restype = pcap.pcap_open_dead.restype = c_void_p
            pcap.pcap_geterr.restype = c_char_p
            return pcap
    raise InputError("a capture filter needs libpcap: install libpcap0.8 (Debian, Ubuntu) or libpcap (others)")
