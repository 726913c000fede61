"""One flow record from a clock that nobody set would stretch the report over decades."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netwatch.compiling import Array
from netwatch.traffic.flows.flow import LONGEST_FLOW, FlowBatch
from netwatch.units import LATEST_TIME
from netwatch.wording import counted, moment

NEIGHBOURS = 50  # on either side
FAR = 2 * LONGEST_FLOW  # no duration explains this
_NO_RECORD = 2 * LATEST_TIME  # sorts last, and is near no time


def without_stray_flows(batches: Iterable[FlowBatch], warn: Callable[[str], object]) -> Iterator[FlowBatch]:
    """A record that is years away from most of its neighbours starts at their median time, and keeps its duration."""
    strays, first, last = 0, LATEST_TIME, 0
    for batch, starts in _with_neighbours(batches):
        if len(flows := batch.flows):
            if np.ptp(starts[starts != _NO_RECORD]) > FAR:
                strays += _move_strays(flows, starts)
            first, last = min(first, int(flows["start"].min())), max(last, int(flows["start"].max()))
        yield batch
    if strays:
        warn(f"has {counted(strays, 'flow record')} with a time years from the neighbours', for which theirs was used")
    if first < LONGEST_FLOW and last - first > FAR:
        warn(
            f"has flow records from {moment(first):%Y-%m-%d} to {moment(last):%Y-%m-%d}; a clock may not have been set"
        )


def _with_neighbours(batches: Iterable[FlowBatch]) -> Iterator[tuple[FlowBatch, Array]]:
    """Each batch, and the starts of its records amid those of NEIGHBOURS more on either side."""
    waiting: deque[FlowBatch] = deque()
    starts = padding = np.full(NEIGHBOURS, _NO_RECORD)

    def ready(arrived: Array) -> Iterator[tuple[FlowBatch, Array]]:
        nonlocal starts
        starts = np.concatenate([starts, arrived])
        while waiting and len(starts) >= (needed := len(waiting[0].flows) + 2 * NEIGHBOURS):
            around, starts = starts[:needed], starts[len(waiting[0].flows) :]
            yield waiting.popleft(), around

    for batch in batches:
        if waiting and not len(batch.flows):  # these could pile up without end
            waiting[-1] = _with_counts_of(waiting[-1], batch)
            continue
        waiting.append(batch)
        yield from ready(batch.flows["start"])
    yield from ready(padding)


def _with_counts_of(batch: FlowBatch, empty: FlowBatch) -> FlowBatch:
    skipped = Counter(batch.skipped)
    skipped.update(empty.skipped)
    return FlowBatch(batch.flows, batch.records + empty.records, batch.exported_bytes + empty.exported_bytes, skipped)


def _move_strays(flows: Array, starts: Array) -> int:
    windows = np.sort(sliding_window_view(starts, 2 * NEIGHBOURS + 1))
    sizes = np.count_nonzero(windows != _NO_RECORD, axis=1)
    medians = windows[np.arange(len(flows)), sizes // 2]
    agreeing = np.count_nonzero(np.abs(windows - medians[:, np.newaxis]) <= LONGEST_FLOW, axis=1)
    shifts = medians - flows["start"]
    shifts *= (np.abs(shifts) > FAR) & (2 * agreeing > sizes)
    flows["start"] += shifts
    flows["end"] += shifts
    return int(np.count_nonzero(shifts))
