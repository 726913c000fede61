"""The classic pcap format."""

import struct

from netwatch.compiling import Array, kernel
from netwatch.intrinsics import be32
from netwatch.sources.captures.walking import AT_HEADER, DAMAGED, FULL, LARGEST_FRAME, NEEDS_MORE, read32
from netwatch.sources.streams import ByteStream
from netwatch.units import SECOND

FILE_HEADER = 24
# Magic number: nanoseconds in a timestamp's unit, and the length of a record's header.
VARIANTS = {0xA1B2C3D4: (1000, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (1000, 24)}
MAGICS = {struct.pack(f"{order}I", magic): order for magic in VARIANTS for order in "<>"}
MAGIC_NUMBERS = tuple(int.from_bytes(magic) for magic in MAGICS)


class PcapReader:
    def read_header(self, stream: ByteStream) -> bool:
        """Returns False if the input ends inside it."""
        header = stream.peek(FILE_HEADER)
        if len(header) < FILE_HEADER:
            return False
        order = MAGICS[header[:4]]
        magic, link_field = struct.unpack(f"{order}I16xI", header)
        link_type = link_field & 0xFFFF  # the rest describes the frame check sequence
        self.layout = (order == ">", *VARIANTS[magic], link_type)
        stream.consume(FILE_HEADER)
        return True

    def forget_time(self) -> None:
        """Every record has its own."""

    def walk(self, data: Array, frames: Array) -> tuple[int, int, int]:
        return walk_records(data, frames, *self.layout)


@kernel
def walk_records(
    data: Array, frames: Array, big_endian: bool, unit: int, header_length: int, link_type: int
) -> tuple[int, int, int]:
    """Returns the frames found, the bytes that they take, and why the walk stopped."""
    at = 0
    for count in range(len(frames)):
        if at + header_length > len(data):
            return count, at, NEEDS_MORE
        seconds = read32(data, at, big_endian)
        captured, wire = read32(data, at + 8, big_endian), read32(data, at + 12, big_endian)
        if wire == 0 and be32(data, at) in MAGIC_NUMBERS:  # files joined with cat
            return count, at, AT_HEADER
        if max(captured, wire) > LARGEST_FRAME or seconds == captured == wire == 0:
            return count, at, DAMAGED
        if at + header_length + captured > len(data):
            return count, at, NEEDS_MORE
        frame = frames[count]
        frame.time = seconds * SECOND + read32(data, at + 4, big_endian) * unit
        frame.offset, frame.link_type = at + header_length, link_type
        frame.captured_length, frame.wire_length = captured, wire
        at += header_length + captured
    return len(frames), at, FULL
