"""What tasks take and give. Every task is a pure function of its arguments, so Dask may run it again anywhere."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from netwatch.compiling import Array
from netwatch.traffic.connections.table import TrackerLimits

MOST_KEPT = 512


@dataclass(frozen=True)
class Job:
    name: str  # of no other job
    folder: Path
    piece_bytes: int  # in a worker's memory, once decoded
    limits: TrackerLimits
    secret: Array


class Parcel:
    """The content stays with the workers, and the summary is for the client."""

    def __init__(self, content: Any, summary: Any = None) -> None:
        self.content, self.summary = content, summary

    def __sizeof__(self) -> int:
        """Dask runs a task where most of its input lies."""
        return bytes_in([self.content, self.summary])


def summary_of(parcel: Parcel) -> Parcel:
    return Parcel(None, parcel.summary)


def content_of(parcel: Parcel) -> Parcel:
    return Parcel(parcel.content)


def bytes_in(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(bytes_in, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


_kept: dict[tuple[str, object], Any] = {}
_kept_lock = threading.Lock()


def keep(job: Job, name: object, value: object) -> None:
    """In this process, for a later task that can also do without."""
    with _kept_lock:
        _kept[job.name, name] = value
        if len(_kept) > MOST_KEPT:  # a client that was killed leaves its own behind
            del _kept[next(iter(_kept))]


def take_kept(job: Job, name: object) -> Any:
    with _kept_lock:
        return _kept.pop((job.name, name), None)


def drop_kept(job: Job) -> None:
    with _kept_lock:
        for key in [key for key in _kept if key[0] == job.name]:
            del _kept[key]


def nth[Item](job: Job, path: Path | None, number: int, start: Callable[[], Iterator[tuple[Item, bool]]]) -> Item:
    """An item of a stream that can only be read from its start, and that says with each item whether it is the last.

    The stream stays open in this process for the next item. Elsewhere, it is read up to there again.
    """
    reached, stream = take_kept(job, path) or (0, None)
    if stream is None or reached > number:
        reached, stream = 0, start()
    item, is_last = next(islice(stream, number - reached, None))
    if not is_last:
        keep(job, path, (number + 1, stream))
    return item
