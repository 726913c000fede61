"""Messages on standard error."""

import contextlib
import logging
import os
import queue
import sys
import threading
from collections.abc import Iterator

from netwatch.outputs.plain_text import printable

MOST_WAITING = 1000
LAST_WAIT_SECONDS = 0.5


def _line(record: logging.LogRecord) -> str:
    level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
    return f"netwatch: {level}{printable(record.getMessage())}"  # file names are anyone's to choose


class MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(_line(record), file=sys.stderr)  # looked up now: a progress bar stands in for it


class _QueuingHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._lost = 0
        self._writer = threading.Thread(target=self._write, name="messages", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() >= MOST_WAITING:
            self._lost += 1
            return
        if self._lost:
            self._lines.put(f"netwatch: warning: {self._lost:,} messages were lost, since nobody was reading them")
            self._lost = 0
        self._lines.put(_line(record))

    def finish(self) -> None:
        self._lines.put(None)
        self._writer.join(LAST_WAIT_SECONDS)

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            with contextlib.suppress(OSError):  # not through sys.stderr, whose lock a stuck write would keep
                os.write(2, f"{line}\n".encode(errors="backslashreplace"))


@contextlib.contextmanager
def never_waiting() -> Iterator[None]:
    """For the daemon, which a closed or stalled standard error must not stop."""
    log, handler = logging.getLogger("netwatch"), _QueuingHandler()
    usual, log.handlers = log.handlers, [handler]
    try:
        yield
    finally:
        handler.finish()
        log.handlers = usual
