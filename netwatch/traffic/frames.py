"""Captured frames: what every packet source hands to the pipeline."""

from collections.abc import Iterable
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
    spans, moved, size = [], [], 0
    for data, frames in batches:
        start, end = frames["offset"][0], frames["offset"][-1] + frames["captured_length"][-1]
        spans.append(data[start:end])
        moved.append(frames.copy())
        moved[-1]["offset"] += size - start
        size += end - start
    # As bytes, since NumPy would compare the fields of each part.
    return FrameBatch(np.concatenate(spans), np.concatenate([each.view(np.uint8) for each in moved]).view(FRAME))


def copied(batch: FrameBatch) -> FrameBatch:
    """A few frames in any order, so that their batch's memory can go."""
    return joined(FrameBatch(batch.data, batch.frames[at : at + 1]) for at in range(len(batch.frames)))
