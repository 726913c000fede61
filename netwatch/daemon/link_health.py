"""The health of the traffic that one pipeline sees, judged anew at the end of each interval."""

from collections.abc import Callable

from netwatch.daemon.histogram import Histogram
from netwatch.health.intervals import Intervals
from netwatch.health.recent import TrafficHealth, recent_health
from netwatch.health.scorer import Scorer
from netwatch.health.stretches import INTERVAL
from netwatch.traffic.measurements import Measurements


class LinkHealth:
    def __init__(self, find_capacity: Callable[[], float | None], of_flows: bool) -> None:
        self.intervals, self.round_trips, self.health = Intervals(), Histogram(), TrafficHealth()
        self.capacity: float | None = None
        self._find_capacity, self._of_flows = find_capacity, of_flows
        self._began = self._judged_to = 0  # on the pipeline's clock

    def add(self, measurements: Measurements) -> None:
        if self.intervals.add(measurements):
            self.intervals.absorb()
        if len(samples := measurements.round_trips):
            self.round_trips = self.round_trips.with_added(samples["round_trip"])

    def judge(self, scorer: Scorer, clock: int) -> None:
        self._began = self._began or clock
        if (end := clock - clock % INTERVAL) > max(self._judged_to, self._began):
            self.intervals.absorb()
            self.capacity, self._judged_to = self._find_capacity(), end
            self.health = recent_health(self.intervals, self._began, end, scorer, self.capacity)
            if self._of_flows and not self.health.bits_per_second:  # a silent exporter may be a dead one
                self.health = TrafficHealth()

    def forget(self) -> None:
        self._began, self.health = 0, TrafficHealth()
