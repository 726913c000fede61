"""What the pcap and pcapng readers share."""

from netwatch.compiling import Array, inner
from netwatch.intrinsics import be32, le32

LARGEST_FRAME = 1 << 24

# Why a walk over records stopped.
FULL, NEEDS_MORE, AT_HEADER, DAMAGED = range(4)


class DamagedCaptureError(Exception):
    """The bytes at the stream's position are not what the format allows. The message says how."""


@inner
def read32(data: Array, at: int, big_endian: bool) -> int:
    return be32(data, at) if big_endian else le32(data, at)
