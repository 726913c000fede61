"""Runs one live input through a pipeline of its own, and keeps a view of it for other threads."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from netwatch.columns import Table, take
from netwatch.compiling import Array
from netwatch.daemon.histogram import Histogram
from netwatch.daemon.settings import Settings
from netwatch.detection.detector import Adviser
from netwatch.detection.incident import Incident
from netwatch.detection.ledger import Changes
from netwatch.health.intervals import Intervals
from netwatch.health.recent import TrafficHealth, recent_health
from netwatch.health.stretches import INTERVAL
from netwatch.pipeline import Pipeline
from netwatch.sources.live import LiveSource
from netwatch.traffic import records
from netwatch.traffic.observer import Observed, Progress, Totals

SECONDS_BETWEEN_VIEWS = 0.4
WORK_PER_VIEW = 8  # times what a view took, so that many open incidents cannot starve the pipeline
DRIFT_SAMPLE, DRIFT_MEMORY, FEWEST_FOR_DRIFT = 32, 4096, 30  # connections
UNFAMILIAR, DRIFT_SECONDS = 0.99, 600
STALLED_SECONDS = 20


def is_stalled(heard_at: float) -> bool:
    return time.monotonic() - heard_at > STALLED_SECONDS


@dataclass(frozen=True)
class View:
    totals: Totals
    connections: dict[str, int]
    states: Array  # of connections at their first record
    tracked: int
    verdicts: Array
    opened: Counter[str]  # incidents, by category
    open: tuple[Incident, ...]
    silenced_incidents: int
    suppressed_incidents: int
    omitted_verdicts: int
    health: TrafficHealth
    capacity: float | None
    round_trips: Histogram
    unfamiliar_ratio: float | None


class Sensor(threading.Thread):
    """`settings` and `adviser` may be replaced from any thread."""

    def __init__(
        self,
        name: str,
        source: LiveSource,
        settings: Settings,
        publish: Callable[[Changes], None],
        capacity: Callable[[], float | None] = lambda: None,
        of_flows: bool = True,
    ) -> None:
        super().__init__(name=name, daemon=True)
        self.source, self.settings, self.of_flows = source, settings, of_flows
        self.adviser: Adviser | None = None
        self.stopping = threading.Event()
        self.intervals = Intervals()
        self.heard_at, self.caught_up_to = time.monotonic(), time.time_ns()
        self._pipeline = Pipeline(settings.classifier, settings.rules, live_flows=of_flows)
        self._applied, self._publish, self._capacity = settings, publish, capacity
        self._states, self._opened = np.zeros(len(records.STATES), np.int64), Counter[str]()
        self._round_trips, self._health = Histogram(), TrafficHealth()
        self._began = self._judged_to = 0  # on the pipeline's clock
        self._link: float | None = None
        self._sampled: Table = {}
        self._sampled_at = self.heard_at
        self._unfamiliar: deque[bool] = deque(maxlen=DRIFT_MEMORY)
        self._latest = self._view(())

    @property
    def view(self) -> View:
        """What a stalled pipeline last saw says nothing of the present."""
        return replace(self._latest, health=TrafficHealth()) if is_stalled(self.heard_at) else self._latest

    def run(self) -> None:
        due, progress = 0.0, Progress()
        for observed in self._pipeline.run(self.source.batches(self.stopping)):
            self._count(observed)
            progress, self.heard_at = observed.progress, time.monotonic()
            self.caught_up_to = progress.tick or self.caught_up_to
            if self.heard_at >= due:
                began = time.thread_time()
                self._report(progress)
                due = self.heard_at + max(SECONDS_BETWEEN_VIEWS, WORK_PER_VIEW * (time.thread_time() - began))
        self._report(progress)

    def _count(self, observed: Observed) -> None:
        if self.intervals.add(observed.measurements):
            self.intervals.absorb()
        if len(samples := observed.measurements.round_trips):
            self._round_trips = self._round_trips.with_added(samples["round_trip"])
        if len(firsts := np.flatnonzero(observed.records["stage"] & records.FIRST)):
            self._states = self._states + np.bincount(observed.records["state"][firsts], minlength=len(self._states))
            self._sampled = self._sampled or take(observed.features, firsts[:: len(firsts) // DRIFT_SAMPLE + 1])

    def _report(self, progress: Progress) -> None:
        detector = self._pipeline.detector
        if self._sampled.keys() >= set(detector.classifier.features):
            drift = detector.classifier.drift(self._sampled)
            self._unfamiliar.extend((drift[~np.isnan(drift)] > UNFAMILIAR).tolist())
            self._sampled_at = self.heard_at
        elif self.heard_at - self._sampled_at > DRIFT_SECONDS:
            self._unfamiliar.clear()
        self._sampled = {}
        if (settings := self.settings) is not self._applied:
            self._pipeline.use(settings.classifier, settings.rules)
            self._applied = settings
        detector.heed(self.adviser)
        changes = detector.changes(progress.clock)
        if changes.new or changes.updated or changes.silenced:
            self._publish(changes)  # before the view, so that no metric names an incident that is not stored
        self._opened = self._opened + Counter(incident.category for incident in changes.new)
        self._judge_health(progress.seconds_clock)
        self._latest = self._view(changes.open)

    def _judge_health(self, clock: int) -> None:
        if not any(status.is_up for status in self.source.status().values()):  # blind, which is not silent
            self._began, self._health = 0, TrafficHealth()
            self._unfamiliar.clear()
            return
        self._began = self._began or clock
        if (end := clock - clock % INTERVAL) > max(self._judged_to, self._began):
            self.intervals.absorb()
            self._link, self._judged_to = self._capacity(), end
            self._health = recent_health(self.intervals, self._began, end, self._applied.scorer, self._link)
            if self.of_flows and not self._health.bits_per_second:  # a silent exporter may be a dead one
                self._health = TrafficHealth()

    def _view(self, open_incidents: tuple[Incident, ...]) -> View:
        observer, detector, unfamiliar = self._pipeline.observer, self._pipeline.detector, self._unfamiliar
        return View(
            totals=observer.totals,
            connections=observer.connections,
            states=self._states,
            tracked=observer.tracked,
            verdicts=detector.verdicts.copy(),
            opened=self._opened,
            open=open_incidents,
            silenced_incidents=detector.ever_silenced,
            suppressed_incidents=detector.suppressed_incidents,
            omitted_verdicts=detector.omitted_verdicts,
            health=self._health,
            capacity=self._link,
            round_trips=self._round_trips,
            unfamiliar_ratio=sum(unfamiliar) / len(unfamiliar) if len(unfamiliar) >= FEWEST_FOR_DRIFT else None,
        )
