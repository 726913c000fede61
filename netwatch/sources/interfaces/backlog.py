"""The frames of one interface that wait until no other interface can have earlier ones.

Waiting goes by the monotonic clock, so that setting the wall clock holds nothing up.
"""

import numpy as np

from netwatch.sources.interfaces.tap import Tap
from netwatch.traffic.frames import FRAME, FrameBatch
from netwatch.units import MILLISECOND, SECOND

IN_TRANSIT = 20 * MILLISECOND  # allowed between a frame's timestamp and its arrival in the ring
OLDEST_OPEN_BLOCK = SECOND  # far beyond the kernel's timer


class Backlog:
    def __init__(self, tap: Tap) -> None:
        self._tap = tap
        self._batch = FrameBatch(np.empty(0, np.uint8), np.empty(0, FRAME))
        self._moments = np.empty(0, np.int64)
        self.complete_until = 0  # nothing earlier is still in the ring

    def __len__(self) -> int:
        return len(self._moments)

    @property
    def can_refill(self) -> bool:
        return not len(self) and self._tap.ring is not None and self._tap.ring.has_full_block

    def refill(self, now: int, wall_offset: int) -> None:
        """`now` must have been read before the call."""
        ring = self._tap.ring
        if ring and self.can_refill:
            self._batch = self._tap.take(ring)
            moments = np.minimum(self._batch.frames["time"] - wall_offset, now + IN_TRANSIT)
            self._moments = np.maximum.accumulate(moments)
            self._reach(int(self._moments.max(initial=0)))
        if not ring or ring.is_empty:
            self._reach(now - IN_TRANSIT)
        elif not ring.has_full_block:
            self._reach(now - OLDEST_OPEN_BLOCK)

    def take_until(self, moment: int) -> FrameBatch:
        count = int(np.searchsorted(self._moments, moment, "right"))
        data, frames = self._batch
        self._batch, self._moments = FrameBatch(data, frames[count:]), self._moments[count:]
        return FrameBatch(data, frames[:count])

    def _reach(self, moment: int) -> None:
        self.complete_until = max(self.complete_until, moment)
