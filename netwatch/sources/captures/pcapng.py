"""The pcapng format. Section and interface headers are rare, and read in Python; packet blocks are walked."""

import struct
from collections.abc import Iterator

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.intrinsics import be16, le16
from netwatch.sources.captures.walking import (
    AT_HEADER,
    DAMAGED,
    FULL,
    LARGEST_FRAME,
    NEEDS_MORE,
    DamagedCaptureError,
    read32,
)
from netwatch.sources.streams import ByteStream
from netwatch.units import LAST_SECOND, SECOND

MAGIC = b"\n\r\r\n"
SECTION, INTERFACE_BLOCK, OLD_PACKET, SIMPLE_PACKET, ENHANCED_PACKET = 0x0A0D0D0A, 1, 2, 3, 6
BYTE_ORDERS = {b"\x4d\x3c\x2b\x1a": "<", b"\x1a\x2b\x3c\x4d": ">"}
END_OF_OPTIONS, TIME_RESOLUTION, TIME_OFFSET = 0, 9, 14
EMPTY_BLOCK, SMALLEST_HEADER_BLOCK = 12, 20
MOST_INTERFACES = 65536
FINEST_EXACT_RESOLUTION = 1 << 33  # above it, ticks times 10**9 would overflow

INTERFACE = np.dtype([("link_type", "i8"), ("snap_length", "i8"), ("ticks_per_second", "i8"), ("offset", "i8")])


class PcapngReader:
    def __init__(self) -> None:
        self._order = "<"
        self._interfaces = bytearray()  # rows of INTERFACE
        self._last_time = np.zeros(1, np.int64)

    @property
    def layout(self) -> tuple[str, bytes]:
        return self._order, bytes(self._interfaces)

    def forget_time(self) -> None:
        """Simple packets get a negative time, until one with a time of its own has come."""
        self._last_time[0] = -1

    def read_header(self, stream: ByteStream) -> bool:
        """Read a section or interface block. Returns False if the input ends inside it."""
        start = stream.peek(EMPTY_BLOCK)
        if len(start) < EMPTY_BLOCK:
            return False
        if start.startswith(MAGIC):
            if start[8:] not in BYTE_ORDERS:
                raise DamagedCaptureError("a section has no byte-order mark")
            self._order, self._interfaces = BYTE_ORDERS[start[8:]], bytearray()
        kind, length = struct.unpack_from(f"{self._order}II", start)
        if not SMALLEST_HEADER_BLOCK <= length <= LARGEST_FRAME:
            raise DamagedCaptureError(f"a block claims {length:,} bytes")
        block = stream.peek(length)
        if len(block) < length:
            return False
        if kind == INTERFACE_BLOCK:
            self._add_interface(block[8:-4])
        elif (version := struct.unpack_from(f"{self._order}H", block, 12)[0]) != 1:
            raise DamagedCaptureError(f"pcapng version {version} is unknown")
        stream.consume(length)
        return True

    def walk(self, data: Array, frames: Array) -> tuple[int, int, int]:
        interfaces = np.frombuffer(self._interfaces, INTERFACE)
        return walk_blocks(data, frames, self._order == ">", interfaces, self._last_time)

    def _add_interface(self, body: bytes) -> None:
        if len(self._interfaces) == MOST_INTERFACES * INTERFACE.itemsize:
            raise DamagedCaptureError(f"a section has more than {MOST_INTERFACES:,} interfaces")
        link_type, snap_length = struct.unpack_from(f"{self._order}H2xI", body)
        ticks_per_second, offset = 10**6, 0
        for code, value in self._options(body[8:]):
            if code == TIME_RESOLUTION and len(value) == 1:
                ticks_per_second = (2 if value[0] & 0x80 else 10) ** (value[0] & 0x7F)
            elif code == TIME_OFFSET and len(value) == 8:
                (offset,) = struct.unpack(f"{self._order}q", value)
        if ticks_per_second >= 1 << 63:
            raise DamagedCaptureError("an interface has an impossible time resolution")
        row = link_type, snap_length or LARGEST_FRAME, ticks_per_second, offset
        self._interfaces += np.array(row, INTERFACE).tobytes()

    def _options(self, body: bytes) -> Iterator[tuple[int, bytes]]:
        at = 0
        while at + 4 <= len(body):
            code, length = struct.unpack_from(f"{self._order}HH", body, at)
            if code == END_OF_OPTIONS:
                return
            yield code, body[at + 4 : at + 4 + length]
            at += 4 + (length + 3) // 4 * 4


@kernel
def walk_blocks(
    data: Array, frames: Array, big_endian: bool, interfaces: Array, last_time: Array
) -> tuple[int, int, int]:
    """Returns the frames found, the bytes walked, and why the walk stopped."""
    count = at = 0
    while count < len(frames):
        if at + EMPTY_BLOCK > len(data):
            return count, at, NEEDS_MORE
        kind, length = read32(data, at, big_endian), read32(data, at + 4, big_endian)
        if kind in (SECTION, INTERFACE_BLOCK):
            return count, at, AT_HEADER
        if length < EMPTY_BLOCK or length > LARGEST_FRAME:
            return count, at, DAMAGED
        if at + length > len(data):
            return count, at, NEEDS_MORE
        if read32(data, at + length - 4, big_endian) != length:
            return count, at, DAMAGED
        if kind in (ENHANCED_PACKET, SIMPLE_PACKET, OLD_PACKET):
            frame = frames[count]
            frame.time = last_time[0]  # a simple packet has no time of its own
            if not read_packet(kind, data[at : at + length - 4], big_endian, interfaces, frame):
                return count, at, DAMAGED
            frame.offset += at
            last_time[0] = frame.time
            count += 1
        at += length
    return count, at, FULL


@inner
def read_packet(kind: int, block: Array, big_endian: bool, interfaces: Array, frame: Record) -> bool:
    number = 0
    if kind == ENHANCED_PACKET:
        number = read32(block, 8, big_endian)
    elif kind == OLD_PACKET:
        number = be16(block, 8) if big_endian else le16(block, 8)
    if number >= len(interfaces):
        return False
    interface = interfaces[number]
    if kind == SIMPLE_PACKET:
        frame.offset, frame.wire_length = 12, read32(block, 8, big_endian)
        captured = min(frame.wire_length, interface.snap_length)
    else:
        frame.time = nanoseconds(read32(block, 12, big_endian) << 32 | read32(block, 16, big_endian), interface)
        frame.offset, frame.wire_length = 28, read32(block, 24, big_endian)
        captured = read32(block, 20, big_endian)
    frame.captured_length, frame.link_type = captured, interface.link_type
    return frame.offset + captured <= len(block) and frame.wire_length <= LARGEST_FRAME


@inner
def nanoseconds(ticks: int, interface: Record) -> int:
    per_second = interface.ticks_per_second
    seconds, rest = ticks // per_second, ticks % per_second
    exact = per_second <= FINEST_EXACT_RESOLUTION
    fraction = rest * SECOND // per_second if exact else int(rest / (per_second / SECOND))
    return min(max(seconds + interface.offset, 0), LAST_SECOND) * SECOND + fraction
