"""Input as a stream of bytes, decompressed if need be."""

import contextlib
import io
import lzma
from collections.abc import Callable, Iterator
from compression import zstd
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip_lib

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.sources.bombs import BombGuard

STANDARD_INPUT = Path("-")
LARGEST_XZ_MEMORY = 1 << 28
COMPRESSED_CHUNK_BYTES = 1 << 17
UNPACKED_CHUNK_BYTES = 1 << 18  # fixed, since damage costs the whole of the call that meets it
DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": lambda: igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP),
    b"\xfd7zXZ\0": lambda: lzma.LZMADecompressor(memlimit=LARGEST_XZ_MEMORY),
    b"\x28\xb5\x2f\xfd": zstd.ZstdDecompressor,
    b"\x50\x2a\x4d\x18": zstd.ZstdDecompressor,  # the skippable frame that pzstd writes first
}
_DAMAGE: Any = (igzip_lib.IsalError, lzma.LZMAError, zstd.ZstdError)
_LONGEST_MAGIC = max(map(len, DECOMPRESSORS))


class ByteStream:
    """A window on the input. `data` holds the bytes read but not yet consumed, and is never written to again."""

    def __init__(self, name: str, read_into: Callable[[memoryview], int], guard: BombGuard) -> None:
        self.name = name
        self.data: Array = np.empty(0, np.uint8)
        self.position = 0
        self.ended = self.is_compressed = False
        self.fault: str | None = None  # why the input ended early
        self.guard = guard
        self._source = read_into

    def consume(self, size: int) -> None:
        self.data = self.data[size:]
        self.position += size

    def extend(self, size: int) -> bool:
        """Read up to `size` more bytes. Returns whether there were any."""
        if self.ended:
            return False
        kept = filled = len(self.data)
        buffer = np.empty(kept + size, np.uint8)
        buffer[:kept] = self.data
        while not self.ended and filled < len(buffer):
            filled += self._read_into(buffer[filled:].data)
        self.data = buffer[:filled]
        return filled > kept

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or all that are left."""
        if len(self.data) < size:
            self.extend(size - len(self.data))
        return self.data[:size].tobytes()

    def arrivals(self, size: int) -> Iterator[bytes]:
        """The rest in pieces of up to `size` bytes, each as soon as it is there. They bypass `data`."""
        buffer = memoryview(bytearray(size))
        while filled := self._read_into(buffer):
            yield bytes(buffer[:filled])

    def _read_into(self, buffer: memoryview) -> int:
        size = 0
        try:
            size = self._source(buffer)
        except EOFError:
            self.fault = "is cut short"
        except _DAMAGE as error:
            self.fault = f"has damaged compression ({error})"
        except OSError as error:
            raise _unreadable(self.name, error) from error
        self.ended = size == 0
        return size


def _unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"{name}: {error.strerror}")


class _CountedFile:
    """Reports the bytes read, and gives back first those that were taken to recognise the compression."""

    def __init__(self, file: Any, on_read: Callable[[int], object], guard: BombGuard) -> None:
        self._file, self._on_read, self._guard = file, on_read, guard
        self.head = b""
        while len(self.head) < _LONGEST_MAGIC and (more := file.read(_LONGEST_MAGIC - len(self.head))):
            self.head += more

    def new_decompressor(self) -> Callable[[], Any] | None:
        return next((new for magic, new in DECOMPRESSORS.items() if self.head.startswith(magic)), None)

    def read_into(self, buffer: memoryview) -> int:
        if self.head:
            size = min(len(self.head), len(buffer))
            buffer[:size], self.head = self.head[:size], self.head[size:]
        else:
            size = self._file.readinto(buffer)
        self._on_read(size)
        self._guard.count_stored(size)
        return size


class _Decompressed:
    """Used instead of the libraries' file objects, of which ISA-L's drops what it unpacked just before a cut."""

    def __init__(self, file: _CountedFile, new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new_decompressor = file, new_decompressor
        self._decompressor = new_decompressor()
        self._chunk = memoryview(bytearray(COMPRESSED_CHUNK_BYTES))
        self._ended = False
        self._unpacked = memoryview(b"")

    def read_into(self, buffer: memoryview) -> int:
        unpacked = self._unpacked or memoryview(self._unpack())
        size = min(len(unpacked), len(buffer))
        buffer[:size], self._unpacked = unpacked[:size], unpacked[size:]
        return size

    def _unpack(self) -> bytes:
        while True:
            if self._decompressor.eof:  # another member may follow, after padding
                packed = self._decompressor.unused_data.lstrip(b"\0")
                while not packed:
                    if not (more := self._read()):
                        return b""
                    packed = more.lstrip(b"\0")
                self._decompressor = self._new_decompressor()
            else:
                packed = self._read() if self._decompressor.needs_input else b""
            if unpacked := self._decompressor.decompress(packed, UNPACKED_CHUNK_BYTES):
                return unpacked
            if self._ended and not self._decompressor.eof:
                raise EOFError

    def _read(self) -> bytes:
        size = self._file.read_into(self._chunk)
        self._ended = size == 0
        return bytes(self._chunk[:size])


@contextlib.contextmanager
def open_stream(
    path: Path, on_read: Callable[[int], object] = lambda size: None, folder: Path | None = None, start: int = 0
) -> Iterator[ByteStream]:
    """`on_read` is told of each run of bytes taken from the file, before decompression.

    A relative path counts from `folder`. Only a file that is not compressed can have a `start`.
    """
    name = "standard input" if path == STANDARD_INPUT else str(path)
    guard = BombGuard(name)
    try:
        # Not sys.stdin: Python cannot exit cleanly while a thread waits on that.
        # Unbuffered, since a buffered file waits for more although it holds some.
        file = io.FileIO(0, closefd=False) if path == STANDARD_INPUT else io.FileIO(folder / path if folder else path)
    except OSError as error:
        raise _unreadable(name, error) from error
    with file:
        try:
            if start:
                file.seek(start)
            counted = _CountedFile(file, on_read, guard)
        except OSError as error:
            raise _unreadable(name, error) from error
        new_decompressor = None if start else counted.new_decompressor()
        source = _Decompressed(counted, new_decompressor) if new_decompressor else counted
        stream = ByteStream(name, source.read_into, guard)
        stream.position, stream.is_compressed = start, new_decompressor is not None
        yield stream
