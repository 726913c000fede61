"""One open log file that is still being written, and that may be truncated."""

import contextlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from datetime import UTC
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from netwatch.sources.logs.converter import Converter
from netwatch.sources.logs.layout import Layout
from netwatch.sources.logs.lines import LineReader
from netwatch.sources.logs.recognition import NearMissError, layout_of
from netwatch.sources.logs.scanning import LONGEST_LINE, PADDING
from netwatch.sources.logs.text import decoded
from netwatch.sources.notes import Notes
from netwatch.traffic.flows.flow import FlowBatch

CHUNK_BYTES = 1 << 22
HEADER_BYTES = 1 << 14
LANDMARK_BYTES = 1 << 10
# Under the layout for this, a line of any other format is a stranger, and so gets recognised.
JSON_EXAMPLE = b'{"ts":1,"id.orig_h":"::1","id.resp_h":"::1","proto":"udp","orig_pkts":1}\n'


class Lines[Batch](Protocol):
    """Makes batches of one file's text, which comes in pieces of any size."""

    def add(self, text: bytes) -> Iterator[Batch]: ...

    def end_line(self) -> Iterator[Batch]: ...


class Place(NamedTuple):
    """How far a file has been read."""

    inode: int
    position: int
    landmark: bytes


class GrowingLines:
    """Takes text in pieces of any size. No line is fatal."""

    def __init__(self, name: str, header: bytes = JSON_EXAMPLE) -> None:
        self.converter = Converter(name, Notes(), UTC, is_strict=False)
        self._reader = LineReader(name, self.converter)
        self._reader.layout = next(filter(None, map(_layout_of, [*header.splitlines(), JSON_EXAMPLE])))
        self._unfinished = b""

    def add(self, text: bytes) -> Iterator[FlowBatch]:
        # A writer that does not append leaves zeros before its next line when its file is truncated.
        text = (self._unfinished + text).lstrip(b"\0")
        size = text.rfind(b"\n") + 1
        self._unfinished = text[size : size + LONGEST_LINE + 1]
        data, at = np.frombuffer(bytearray(text) + b"\n" * (PADDING + 1), np.uint8), 0
        while at < size:
            flows, used, _ = self._reader.read(data[at:], size - at, 1)
            self._reader.condemn_strays()
            if not used:
                self.converter.bad.add(1, 1, f"it is longer than {LONGEST_LINE:,} bytes")
            at = at + used if used else text.index(b"\n", at) + 1
            yield self.converter.batch(flows)

    def end_line(self) -> Iterator[FlowBatch]:
        return self.add(b"\n" * bool(self._unfinished))


class GrowingFile[Reader: Lines[Any], Batch]:
    """`new_lines` is given the top of the file if that will not be read, for the header's sake."""

    def __init__(
        self, path: Path, new_lines: Callable[[bytes], Reader], from_end: bool, chunk_bytes: int | None = None
    ) -> None:
        self._path, self._chunk_bytes = Path(os.path.realpath(path)), chunk_bytes or CHUNK_BYTES
        self._descriptor = _open_regular(path)
        self.status = os.fstat(self._descriptor)
        self.lines_read, self.last_read = 0, time.monotonic()
        self._position, self._landmark = 0, b""  # the bytes before the position, which truncation changes
        self.lines = new_lines(os.pread(self._descriptor, HEADER_BYTES, 0) if from_end else b"")
        if from_end:
            self._position = max(self.status.st_size - LONGEST_LINE, 0)
            end = os.pread(self._descriptor, LONGEST_LINE, self._position)
            self._pass(end[: end.rfind(b"\n") + 1])

    @property
    def place(self) -> Place:
        return Place(self.status.st_ino, self._position, self._landmark)

    def go_to(self, place: Place) -> bool:
        """Whether this file holds the text that was read up to there."""
        _, self._position, self._landmark = place
        return self._next_text(self._descriptor) is not None

    def read(self) -> Iterator[Batch]:
        """The next part of what is new."""
        text = self._next_text(self._descriptor)
        if text is None:
            yield from self._rest_of_copy()
            yield from self.lines.end_line()
            self._position, self._landmark = 0, b""
            text = self._next_text(self._descriptor)
        if text:
            yield from self._take(text)

    def close(self) -> None:
        os.close(self._descriptor)

    def _next_text(self, descriptor: int) -> bytes | None:
        """None if this is not the text that was read so far."""
        text = os.pread(descriptor, len(self._landmark) + self._chunk_bytes, self._position - len(self._landmark))
        return text[len(self._landmark) :] if text.startswith(self._landmark) else None

    def _take(self, text: bytes) -> Iterator[Batch]:
        self._pass(text)
        self.lines_read, self.last_read = self.lines_read + text.count(b"\n"), time.monotonic()
        return self.lines.add(text)

    def _pass(self, text: bytes) -> None:
        self._position += len(text)
        self._landmark = (self._landmark + text[-LANDMARK_BYTES:])[-LANDMARK_BYTES:]

    def _rest_of_copy(self) -> Iterator[Batch]:
        """What was written between the last read and the truncation is only in the copy that was made before that."""
        with contextlib.suppress(OSError):
            for copy in namesakes(self._path):
                if copy.lstat().st_mtime_ns >= self.status.st_mtime_ns:
                    with contextlib.suppress(OSError), open(_open_regular(copy), "rb") as file:
                        if self._next_text(file.fileno()) is not None:
                            while text := self._next_text(file.fileno()):
                                yield from self._take(text)
                            return


def namesakes(path: Path) -> list[Path]:
    """What rotation may have made of a file, the latest first."""
    others = [each for each in path.parent.iterdir() if each.name.startswith(path.stem) and each != path]
    return sorted(others, key=lambda each: -each.lstat().st_mtime_ns)


def _open_regular(path: Path) -> int:
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(0, "Not a regular file")
    return os.open(path, os.O_RDONLY)


def _layout_of(line: bytes) -> Layout | None:
    try:
        return layout_of(decoded(line))
    except NearMissError:
        return None
