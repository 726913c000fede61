"""Lets the stages of a pipeline run at the same time."""

import queue
import threading
from collections.abc import Iterable, Iterator
from typing import Any

ITEMS_AHEAD = 2  # more are no faster, and each takes megabytes
_ITEM, _FAILURE, _END = range(3)


def in_background[Item](items: Iterable[Item]) -> Iterator[Item]:
    """The same items, and the same exception if any, produced a few ahead by another thread."""
    ready: queue.Queue[tuple[int, Any]] = queue.Queue(ITEMS_AHEAD)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for item in items:
                ready.put((_ITEM, item))
                if abandoned.is_set():
                    return
            ready.put((_END, None))
        except BaseException as error:
            ready.put((_FAILURE, error))

    # A daemon thread, since it may be waiting on a pipe when the user interrupts.
    threading.Thread(target=produce, daemon=True).start()
    try:
        while (message := ready.get())[0] == _ITEM:
            yield message[1]
        if message[0] == _FAILURE:
            raise message[1]
    finally:
        abandoned.set()
        while not ready.empty():
            ready.get()
