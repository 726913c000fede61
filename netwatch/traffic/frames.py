"""Captured frames: what every packet source hands to the pipeline."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array

FRAME = np.dtype(
    [
        ("time", "i8"),  # nanoseconds since 1970
        ("offset", "i8"),  # in the batch's data
        ("wire_length", "i8"),
        ("captured_length", "i4"),
        ("link_type", "i4"),
    ]
)


class FrameBatch(NamedTuple):
    data: Array
    frames: Array


def joined(batches: Iterable[FrameBatch]) -> FrameBatch:
    """A copy of the frames and of just the data that they span. Each batch is in its data's order, and not empty."""
    spans = []
    for data, frames in batches:
        start, end = frames["offset"][0], frames["offset"][-1] + frames["captured_length"][-1]
        spans.append(FrameBatch(data[start:end], frames.copy()))
        spans[-1].frames["offset"] -= start
    return _end_to_end(spans)


def gathered(batches: Iterable[FrameBatch], least_bytes: int) -> Iterator[FrameBatch]:
    """The same frames, with runs of small batches made into one: each has a fixed cost in every later stage."""
    waiting: list[FrameBatch] = []
    size = 0
    for batch in batches:
        is_small = 2 * len(batch.data) < least_bytes
        if waiting and (size >= least_bytes or not is_small):
            yield _end_to_end(waiting)
            waiting, size = [], 0
        if is_small:
            waiting.append(batch)
            size += len(batch.data) + batch.frames.nbytes
        else:
            yield batch
    if waiting:
        yield _end_to_end(waiting)


def _end_to_end(batches: list[FrameBatch]) -> FrameBatch:
    # As bytes, since NumPy would compare the fields of each part.
    frames = np.concatenate([each.frames.view(np.uint8) for each in batches]).view(FRAME)
    starts = np.cumsum([0, *(len(each.data) for each in batches[:-1])])
    frames["offset"] += starts.repeat([len(each.frames) for each in batches])
    return FrameBatch(np.concatenate([each.data for each in batches]), frames)


def copied(batch: FrameBatch) -> FrameBatch:
    """A few frames in any order, so that their batch's memory can go."""
    return joined(FrameBatch(batch.data, batch.frames[at : at + 1]) for at in range(len(batch.frames)))
