"""Follows an access log across rotation, and across restarts by a bookmark."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from netwatch.detection.access.reviewing import Requests
from netwatch.sources.access.columns import Columns
from netwatch.sources.access.lines import LONGEST_LINE, RequestLines
from netwatch.sources.live import InputStatus
from netwatch.sources.logs.following import FollowedName
from netwatch.sources.logs.growing import LANDMARK_BYTES, GrowingFile, Place, namesakes

CHUNK_BYTES = 1 << 16  # about what is learned in a tenth of a second
log = logging.getLogger(__name__)


class _Mark(msgspec.Struct):
    inode: int
    position: Annotated[int, msgspec.Meta(ge=0, lt=1 << 62)]
    landmark: Annotated[bytes, msgspec.Meta(max_length=LANDMARK_BYTES)]
    header: bytes
    unfinished: bytes


class _Bookmark(msgspec.Struct):
    version: Literal[1]
    files: list[_Mark]  # the last is the latest to have had the name


class FollowedAccessLog:
    def __init__(self, path: Path, columns: Columns) -> None:
        self.bad_lines, self._columns = 0, columns
        self._name = FollowedName[RequestLines, Requests](path, self._new_lines, CHUNK_BYTES)
        self._header = b""  # of a file that was followed before the restart

    def open(self, bookmark: bytes | None) -> None:
        """With None it reads the whole log, and with an empty bookmark only what is added."""
        marks = self._marks(bookmark) if bookmark else []
        for mark in marks:
            self._resume(mark, is_latest=mark is marks[-1])
        self._name.open(from_end=bookmark is not None and not marks)
        if self._name.files and not marks:
            self._check_top()

    def read_until(self, deadline: float) -> Iterator[Requests]:
        return (requests for _, requests in self._name.read_until(deadline))

    def bookmark(self) -> bytes:
        """True only between calls of `read_until`."""
        marks = [_Mark(*file.place, file.lines.header, file.lines.unfinished) for file in self._name.files]
        return msgspec.json.encode(_Bookmark(1, marks or [_Mark(0, 0, b"", self._header, b"")]))

    def status(self) -> InputStatus:
        status = self._name.status()
        return status._replace(is_up=False) if any(f.lines.header_fault for f in self._name.files[-1:]) else status

    def close(self) -> None:
        self._name.close()

    def _new_lines(self, top: bytes) -> RequestLines:
        """Many writers give a new file no header, so the last one holds until another comes."""
        lines = RequestLines(str(self._name.path), self._columns, self._skip)
        lines.recall(self._name.files[-1].lines.header if self._name.files else self._header)
        lines.recall(top)
        return lines

    def _skip(self, cause: str) -> None:
        self.bad_lines += 1
        self._name.log_bad_line(cause)

    def _check_top(self) -> None:
        with self._name.path.open("rb") as file:
            RequestLines(str(self._name.path), self._columns).recall(file.read(LONGEST_LINE))

    def _marks(self, bookmark: bytes) -> list[_Mark]:
        try:
            return msgspec.json.decode(bookmark, type=_Bookmark).files
        except msgspec.DecodeError:
            log.warning("%s: the bookmark cannot be read, so only new rows are learned", self._name.path)
            return []

    def _resume(self, mark: _Mark, is_latest: bool) -> None:
        RequestLines(f"the last header of {self._name.path}", self._columns).recall(mark.header)
        self._header = mark.header
        for path in self._candidates(mark, is_latest):
            with contextlib.suppress(OSError):
                file = GrowingFile[RequestLines, Requests](path, self._new_lines, False, CHUNK_BYTES)
                if file.go_to(Place(mark.inode, mark.position, mark.landmark)):
                    file.lines.recall(mark.header)
                    file.lines.unfinished = mark.unfinished
                    self._name.files.append(file)
                    return
                file.close()
        if is_latest and mark.position:
            log.warning("%s: the file that was being read has gone, with any rows added to it", self._name.path)

    def _candidates(self, mark: _Mark, is_latest: bool) -> list[Path]:
        """The same file under any name, or else a copy of it."""
        inodes, taken = {}, {file.status.st_ino for file in self._name.files}
        with contextlib.suppress(OSError):
            for path in (self._name.path, *namesakes(self._name.path.resolve())):
                with contextlib.suppress(OSError):
                    inodes[path] = path.stat().st_ino
        same = [path for path, inode in inodes.items() if inode == mark.inode]
        copies = [path for path, inode in inodes.items() if inode not in {mark.inode, *taken}]
        return same + (copies if is_latest and mark.position else [])
