"""Flow logs and exports. One worker parses them: the client, which orders and joins them, takes longer anyway."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

from netwatch.cluster.parcels import Job, Parcel, nth
from netwatch.sources.files import InputFiles
from netwatch.sources.notes import Notes
from netwatch.traffic.flows.flow import FlowBatch

PORTIONS_PER_PIECE = 8  # these travel to the client


class Portion(NamedTuple):
    batches: list[FlowBatch]
    bytes_read: int
    notes: Notes | None  # in the last


def read_flows(job: Job, files: InputFiles, number: int, previous: Parcel | None) -> Parcel:
    """`previous` draws this task to the open files. After the last portion there are only copies of it."""
    if previous and previous.summary.notes:
        return previous
    return Parcel(None, nth(job, None, number, lambda: _portions(job, copy.deepcopy(files))))


def _portions(job: Job, files: InputFiles) -> Iterator[tuple[Portion, bool]]:
    batches: list[FlowBatch] = []
    for batch in files.batches():
        assert isinstance(batch, FlowBatch)
        batches.append(batch)
        if PORTIONS_PER_PIECE * sum(each.flows.nbytes for each in batches) >= job.piece_bytes:
            yield Portion(batches, files.bytes_read, None), False
            batches = []
    yield Portion(batches, files.bytes_read, files.notes), True
