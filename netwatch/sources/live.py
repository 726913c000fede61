"""What the daemon asks of an input that has no end."""

import threading
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from netwatch.traffic.observer import Input

TICK_SECONDS = 0.25


class InputStatus(NamedTuple):
    is_up: bool
    received: int  # packets, datagrams or lines
    dropped: int  # before netwatch could read them


class LiveSource(Protocol):
    """Faults after `open` are logged once, show in `status`, and are retried; they raise nothing."""

    def open(self) -> None:
        """Compile and acquire all that is needed. An InputError says what is wrong and how to put it right."""

    def batches(self, stop: threading.Event) -> Iterator[Input]:
        """Until `stop`, and then what has arrived. A batch stays valid after the next is taken.

        A Tick comes about four times a second, busy or silent, with the wall time up to which all has been given.
        """

    def status(self) -> dict[str, InputStatus]:
        """By a name from the configuration, such as `interface:eth0`. Any thread may call it."""

    def close(self) -> None: ...
