"""Each path's usual round trip, and what a round trip amounts to when it is held against that."""

import math
from collections.abc import Iterable

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.units import HOUR

SLACK_SECONDS = 0.01  # added to both sides of a ratio, so that a LAN's jitter counts for nothing
SECONDS_PER_MULTIPLE = 0.2  # each further multiple of the usual counts as this much delay
FREE_MULTIPLES = 2
LEARNING_SAMPLES = 5
_DRIFT = 24 * HOUR  # the time in which an ordinary change becomes usual
_DOUBLING = 7 * 24 * HOUR  # a slow spell raises the usual no faster than this
_LONGEST_STEP = HOUR  # so that silence teaches nothing
_FAST_RUN = 12  # so many samples in a row far below the usual show that it was learned in a slow spell
_FAR = math.log(FREE_MULTIPLES)
_FAR_BELOW = math.log(1.5)

# The level is the logarithm of the usual, slack included. A restored path has no clock yet.
PATH = np.dtype([("key", "i8"), ("clock", "i8"), ("samples", "i8"), ("fast_run", "i8"), ("level", "f8")])


def judged_round_trips(round_trips: Array, usuals: Array) -> Array:
    """The round trips to score, in seconds: their own, or more where they are many times the usual. NaN is unknown."""
    multiples = (round_trips + SLACK_SECONDS) / (usuals + SLACK_SECONDS)
    return np.fmax(round_trips, (multiples - FREE_MULTIPLES) * SECONDS_PER_MULTIPLE)


class UsualRoundTrips:
    """A path has the slot that its key falls on, and starts afresh if another path took it."""

    def __init__(self, slots: int) -> None:
        self.paths = np.zeros(slots, PATH)

    def dump(self) -> list[tuple[int, int, float]]:
        """The key, samples and level of each path whose usual is known."""
        known = self.paths[self.paths["samples"] >= LEARNING_SAMPLES]
        return list(zip(*(known[name].tolist() for name in ("key", "samples", "level")), strict=True))

    def restore(self, paths: Iterable[tuple[int, int, float]]) -> None:
        for key, samples, level in paths:
            self.paths[key % len(self.paths)] = key, 0, samples, 0, level

    def follow(self, keys: Array, clocks: Array, round_trips: Array) -> Array:
        """Learn from samples in order. Returns the usual before each, in seconds, or NaN while it is being learned."""
        usuals = np.empty(len(keys))
        _follow(self.paths, np.array(keys, "i8"), np.array(clocks, "i8"), np.array(round_trips, "f8"), usuals)
        return usuals


@kernel
def _follow(paths: Array, keys: Array, clocks: Array, round_trips: Array, usuals: Array) -> None:
    for number in range(len(keys)):
        path = paths[keys[number] % len(paths)]
        if path.key != keys[number]:
            path.key, path.samples = keys[number], 0
        usuals[number] = math.exp(path.level) - SLACK_SECONDS if path.samples >= LEARNING_SAMPLES else math.nan
        if 0 <= round_trips[number] < math.inf:
            _learn(path, clocks[number], math.log(round_trips[number] + SLACK_SECONDS))


@inner
def _learn(path: Record, clock: int, level: float) -> None:
    gap, elapsed = level - path.level, min(max(clock - path.clock, 0), _LONGEST_STEP) * (path.clock != 0)
    path.clock, path.fast_run = clock, path.fast_run + 1 if gap < -_FAR_BELOW and path.samples else 0
    if path.fast_run == _FAST_RUN:
        path.samples = path.fast_run = 0
    if gap > _FAR and path.samples >= LEARNING_SAMPLES:
        path.level += math.log(2) * elapsed / _DOUBLING
        return
    path.samples += 1
    path.level += gap * max(1 / path.samples, elapsed / _DRIFT)
