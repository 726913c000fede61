"""Health over time, in a bounded number of points: as the capture grows, neighbours are joined."""

import numpy as np

from netwatch.compiling import Array
from netwatch.health.report import Point
from netwatch.health.stretches import STRETCH, bits_per_second, loss_ratio, measured, merge, utilization_ratio

MOST_POINTS = 120
_MICROSECONDS = 10**6  # whole numbers add up the same in any order


class Timeline:
    def __init__(self, capacity: float | None) -> None:
        self._capacity = capacity
        self._stretches, self._scores = np.empty(0, STRETCH), np.empty(0)
        self._round_trips = np.empty((0, 2), np.int64)  # the sum of the intervals' medians, and their number
        self._width = 1  # intervals in a point

    def add(self, intervals: Array, scores: Array, round_trips: Array) -> None:
        if not len(intervals):
            return
        sums = np.column_stack([np.rint(np.nan_to_num(round_trips) * _MICROSECONDS), ~np.isnan(round_trips)])
        stretches = np.concatenate([self._stretches, intervals])
        places = stretches["interval"] - stretches["interval"][0]
        while len(starts := np.flatnonzero(np.diff(places // self._width, prepend=-1))) > MOST_POINTS:
            self._width *= 2
        self._stretches = merge(stretches, starts)
        self._scores = np.fmin.reduceat(np.concatenate([self._scores, scores]), starts)
        self._round_trips = np.add.reduceat(np.concatenate([self._round_trips, sums.astype(np.int64)]), starts)

    def points(self) -> tuple[Point, ...]:
        return tuple(
            Point(
                start=int(stretch["start"]),
                end=int(max(stretch["start"], stretch["end"])),
                score=measured(score),
                round_trip_seconds=total / count / _MICROSECONDS if count else None,
                loss_ratio=loss_ratio(stretch),
                bits_per_second=bits_per_second(stretch),
                utilization_ratio=utilization_ratio(stretch, self._capacity),
            )
            for stretch, score, (total, count) in zip(
                self._stretches, self._scores, self._round_trips.tolist(), strict=True
            )
        )
