"""Order statistics of round trips, in memory that does not grow with their number."""

from dataclasses import dataclass, field

import numpy as np

from netwatch.compiling import Array
from netwatch.health.usual import judged_round_trips
from netwatch.units import SECOND

# Every number of nanoseconds with three significant digits: the nearest is never more than 0.5% away.
_STEPS = np.concatenate([np.arange(1000), np.outer(10 ** np.arange(1, 16), np.arange(100, 1000))], axis=None)
_STEP_EDGES = (_STEPS[:-1] + _STEPS[1:]) // 2


@dataclass(frozen=True)
class RoundTrips:
    """A sparse histogram for each of many numbered groups. Queries take an array of groups and answer in seconds."""

    keys: Array = field(default_factory=lambda: np.empty(0, np.int64))  # group * len(_STEPS) + step, ascending
    counts: Array = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, groups: Array | int, nanoseconds: Array) -> RoundTrips:
        return cls(*np.unique(groups * len(_STEPS) + np.searchsorted(_STEP_EDGES, nanoseconds), return_counts=True))

    def __add__(self, other: RoundTrips) -> RoundTrips:
        return _tally(np.concatenate([self.keys, other.keys]), np.concatenate([self.counts, other.counts]))

    def since(self, group: int) -> RoundTrips:
        kept = self.keys >= group * len(_STEPS)
        return RoundTrips(self.keys[kept], self.counts[kept])

    def regrouped(self, old: Array, new: Array) -> RoundTrips:
        """Move each of the ascending groups `old` into its group in `new`, and drop all others."""
        groups, steps = np.divmod(self.keys, len(_STEPS))
        kept = np.isin(groups, old)
        return _tally(new[np.searchsorted(old, groups[kept])] * len(_STEPS) + steps[kept], self.counts[kept])

    def sizes(self, groups: Array) -> Array:
        return self._count_before(groups + 1) - self._count_before(groups)

    def at_rank(self, groups: Array, ranks: Array) -> Array:
        """Rank 0 is a group's fastest. An empty group gives NaN."""
        filled = self.sizes(groups) > 0
        rows = np.searchsorted(self.counts.cumsum(), (self._count_before(groups) + ranks)[filled], side="right")
        seconds = np.full(len(groups), np.nan)
        seconds[filled] = _STEPS[self.keys[rows] % len(_STEPS)] / SECOND
        return seconds

    def medians(self, groups: Array) -> Array:
        sizes = self.sizes(groups)
        return (self.at_rank(groups, (sizes - 1) // 2) + self.at_rank(groups, sizes // 2)) / 2

    def _count_before(self, groups: Array) -> Array:
        return np.append(0, self.counts.cumsum())[np.searchsorted(self.keys, groups * len(_STEPS))]


@dataclass(frozen=True)
class Delays:
    """The same groups of samples, seen in four ways."""

    measured: RoundTrips = field(default_factory=RoundTrips)
    of_handshakes: RoundTrips = field(default_factory=RoundTrips)
    usual: RoundTrips = field(default_factory=RoundTrips)  # on each sample's path, where that is known
    judged: RoundTrips = field(default_factory=RoundTrips)  # against that

    @classmethod
    def of(cls, groups: Array, samples: Array, usuals: Array) -> Delays:
        """`samples` are the tracker's, and `usuals` are seconds."""
        times, is_handshake, is_known = samples["round_trip"], samples["is_handshake"], ~np.isnan(usuals)
        return cls(
            RoundTrips.of(groups, times),
            RoundTrips.of(groups[is_handshake], times[is_handshake]),
            RoundTrips.of(groups[is_known], usuals[is_known] * SECOND),
            RoundTrips.of(groups, judged_round_trips(times / SECOND, usuals) * SECOND),
        )

    def __add__(self, other: Delays) -> Delays:
        return Delays(*map(RoundTrips.__add__, vars(self).values(), vars(other).values(), strict=True))

    def since(self, group: int) -> Delays:
        return Delays(*(each.since(group) for each in vars(self).values()))

    def regrouped(self, old: Array, new: Array) -> Delays:
        return Delays(*(each.regrouped(old, new) for each in vars(self).values()))


def _tally(keys: Array, counts: Array) -> RoundTrips:
    distinct, rows = np.unique(keys, return_inverse=True)
    return RoundTrips(distinct, np.bincount(rows, counts).astype(np.int64))
