"""Tasks that read. A bundle is a parcel of frame batches, with a report on each piece of a file in it."""

import copy
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from netwatch.cluster.guessing import guess_start
from netwatch.cluster.parcels import Job, Parcel, nth
from netwatch.errors import InputError
from netwatch.sources.captures.reader import CaptureReader
from netwatch.sources.files import FIRST_BATCH_BYTES, InputFiles
from netwatch.sources.streams import open_stream
from netwatch.traffic.frames import FRAME, FrameBatch
from netwatch.traffic.packets import PACKET

DECODED_BYTES = FRAME.itemsize + PACKET.itemsize  # for each packet
READS_PER_PIECE = 8  # of a stream; few, since large buffers get large pages


class Capture(NamedTuple):
    began: int
    path: Path
    size: int
    is_compressed: bool


class Mark(NamedTuple):
    """What the client knows of a batch."""

    first: int
    latest: int
    weight: int


@dataclass
class Report:
    marks: list[Mark]
    reader: CaptureReader  # at the piece's end
    bytes_read: int
    guess: CaptureReader | None = None  # at its start


def survey(files: InputFiles) -> Parcel:
    """The captures in the order in which they began, or None for flows; and the notes on what was left out."""
    files = copy.deepcopy(files)
    if (beginnings := files.captures()) is None:
        return Parcel(None, (None, files.notes))
    captures = []
    for path in sorted(beginnings, key=beginnings.__getitem__):
        with open_stream(path, folder=files.folder) as stream:
            captures.append(Capture(beginnings[path], path, files.size_of(path), stream.is_compressed))
    return Parcel(None, (captures, files.notes))


def read_range(
    job: Job, capture: Capture, start: int, stop: int, latest: CaptureReader | None, follows: bool
) -> Parcel:
    """The records of a plain file that start in a range of bytes, as far as can be guessed.

    If it `follows` the `latest` reader, it starts where that one stands. Otherwise its report may be None.
    """
    with open_stream(capture.path, folder=job.folder) as stream:
        fresh = CaptureReader(stream)
        if (like := latest) is None:
            like = copy.deepcopy(fresh)
            next(like.read(stream, FIRST_BATCH_BYTES))
    guess = None
    if start and not follows and not (guess := guess_start(job.folder, capture.path, start, like)):
        return Parcel([[]], [None])
    until = sys.maxsize
    if stop < capture.size:
        end = guess_start(job.folder, capture.path, stop, like)
        until = end.position if end else stop
    reader = copy.deepcopy(guess or like) if start else fresh
    try:
        with open_stream(capture.path, folder=job.folder, start=reader.position) as stream:
            batches = list(reader.read(stream, stop - start, until))
    except InputError:
        if guess:
            return Parcel([[]], [None])
        raise
    return Parcel([batches], [Report(list(map(_mark, batches)), reader, stop - start, guess)])


def read_on(job: Job, shares: list[tuple[Path, int]], number: int, previous: Parcel | None) -> Parcel:
    """Piece `number` of each file, with the weight of its first. `previous` draws this task to the open stream."""
    pieces = [nth(job, path, number, partial(_pieces, job, path, share)) for path, share in shares]
    return Parcel([batches for batches, _ in pieces], [report for _, report in pieces])


def _pieces(job: Job, path: Path, weight: int) -> Iterator[tuple[tuple[list[FrameBatch], Report], bool]]:
    sizes: list[int] = []
    with open_stream(path, sizes.append, job.folder) as stream:
        reader, until = CaptureReader(stream), 0
        while not reader.ended:
            batches: list[FrameBatch] = []
            step = max(weight // READS_PER_PIECE, FIRST_BATCH_BYTES)
            while weight > 0 and not reader.ended:
                until += step
                more = list(reader.read(stream, step, until))
                batches, weight = batches + more, weight - sum(map(_weight, more))
            # Popped, so that the open stream does not keep the piece in memory.
            piece = [(batches, Report(list(map(_mark, batches)), copy.deepcopy(reader), sum(sizes)))]
            del batches, more, sizes[:]
            yield piece.pop(), reader.ended
            weight = job.piece_bytes


def _mark(batch: FrameBatch) -> Mark:
    return Mark(int(batch.frames["time"][0]), int(batch.frames["time"].max()), _weight(batch))


def _weight(batch: FrameBatch) -> int:
    return len(batch.data) + len(batch.frames) * DECODED_BYTES
