"""Follows the tracker's measurements, scores them interval by interval, and reports the network's health."""

import math

import numpy as np

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.health.evidence import is_outage, supported_conditions
from netwatch.health.rating import costs_of, scores_of
from netwatch.health.report import Health
from netwatch.health.round_trips import Delays
from netwatch.health.scorer import GOOD, Scorer
from netwatch.health.spells import SpellFinder
from netwatch.health.stretches import INTERVAL, STRETCH, from_seconds, merge, run_starts
from netwatch.health.summary import Summary
from netwatch.health.timeline import Timeline
from netwatch.health.usual import UsualRoundTrips
from netwatch.traffic.measurements import BUSY_SECOND, HANDSHAKE, Measurements
from netwatch.units import SECOND

ROWS_PER_PASS = 16_384  # a pass has a fixed cost, so rows wait for one another
PATHS = 1 << 17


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
        self.usual = UsualRoundTrips(PATHS)
        self._waiting_seconds = bytearray()
        self._waiting_handshakes = bytearray()
        self._intervals = np.empty(0, STRETCH)  # not scored yet
        self._round_trips = Delays()  # of those intervals

    def observe(self, measurements: Measurements) -> None:
        self._waiting_seconds += measurements.seconds.tobytes()
        self._waiting_handshakes += measurements.handshakes.tobytes()
        waiting = len(self._waiting_seconds) // BUSY_SECOND.itemsize
        waiting += len(self._waiting_handshakes) // HANDSHAKE.itemsize
        if waiting >= ROWS_PER_PASS:
            self._absorb_waiting()
            self._score_finished_intervals()

    def finish(self) -> Health:
        """Call once, after the last measurements."""
        self._absorb_waiting()
        self._score(self._intervals)
        return self._summary.health(*self._spells.finish(), self._timeline.points())

    def _absorb_waiting(self) -> None:
        seconds = from_seconds(np.frombuffer(self._waiting_seconds, BUSY_SECOND))
        handshakes = np.frombuffer(self._waiting_handshakes, HANDSHAKE)
        self._waiting_seconds, self._waiting_handshakes = bytearray(), bytearray()
        usuals = self.usual.follow(handshakes["path"], handshakes["clock"], handshakes["round_trip"] / SECOND)
        self._summary.add_measurements(seconds, handshakes, usuals)
        self._round_trips += Delays.of(handshakes["clock"] // INTERVAL, handshakes, usuals)
        stretches = np.concatenate([self._intervals, seconds])
        self._intervals = merge(stretches, run_starts(stretches, reach=0))

    def _score_finished_intervals(self) -> None:
        if len(self._intervals) > 1:
            self._score(self._intervals[:-1])
            self._intervals = self._intervals[-1:]
            self._round_trips = self._round_trips.since(self._intervals["interval"][0])

    def _score(self, intervals: Array) -> None:
        conditions = supported_conditions(intervals, self._round_trips.judged, INTERVAL, self._capacity)
        outage = is_outage(intervals, self._round_trips.measured)
        scores = scores_of(self._scorer, conditions, outage)
        self._summary.add_scores(scores, conditions, outage)
        self._timeline.add(intervals, scores, self._round_trips.measured.medians(intervals["interval"]))
        degraded = scores < GOOD
        costs = costs_of(self._scorer, conditions[degraded], outage[degraded])
        self._spells.add(intervals[degraded], scores[degraded], np.rint(costs).astype(np.int64), self._round_trips)
