"""How an output of the daemon is doing."""

import logging
from typing import NamedTuple


class OutputStatus(NamedTuple):
    is_up: bool  # the latest attempt worked
    failures: int  # attempts that did not
    dropped: int  # items given up for good


class Attempts:
    """Counts every failure, but logs only the first of a spell, and its end."""

    def __init__(self, action: str) -> None:
        self.dropped = 0
        self._action = action
        self._failures = 0
        self._worked: bool | None = None

    def succeeded(self) -> None:
        if self._worked is False:
            logging.getLogger(__name__).info("can %s again", self._action)
        self._worked = True

    def failed(self, error: Exception | str) -> None:
        if self._worked is not False:
            logging.getLogger(__name__).error("cannot %s: %s", self._action, getattr(error, "strerror", None) or error)
        self._worked = False
        self._failures += 1

    def status(self) -> OutputStatus:
        return OutputStatus(bool(self._worked), self._failures, self.dropped)
