"""Follows a log by its name, across rotation: any log, and a Zeek conn.log or an EVE file in particular."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from netwatch.errors import InputError
from netwatch.sources.live import TICK_SECONDS, InputStatus
from netwatch.sources.logs.growing import JSON_EXAMPLE, GrowingFile, GrowingLines, Lines
from netwatch.traffic.flows.flow import FlowBatch
from netwatch.traffic.observer import Input, Tick

LAST_READ_SECONDS = 1  # after the stop
LINGER_SECONDS = 60  # a writer goes on with a renamed file until it is told to reopen
MOST_OLD_FILES = 4
BAD_LINE_LOG_SECONDS = 600
_TABLE_EXAMPLE = b"#fields\tts\tid.orig_h\tid.resp_h\tproto\torig_pkts\n1\t::1\t::1\tudp\t1\n"
_log = logging.getLogger(__name__)


class FollowedName[Reader: Lines[Any], Batch]:
    def __init__(self, path: Path, new_lines: Callable[[bytes], Reader], chunk_bytes: int | None = None) -> None:
        self.path, self._new_lines, self._chunk_bytes = path, new_lines, chunk_bytes
        self.files: list[GrowingFile[Reader, Batch]] = []  # the last is the latest to have had the name
        self._lines = 0
        self._fault: str | None = "not open"
        self._next_bad_line_log = 0.0

    def open(self, from_end: bool) -> None:
        try:
            self.files = self.files or [GrowingFile(self.path, self._new_lines, from_end, self._chunk_bytes)]
            self._fault = None
        except FileNotFoundError as error:
            self._report(error)
        except OSError as error:
            fix = "name the log file itself"
            if isinstance(error, PermissionError):
                fix = "let netwatch's user read it and enter its folders, for example by adding it to the log's group"
            raise InputError(f"cannot follow {self.path}: {error.strerror}; {fix}") from error

    def status(self) -> InputStatus:
        return InputStatus(self._fault is None, self._lines, 0)

    def close(self) -> None:
        while self.files:
            self.files.pop().close()
        self._fault = "closed"

    def read_until(self, deadline: float) -> Iterator[tuple[GrowingFile[Reader, Batch], Batch]]:
        """Or until there is no more. Older files come first."""
        fault = None
        try:
            self._follow_name()
        except OSError as error:
            fault = error
        for file in list(self.files):
            try:
                yield from ((file, batch) for batch in self._read(file, deadline))
            except OSError as error:
                fault = error
            is_over = time.monotonic() - file.last_read > LINGER_SECONDS or len(self.files) > MOST_OLD_FILES + 1
            if is_over and file is not self.files[-1]:
                yield from ((file, batch) for batch in file.lines.end_line())
                self.files.remove(file)
                file.close()
        self._report(fault)

    def log_bad_line(self, cause: str) -> None:
        if time.monotonic() >= self._next_bad_line_log:
            self._next_bad_line_log = time.monotonic() + BAD_LINE_LOG_SECONDS
            _log.warning("%s: skipping a line: %s", self.path, cause)

    def _follow_name(self) -> None:
        named = self.path.stat()
        if self.files and os.path.samestat(named, self.files[-1].status):
            return
        known = [file for file in self.files if os.path.samestat(named, file.status)]
        current = known[0] if known else GrowingFile(self.path, self._new_lines, False, self._chunk_bytes)
        if self.files:
            self.files[-1].last_read = time.monotonic()
        self.files = [*(file for file in self.files if file is not current), current]

    def _read(self, file: GrowingFile[Reader, Batch], deadline: float) -> Iterator[Batch]:
        while True:
            lines, last_read = file.lines_read, file.last_read
            for batch in file.read():
                self._lines, lines = self._lines + file.lines_read - lines, file.lines_read
                yield batch
            if file.last_read == last_read or time.monotonic() >= deadline:
                return

    def _report(self, error: OSError | None) -> None:
        fault = str(error.strerror) if error else None
        if fault and fault != self._fault:
            _log.warning("cannot read %s: %s; waiting for it", self.path, fault)
        elif self._fault and not fault:
            _log.info("reading %s", self.path)
        self._fault = fault


class FollowedLog:
    def __init__(self, path: Path | str) -> None:
        self._name = FollowedName[GrowingLines, FlowBatch](Path(path), lambda top: GrowingLines(str(path), top))

    def open(self) -> None:
        list(GrowingLines("").add(JSON_EXAMPLE + _TABLE_EXAMPLE))  # compiles both parsers
        self._name.open(from_end=True)

    def batches(self, stop: threading.Event) -> Iterator[Input]:
        while not stop.is_set():
            next_tick = time.monotonic() + TICK_SECONDS
            yield from self._read_until(next_tick)
            stop.wait(next_tick - time.monotonic())
        yield from self._read_until(time.monotonic() + LAST_READ_SECONDS)

    def status(self) -> dict[str, InputStatus]:
        return {f"log:{self._name.path}": self._name.status()}

    def close(self) -> None:
        self._name.close()

    def _read_until(self, deadline: float) -> Iterator[Input]:
        now = time.time_ns()
        for file, batch in self._name.read_until(deadline):
            if "bad_record" in batch.skipped:
                self._name.log_bad_line(file.lines.converter.bad.latest)
            yield batch
        yield Tick(now)
