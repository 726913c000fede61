"""A stream as whole lines of UTF-8."""

import codecs
from collections.abc import Iterable, Iterator

import numpy as np

from netwatch.compiling import Array
from netwatch.sources.bombs import BombGuard
from netwatch.sources.logs.scanning import LONGEST_LINE, NEWLINE, PADDING
from netwatch.sources.streams import ByteStream

_SAMPLE_BYTES = 1 << 12
_LAST_LINE_END = np.frombuffer(b"\n" * (PADDING + 1), np.uint8)


def chunks(stream: ByteStream) -> Iterator[bytes]:
    while chunk := stream.peek(LONGEST_LINE):
        stream.consume(len(chunk))
        yield chunk


def stream_of(name: str, parts: Iterable[bytes]) -> ByteStream:
    waiting, rest, guard = filter(None, parts), memoryview(b""), BombGuard(name)

    def read_into(buffer: memoryview) -> int:
        nonlocal rest
        rest = rest or memoryview(next(waiting, b""))
        size = min(len(rest), len(buffer))
        buffer[:size], rest = rest[:size], rest[size:]
        guard.count_stored(size)
        return size

    return ByteStream(name, read_into, guard)


def as_utf8(stream: ByteStream) -> ByteStream:
    """Windows saves UTF-16, and spreadsheets on a Mac end lines with a carriage return alone."""
    start = stream.peek(_SAMPLE_BYTES)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return stream_of(stream.name, map(str.encode, codecs.iterdecode(chunks(stream), "utf-16", "replace")))
    if b"\r" in start[:-1] and b"\n" not in start:
        return stream_of(stream.name, (chunk.replace(b"\r", b"\n") for chunk in chunks(stream)))
    return stream


def whole_lines(stream: ByteStream, chunk_bytes: int, origin: ByteStream) -> tuple[Array, int]:
    """The data, and the size of the whole lines at its start, after which come at least PADDING more bytes.

    The size is 0 at the end, and at a line that is too long. A last line is whole unless `origin` was cut.
    """
    while not (size := _after_last_newline(stream.data[:-PADDING])) and len(stream.data) <= LONGEST_LINE + PADDING:
        if not stream.extend(max(chunk_bytes, len(stream.data))):
            size = _after_last_newline(stream.data) if origin.fault else len(stream.data)
            return np.concatenate([stream.data, _LAST_LINE_END]), size
    return stream.data, size


def _after_last_newline(data: Array) -> int:
    for start in (max(len(data) - _SAMPLE_BYTES, 0), 0):
        if len(found := np.flatnonzero(data[start:] == NEWLINE)):
            return start + int(found[-1]) + 1
    return 0


def raw_line(data: Array, start: int) -> bytes:
    """With its newline; without, if it is too long."""
    for size in (_SAMPLE_BYTES, LONGEST_LINE + 1):
        line, newline, _ = data[start : start + size].tobytes().partition(b"\n")
        if newline:
            break
    return line + newline


def decoded(text: bytes) -> str:
    return text.decode("utf-8-sig", "replace").rstrip("\r\n")
