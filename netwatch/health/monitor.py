"""Follows the tracker's measurements, scores them interval by interval, and reports the network's health."""

import math

import numpy as np

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.health.evidence import is_outage, supported_conditions
from netwatch.health.intervals import Intervals
from netwatch.health.rating import costs_of, scores_of
from netwatch.health.report import Health
from netwatch.health.scales import GOOD
from netwatch.health.scorer import Scorer
from netwatch.health.spells import SpellFinder
from netwatch.health.stretches import INTERVAL
from netwatch.health.summary import Summary
from netwatch.health.timeline import Timeline
from netwatch.traffic.measurements import Measurements


class HealthMonitor:
    def __init__(self, scorer: Scorer, capacity_bits_per_second: float | None = None) -> None:
        capacity = capacity_bits_per_second
        if capacity is not None and not 1 <= capacity < math.inf:
            raise InputError(f"the link's capacity must be finite and at least 1 bit per second, not {capacity}")
        self._scorer = scorer
        self._capacity = capacity
        self._summary = Summary(scorer, capacity)
        self._spells = SpellFinder(capacity)
        self._timeline = Timeline(capacity)
        self._intervals = Intervals()  # not scored yet

    def observe(self, measurements: Measurements) -> None:
        if self._intervals.add(measurements):
            self._summary.add_measurements(*self._intervals.absorb())
            if len(stretches := self._intervals.stretches) > 1:
                self._score(stretches[:-1])
                self._intervals.keep_from(stretches["interval"][-1])

    def finish(self) -> Health:
        """Call once, after the last measurements."""
        self._summary.add_measurements(*self._intervals.absorb())
        self._score(self._intervals.stretches)
        return self._summary.health(*self._spells.finish(), self._timeline.points())

    def _score(self, intervals: Array) -> None:
        delays = self._intervals.delays
        conditions = supported_conditions(intervals, delays.judged, INTERVAL, self._capacity)
        outage = is_outage(intervals, delays.measured)
        scores = scores_of(self._scorer, conditions, outage)
        self._summary.add_scores(scores, conditions, outage)
        self._timeline.add(intervals, scores, delays.measured.medians(intervals["interval"]))
        degraded = scores < GOOD
        costs = costs_of(self._scorer, conditions[degraded], outage[degraded])
        self._spells.add(intervals[degraded], scores[degraded], np.rint(costs).astype(np.int64), delays)
