"""Starting to read in the middle of a capture. Nothing marks a record's start, so it is guessed, and checked later."""

import copy
from pathlib import Path

import numpy as np

from netwatch.sources.captures.reader import CaptureReader
from netwatch.sources.captures.stray_times import FAR, StrayTimes
from netwatch.sources.streams import open_stream
from netwatch.traffic.frames import FRAME

RECORDS_IN_A_ROW = 6
FURTHEST_START = 1 << 17  # past the largest packets of a network card that joins segments
SEARCHED_BYTES = 1 << 19


def guess_start(folder: Path, path: Path, offset: int, like: CaptureReader) -> CaptureReader | None:
    """A reader at what seems the first record from `offset` on, with the headers that `like` has seen."""
    with open_stream(path, folder=folder, start=offset) as stream:
        stream.extend(SEARCHED_BYTES)
    reader, frames = copy.deepcopy(like), np.empty(RECORDS_IN_A_ROW, FRAME)
    for at in range(min(len(stream.data), FURTHEST_START)):
        if reader.format.walk(stream.data[at:], frames)[0] < RECORDS_IN_A_ROW:
            continue
        if np.ptp(frames["time"]) <= FAR and (frames["captured_length"] > 0).all():
            reader.position, reader.packets, reader.strays = offset + at, 0, StrayTimes()
            reader.format.forget_time()
            return reader
    return None


def was_right(guess: CaptureReader, first_time: int, before: CaptureReader) -> bool:
    """Whether `before` would have read the same frames as `guess` did, of which the first has that time."""
    is_same_place = (guess.position, guess.format.layout) == (before.position, before.format.layout)
    return is_same_place and first_time >= 0 and before.strays.could_start_afresh(first_time)
