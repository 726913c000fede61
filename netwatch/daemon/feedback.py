"""Notices that an operator has changed the marks."""

import logging
from pathlib import Path

from netwatch.detection.feedback.advice import Advice
from netwatch.detection.feedback.tolerance import untaught
from netwatch.errors import InputError
from netwatch.outputs.feedback_file import FEEDBACK_NAME, read_marks
from netwatch.status import Attempts, OutputStatus
from netwatch.wording import counted


class WatchedFeedback:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._stamp: tuple[int, ...] | None = None
        self.advice = Advice([])
        self._attempts = Attempts("use the feedback")

    def warm_up(self) -> None:
        """So that the first mark does not wait for the compiler."""
        untaught()

    def refresh(self) -> Advice:
        """The same object until the marks change. While they cannot be read, the earlier ones stay."""
        if (stamp := self._stamp_now()) != self._stamp:
            self._stamp = stamp
            try:
                marks = read_marks(self._directory)
            except InputError as error:
                self._attempts.failed(error)
                return self.advice
            self._attempts.succeeded()
            if marks != self.advice.marks:
                self.advice = Advice(marks)
                logging.getLogger(__name__).info("feedback: %s in use", counted(len(marks), "mark"))
        return self.advice

    def status(self) -> OutputStatus:
        return self._attempts.status()

    def _stamp_now(self) -> tuple[int, ...]:
        try:
            status = (self._directory / FEEDBACK_NAME).stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_ctime_ns
