"""Follows a Zeek conn.log or an EVE file by its name, across rotation."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from netwatch.errors import InputError
from netwatch.sources.live import TICK_SECONDS, InputStatus
from netwatch.sources.logs.growing import JSON_EXAMPLE, GrowingFile, GrowingLines
from netwatch.traffic.flows.flow import FlowBatch
from netwatch.traffic.observer import Input, Tick

LAST_READ_SECONDS = 1  # after the stop
LINGER_SECONDS = 60  # a writer goes on with a renamed file until it is told to reopen
MOST_OLD_FILES = 4
BAD_LINE_LOG_SECONDS = 600
_TABLE_EXAMPLE = b"#fields\tts\tid.orig_h\tid.resp_h\tproto\torig_pkts\n1\t::1\t::1\tudp\t1\n"
_log = logging.getLogger(__name__)


class FollowedLog:
    def __init__(self, path: Path | str) -> None:
        self._path = Path(path)
        self._files: list[GrowingFile] = []  # the last is the latest to have had the name
        self._lines = 0
        self._fault: str | None = "not open"
        self._next_bad_line_log = 0.0

    def open(self) -> None:
        list(GrowingLines("").add(JSON_EXAMPLE + _TABLE_EXAMPLE))  # compiles both parsers
        try:
            self._files, self._fault = [GrowingFile(self._path, from_end=True)], None
        except FileNotFoundError as error:
            self._report(error)
        except OSError as error:
            fix = "name the log file itself"
            if isinstance(error, PermissionError):
                fix = "let netwatch's user read it and enter its folders, for example by adding it to the log's group"
            raise InputError(f"cannot follow {self._path}: {error.strerror}; {fix}") from error

    def batches(self, stop: threading.Event) -> Iterator[Input]:
        while not stop.is_set():
            next_tick = time.monotonic() + TICK_SECONDS
            yield from self._read_until(next_tick)
            stop.wait(next_tick - time.monotonic())
        yield from self._read_until(time.monotonic() + LAST_READ_SECONDS)

    def status(self) -> dict[str, InputStatus]:
        return {f"log:{self._path}": InputStatus(self._fault is None, self._lines, 0)}

    def close(self) -> None:
        while self._files:
            self._files.pop().close()
        self._fault = "closed"

    def _read_until(self, deadline: float) -> Iterator[Input]:
        """Or until there is no more. Older files come first."""
        now, fault = time.time_ns(), None
        try:
            self._follow_name()
        except OSError as error:
            fault = error
        for file in list(self._files):
            try:
                yield from self._read(file, deadline)
            except OSError as error:
                fault = error
            is_over = time.monotonic() - file.last_read > LINGER_SECONDS or len(self._files) > MOST_OLD_FILES + 1
            if is_over and file is not self._files[-1]:
                yield from file.lines.end_line()
                self._files.remove(file)
                file.close()
        self._report(fault)
        yield Tick(now)

    def _follow_name(self) -> None:
        named = self._path.stat()
        if self._files and os.path.samestat(named, self._files[-1].status):
            return
        known = [file for file in self._files if os.path.samestat(named, file.status)]
        current = known[0] if known else GrowingFile(self._path, from_end=False)
        if self._files:
            self._files[-1].last_read = time.monotonic()
        self._files = [*(file for file in self._files if file is not current), current]

    def _read(self, file: GrowingFile, deadline: float) -> Iterator[FlowBatch]:
        while True:
            lines, last_read = file.lines_read, file.last_read
            for batch in file.read():
                self._lines, lines = self._lines + file.lines_read - lines, file.lines_read
                if "bad_record" in batch.skipped and time.monotonic() >= self._next_bad_line_log:
                    self._next_bad_line_log = time.monotonic() + BAD_LINE_LOG_SECONDS
                    _log.warning("%s: skipping a line: %s", self._path, file.lines.converter.bad.latest)
                yield batch
            if file.last_read == last_read or time.monotonic() >= deadline:
                return

    def _report(self, error: OSError | None) -> None:
        fault = str(error.strerror) if error else None
        if fault and fault != self._fault:
            _log.warning("cannot read %s: %s; waiting for it", self._path, fault)
        elif self._fault and not fault:
            _log.info("reading %s", self._path)
        self._fault = fault
