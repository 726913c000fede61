"""Appends EVE alerts to a file that logrotate may move or empty at any time."""

import os
from collections import deque
from collections.abc import Iterable
from pathlib import Path

from netwatch.detection.incident import Incident
from netwatch.outputs.eve import eve_lines
from netwatch.state import FILE_MODE
from netwatch.status import Attempts

MOST_WAITING = 5000


class EveFile:
    def __init__(self, path: Path) -> None:
        self.attempts = Attempts(f"write EVE alerts to {path}")
        self._path = path
        self._waiting: deque[bytes] = deque()

    def append(self, incidents: Iterable[Incident] = ()) -> None:
        """Also writes what had to wait. The file is opened each time, so a rotation needs no signal."""
        self._waiting.extend(eve_lines([each]) for each in incidents)
        try:
            descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, FILE_MODE)
            try:
                while self._waiting:
                    _write_whole(descriptor, self._waiting[0])
                    self._waiting.popleft()
            finally:
                os.close(descriptor)
        except OSError as error:
            self.attempts.failed(error)
        else:
            self.attempts.succeeded()
        while len(self._waiting) > MOST_WAITING:
            self._waiting.popleft()
            self.attempts.dropped += 1


def _write_whole(descriptor: int, line: bytes) -> None:
    """Half a line would spoil the next one too."""
    written = os.write(descriptor, line)
    if written < len(line):
        os.ftruncate(descriptor, max(os.fstat(descriptor).st_size - written, 0))
        raise OSError("there is no room for a whole line")
