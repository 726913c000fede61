"""Round trips counted by size, many at a time."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.units import SECOND

BOUNDS = (0.0005, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 2.0)  # seconds
_EDGES = np.array(BOUNDS) * SECOND


class Histogram(NamedTuple):
    counts: Array = np.zeros(len(BOUNDS) + 1, np.int64)
    seconds: float = 0.0

    def with_added(self, nanoseconds: Array) -> Histogram:
        counts = np.bincount(_EDGES.searchsorted(nanoseconds), minlength=len(self.counts))
        return Histogram(self.counts + counts, self.seconds + int(nanoseconds.sum()) / SECOND)
