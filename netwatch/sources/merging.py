"""Several files as one stream in time order."""

import heapq
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from netwatch.traffic.flows.flow import FlowBatch
from netwatch.traffic.frames import FrameBatch, joined


def latest_times(frames: np.ndarray, earliest: int) -> np.ndarray:
    """What frames are merged by."""
    return np.maximum.accumulate(np.maximum(frames["time"], earliest))


class _Cursor:
    """The unmerged rest of one capture's current batch. Within a capture, file order stands."""

    def __init__(self, earliest: int, batches: Iterator[FrameBatch]) -> None:
        self._batches = batches
        self.exhausted = False
        self._next_batch(earliest)

    def _next_batch(self, earliest: int) -> None:
        batch = next(self._batches, None)
        if batch is None:
            self.exhausted = True
        else:
            self.data, self.frames = batch
            self.times = latest_times(self.frames, earliest)

    def take_until(self, horizon: int, inclusive: bool) -> tuple[FrameBatch, np.ndarray]:
        count = int(np.searchsorted(self.times, horizon, "right" if inclusive else "left"))
        taken = FrameBatch(self.data, self.frames[:count]), self.times[:count]
        self.frames, self.times = self.frames[count:], self.times[count:]
        if not len(self.frames):
            self._next_batch(earliest=taken[1][-1])
        return taken


def merge_captures(captures: Iterable[tuple[Any, Iterator[FrameBatch]]]) -> Iterator[FrameBatch]:
    """Merge captures, given with their first frame. Each is started only once that time has come.

    Packets with equal times come in the order in which their captures began.
    """
    return merge_parts((first.frames["time"][0], 0, batches) for first, batches in captures)


def merge_parts(parts: Iterable[tuple[int, int, Iterator[FrameBatch]]]) -> Iterator[FrameBatch]:
    """The same for parts of captures: each with the time that its capture began, and the latest before the part."""
    waiting = sorted(parts, key=itemgetter(0))[::-1]
    cursors: list[_Cursor] = []
    while waiting or cursors:
        # No capture can still hold a packet from before the end of the batch that ends first.
        horizon, first = min(((int(cursor.times[-1]), n) for n, cursor in enumerate(cursors)), default=(0, 0))
        if waiting and (not cursors or waiting[-1][0] < horizon):
            cursors.append(_Cursor(*waiting.pop()[1:]))
        else:
            taken = [cursor.take_until(horizon, inclusive=n <= first) for n, cursor in enumerate(cursors)]
            yield _interleave([part for part in taken if len(part[1])])
        cursors = [cursor for cursor in cursors if not cursor.exhausted]


def _interleave(parts: list[tuple[FrameBatch, np.ndarray]]) -> FrameBatch:
    if len(parts) == 1:
        return parts[0][0]
    data, frames = joined(batch for batch, _ in parts)
    order = np.argsort(np.concatenate([times for _, times in parts]), kind="stable")
    return FrameBatch(data, frames.take(order))


def merge_logs(logs: Iterable[tuple[Any, Iterator[FlowBatch]]]) -> Iterator[FlowBatch]:
    """Always read on in the log that is furthest behind. The pipeline puts the records themselves in order."""
    waiting = [(_reached(first, 0), number, batches) for number, (first, batches) in enumerate(logs)]
    heapq.heapify(waiting)
    while waiting:
        time, number, batches = heapq.heappop(waiting)
        if (batch := next(batches, None)) is not None:
            heapq.heappush(waiting, (_reached(batch, time), number, batches))
            yield batch


def _reached(batch: FlowBatch, before: int) -> int:
    return int(np.median(batch.flows["start"][-101:])) if len(batch.flows) else before
