"""Joins degraded intervals into spells, and keeps the worst.

A run of intervals that are less than good is a spell if one of them is less than fair. With a single threshold,
a score that hovers about it would break one fault into many spells.
"""

import numpy as np

from netwatch.compiling import Array, Record
from netwatch.health.rating import CAUSES
from netwatch.health.report import Spell
from netwatch.health.round_trips import Delays
from netwatch.health.scales import FAIR
from netwatch.health.stretches import (
    STRETCH,
    bits_per_second,
    loss_ratio,
    measured,
    merge,
    run_starts,
    utilization_ratio,
)

MAX_SPELLS = 20
REACH = 2  # intervals: a run survives a break of one


class SpellFinder:
    def __init__(self, capacity: float | None) -> None:
        self._capacity = capacity
        self._worst: list[tuple[float, int, Spell]] = []  # ranked by score, then by interval
        self._found = 0
        # The latest run may yet grow. It waits as a single row, to go in front of the next intervals.
        self._open: tuple[Array, Array, Array] = (np.empty(0, STRETCH), np.empty(0), np.empty((0, len(CAUSES)), int))
        self._open_round_trips = Delays()

    def add(self, intervals: Array, scores: Array, costs: Array, round_trips: Delays) -> None:
        """Take the next degraded intervals. Costs are integers, so that their sums do not depend on the batches."""
        if not len(intervals):
            return
        rows, scores, costs = map(np.concatenate, zip(self._open, (intervals, scores, costs), strict=True))
        starts = run_starts(rows, REACH)
        runs, scores, costs = merge(rows, starts), np.minimum.reduceat(scores, starts), np.add.reduceat(costs, starts)
        run_of_row = np.repeat(runs["interval"], np.diff(starts, append=len(rows)))
        round_trips = (self._open_round_trips + round_trips).regrouped(rows["interval"], run_of_row)
        self._close(runs[:-1], scores[:-1], costs[:-1], round_trips)
        self._open = (runs[-1:], scores[-1:], costs[-1:])
        self._open_round_trips = round_trips.since(runs["interval"][-1])

    def finish(self) -> tuple[tuple[Spell, ...], int]:
        """The worst spells in order of time, and the number of others."""
        self._close(*self._open, self._open_round_trips)
        spells = tuple(spell for *_, spell in sorted(self._worst, key=lambda entry: entry[1]))
        return spells, self._found - len(spells)

    def _close(self, runs: Array, scores: Array, costs: Array, round_trips: Delays) -> None:
        found = np.count_nonzero(scores < FAIR)
        self._found += int(found)
        worst = np.argsort(scores, kind="stable")[: min(found, MAX_SPELLS)]
        for row in worst:
            spell = self._describe(runs[row], float(scores[row]), costs[row], round_trips)
            self._worst.append((spell.score, int(runs["interval"][row]), spell))
        self._worst = sorted(self._worst)[:MAX_SPELLS]

    def _describe(self, run: Record, score: float, costs: Array, delays: Delays) -> Spell:
        group = np.array([run["interval"]])
        return Spell(
            start=int(run["start"]),
            end=int(max(run["start"], run["end"])),  # capture times can step back
            score=score,
            cause=CAUSES[costs.argmax()],
            loss_ratio=loss_ratio(run),
            handshake_rtt_seconds=measured(delays.of_handshakes.medians(group)[0]),
            bits_per_second=bits_per_second(run),
            utilization_ratio=utilization_ratio(run, self._capacity),
            round_trip_seconds=measured(delays.measured.medians(group)[0]),
            usual_round_trip_seconds=measured(delays.usual.medians(group)[0]),
        )
