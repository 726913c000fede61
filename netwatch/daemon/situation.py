"""Joins the health of the probes' targets and of the traffic into one score, and forecasts it."""

import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from netwatch.config import Config
from netwatch.daemon.histogram import Histogram
from netwatch.daemon.settings import Settings
from netwatch.health.forecast.interval import Accuracy
from netwatch.health.forecast.outlook import Forecasts, Outlook
from netwatch.health.probe_results import LOST
from netwatch.health.rating import UNKNOWN, Rating, rate_whole
from netwatch.health.recent import TrafficHealth
from netwatch.health.report import Point
from netwatch.health.stretches import measured
from netwatch.health.targets import TargetHealth, TargetMonitor
from netwatch.sources.probes.prober import Prober
from netwatch.units import SECOND

FORECAST_STEP_SECONDS = 10
HISTORY_STEPS = 360


@dataclass(frozen=True)
class SituationView:
    whole: Rating = UNKNOWN
    targets: Mapping[str, TargetHealth] = field(default_factory=dict)
    round_trips: Mapping[str, Histogram] = field(default_factory=dict)
    forecasts: Forecasts | None = None
    accuracy: Mapping[str, Accuracy] = field(default_factory=dict)
    history: tuple[Point, ...] = ()  # what the latest forecasts were made from


class Situation:
    """Any thread may call it."""

    def __init__(self, config: Config, settings: Settings) -> None:
        interval, timeout = config.probes.interval_seconds, config.probes.timeout_seconds
        self.prober = Prober(settings.targets, interval, timeout)
        self.view = SituationView()
        self._steps = round(config.health.forecast_seconds / FORECAST_STEP_SECONDS)
        self.horizon_seconds = self._steps * FORECAST_STEP_SECONDS
        self._outlook = Outlook(settings.scorer, self._steps)
        self._names = [target.name for target in settings.targets]
        self._monitor = TargetMonitor(settings.scorer, self._names, int((3 * interval + timeout + 10) * SECOND))
        self._traffic: Sequence[TrafficHealth] = ()
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        Outlook(self._outlook.scorer, 1).follow(np.zeros((1, 3)), np.zeros(1), np.zeros(1))

    def use(self, settings: Settings) -> None:
        """After an InputError nothing has changed."""
        with self._lock:
            self.prober.set_targets(settings.targets)
            self._names = [target.name for target in settings.targets]
            self._monitor.set_targets(self._names)
            self._monitor.scorer = self._outlook.scorer = settings.scorer

    def usuals(self) -> dict[str, tuple[int, float]]:
        with self._lock:
            return self._monitor.usuals()

    def restore(self, usuals: Mapping[str, tuple[int, float]]) -> None:
        with self._lock:
            self._monitor.restore(usuals)

    def judge(self, traffic: Sequence[TrafficHealth]) -> None:
        with self._lock:
            results, self._traffic = self.prober.drain(), traffic
            self._monitor.observe(results)
            targets = self._monitor.targets(time.monotonic_ns()) if self._names else {}
            round_trips = {name: self.view.round_trips.get(name, Histogram()) for name in targets}
            for name in results.keys() & round_trips.keys():
                times = results[name]["round_trip"]
                round_trips[name] = round_trips[name].with_added(times[times != LOST])
            whole = rate_whole([each.rating for each in targets.values()] + [each.rating for each in traffic])
            self.view = replace(self.view, whole=whole, targets=targets, round_trips=round_trips)

    def forecast(self) -> None:
        """Once in each FORECAST_STEP_SECONDS. The whole's measurements are the means of its parts'."""
        with self._lock:
            parts: list[TargetHealth | TrafficHealth] = [*self.view.targets.values(), *self._traffic]
            names = "round_trip_seconds", "loss_ratio", "utilization_ratio", "usual_round_trip_seconds"
            *conditions, usual = (_mean([getattr(part, name, None) for part in parts]) for name in names)
            score = _mean([self.view.whole.score])
            forecasts = self._outlook.follow(np.array([conditions]), np.array([usual]), np.array([score]))
            history = self._history(*map(measured, conditions))
            self.view = replace(self.view, forecasts=forecasts, accuracy=self._outlook.accuracy, history=history)

    def _history(self, round_trip: float | None, loss: float | None, utilization: float | None) -> tuple[Point, ...]:
        """With the step that has just ended. The first sensor speaks for the bandwidth, as in the metrics."""
        now, step = time.time_ns(), FORECAST_STEP_SECONDS * SECOND
        rate = self._traffic[0].bits_per_second if self._traffic else None
        kept = [point for point in self.view.history if now - HISTORY_STEPS * step < point.start < now]
        latest = Point(now - step, now, self.view.whole.score, round_trip, loss, rate, utilization)
        return (*kept, latest)[-HISTORY_STEPS:]


def _mean(values: Sequence[float | None]) -> float:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else np.nan
