"""Puts flow records in order of start. They are written when they end, and by several exporters or files at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.traffic.flows.flow import FLOW
from netwatch.units import HOUR

BLOCK = 1 << 16
HELD_BLOCKS = 6
STEP_BACK = HOUR  # a block that is mostly later than this is on a new timeline


class OrderedFlows(NamedTuple):
    flows: Array
    clocks: Array  # each start on the pipeline's clock, which never runs backwards


class Reorderer:
    """Holds a fixed number of records, and works in blocks of a fixed size, whatever batches it is given."""

    def __init__(self) -> None:
        self._pool = np.empty((HELD_BLOCKS + 1) * BLOCK, FLOW)
        self._free = np.arange(len(self._pool))  # slots of the pool; the block that is arriving fills the first ones
        self._arrivals: list[Array] = []  # its starts and ends
        self._arrived = 0
        self._held = self._held_starts = np.empty(0, np.int64)  # slots in order of start, and those starts
        self._clock: int | None = None
        self._offset = 0
        self.late = self.steps = 0

    def add(self, flows: Array) -> Iterator[OrderedFlows]:
        while len(flows):
            taken, flows = np.split(flows, [BLOCK - self._arrived])
            as_bytes(self._pool)[self._free[self._arrived : self._arrived + len(taken)]] = as_bytes(taken)
            self._arrivals.append(np.stack([taken["start"], taken["end"]]))
            self._arrived += len(taken)
            if self._arrived == BLOCK:
                yield from self._hold_arrivals()
                if len(self._held) > HELD_BLOCKS * BLOCK:
                    yield self._release()

    def finish(self) -> Iterator[OrderedFlows]:
        if self._arrived:
            yield from self._hold_arrivals()
        yield from self._release_all()

    def _hold_arrivals(self) -> Iterator[OrderedFlows]:
        starts, ends = np.concatenate(self._arrivals, axis=1)
        slots, self._free = np.split(self._free, [self._arrived])
        self._arrivals, self._arrived = [], 0
        if self._is_step_back(ends):
            yield from self._release_all()
            self._offset, self.steps = (self._clock or 0) - int(np.median(starts[: BLOCK // 8])), self.steps + 1
        # Only the latest of those held can have to make way.
        first = int(np.searchsorted(self._held_starts, starts.min(), "right"))
        self._held, self._held_starts = np.concatenate([self._held, slots]), np.concatenate([self._held_starts, starts])
        order = np.argsort(self._held_starts[first:], kind="stable")
        for each in self._held[first:], self._held_starts[first:]:
            each[:] = each.take(order)

    def _is_step_back(self, ends: Array) -> bool:
        if self._clock is None or self._offset >= 1 << 61:
            return False
        return bool(2 * np.count_nonzero(ends < self._clock - self._offset - STEP_BACK) > len(ends))

    def _release_all(self) -> Iterator[OrderedFlows]:
        while len(self._held):
            yield self._release()

    def _release(self) -> OrderedFlows:
        slots, self._held = np.split(self._held, [BLOCK])
        starts, self._held_starts = np.split(self._held_starts, [BLOCK])
        self._free = np.concatenate([self._free, slots])
        clocks = starts + self._offset
        if self._clock is not None:
            late = int(np.searchsorted(clocks, self._clock))
            clocks[:late], self.late = self._clock, self.late + late
        self._clock = int(clocks[-1])
        return OrderedFlows(self._pool.take(slots), clocks)


def as_bytes(flows: Array) -> Array:
    """NumPy copies records field by field, but opaque ones whole."""
    return flows.view(f"V{FLOW.itemsize}")
