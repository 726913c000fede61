"""One capture, whichever its format."""

import sys
from collections.abc import Callable, Iterator

import numpy as np

from netwatch.compiling import Array
from netwatch.errors import InputError, UnknownFormatError
from netwatch.sources.bombs import SLOW_RECORD
from netwatch.sources.captures import pcap, pcapng
from netwatch.sources.captures.stray_times import StrayTimes
from netwatch.sources.captures.walking import AT_HEADER, DAMAGED, FULL, NEEDS_MORE, DamagedCaptureError
from netwatch.sources.streams import ByteStream
from netwatch.traffic.decoding.link import LINK_TYPES
from netwatch.traffic.frames import FRAME, FrameBatch

CHUNK_BYTES = 1 << 21
SMALLEST_RECORD = 16
MOST_FRAMES_PER_BATCH = 1 << 14

_CONVERT = "convert it with `editcap -F pcapng`"
_UNPACK = "unpack it first, or use gzip, xz or zstd"
FOREIGN_FORMATS = {
    b"snoop\0": f"a snoop capture; {_CONVERT}",
    b"GMBU": f"a Network Monitor capture; {_CONVERT}",
    b"XCP\0": f"a NetXRay capture; {_CONVERT}",
    b"TRSNIFF": f"a Sniffer capture; {_CONVERT}",
    b"\x7fver": f"a Savvius Peek capture; {_CONVERT}",
    b"btsnoop\0": "a Bluetooth capture",
    b"BZh": f"compressed with bzip2; {_UNPACK}",
    b"\x04\x22\x4d\x18": f"compressed with LZ4; {_UNPACK}",
    b"PK\x03\x04": f"a zip archive; {_UNPACK}",
    b"7z\xbc\xaf": f"a 7-Zip archive; {_UNPACK}",
}
_IS_SUPPORTED_LINK = np.isin(np.arange(1 << 16), list(LINK_TYPES), kind="table")


def is_capture(stream: ByteStream) -> bool:
    """Also of a format that netwatch can only name."""
    return stream.peek(pcap.FILE_HEADER).startswith((*pcap.MAGICS, pcapng.MAGIC, *FOREIGN_FORMATS))


def read_capture(
    stream: ByteStream, warn: Callable[[str], object], chunk_bytes: int = CHUNK_BYTES
) -> Iterator[FrameBatch]:
    """Batches of frames in file order, none empty, from a stream that `is_capture`.

    What is cut short or damaged after its start ends with a warning.
    """
    reader = CaptureReader(stream)
    yield from reader.read(stream, chunk_bytes)
    for warning in reader.warnings():
        warn(warning)


class CaptureReader:
    """All that reading has to remember. It holds no file, so a copy can go on from `position` in another process."""

    def __init__(self, stream: ByteStream) -> None:
        self.name, self.format, self.strays = stream.name, _reader_for(stream), StrayTimes()
        self.position = self.packets = 0
        self.ended = False
        self._fault: str | None = None

    def read(self, stream: ByteStream, chunk_bytes: int, until: int = sys.maxsize) -> Iterator[FrameBatch]:
        """To the end, or as far as whole records lie before the byte `until`."""
        try:
            for batch in self._walk(stream, chunk_bytes, until):
                yield from self.strays.mend(batch)
        except DamagedCaptureError as error:
            self.ended, self._fault = True, f"is damaged at byte {stream.position:,} ({error})"
        self.position = stream.position
        if self.ended:
            self._fault = self._fault or stream.fault or ("is cut short" if len(stream.data) else None)
            yield from self.strays.release()

    def warnings(self) -> list[str]:
        """Once it has ended."""
        fault = self._fault
        if fault and not self.packets and (self.position == 0 or "damaged" in fault):
            raise UnknownFormatError(f"{self.name} {fault}, before its first packet")
        faults = [f"{fault}; the {self.packets:,} packets before that were read"] if fault else []
        return [f"{self.name} {words}" for words in faults + self.strays.warnings()]

    def _walk(self, stream: ByteStream, chunk_bytes: int, until: int) -> Iterator[FrameBatch]:
        stop = FULL if stream.position else AT_HEADER
        while True:
            if stop == DAMAGED:
                raise DamagedCaptureError("a record has an impossible length or interface")
            if stop == AT_HEADER and not self.format.read_header(stream):
                break
            if stop == NEEDS_MORE or not len(stream.data):
                if (room := until - stream.position - len(stream.data)) <= 0:
                    return
                if not stream.extend(min(max(chunk_bytes, len(stream.data)), room)):
                    break
            frames = np.empty(min(len(stream.data) // SMALLEST_RECORD + 1, MOST_FRAMES_PER_BATCH), FRAME)
            count, size, stop = self.format.walk(stream.data, frames)
            overhead = size - int(frames["captured_length"][:count].sum())  # also the blocks that hold no packet
            stream.guard.count_records(overhead // SMALLEST_RECORD + SLOW_RECORD * (stop == AT_HEADER))
            if count:
                _check_link_types(stream.name, frames["link_type"][:count])
                yield FrameBatch(stream.data[:size], frames[:count])
            self.packets += count
            stream.consume(size)
        self.ended = True


def _reader_for(stream: ByteStream) -> pcap.PcapReader | pcapng.PcapngReader:
    start = stream.peek(8)
    if start[:4] in pcap.MAGICS:
        return pcap.PcapReader()
    if start.startswith(pcapng.MAGIC):
        return pcapng.PcapngReader()
    description = next(words for magic, words in FOREIGN_FORMATS.items() if start.startswith(magic))
    raise UnknownFormatError(f"{stream.name} is {description}")


def _check_link_types(name: str, link_types: Array) -> None:
    supported = _IS_SUPPORTED_LINK.take(link_types)
    if not supported.all():
        raise InputError(f"{name} has packets of link type {link_types[~supported][0]}, which netwatch cannot decode")
