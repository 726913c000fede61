"""Runs one live input through a pipeline of its own, and keeps a view of it for other threads."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from netwatch.compiling import Array
from netwatch.daemon.drift import Drift
from netwatch.daemon.histogram import Histogram
from netwatch.daemon.link_health import LinkHealth
from netwatch.daemon.settings import Settings
from netwatch.detection.detector import Adviser
from netwatch.detection.incident import Incident
from netwatch.detection.ledger import Changes
from netwatch.health.recent import TrafficHealth
from netwatch.pipeline import Pipeline
from netwatch.sources.live import LiveSource
from netwatch.traffic import records
from netwatch.traffic.observer import Observed, Progress, Totals

SECONDS_BETWEEN_VIEWS = 0.4
WORK_PER_VIEW = 8  # times what a view took, so that many open incidents cannot starve the pipeline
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
        self.link = LinkHealth(capacity, of_flows)
        self.heard_at, self.caught_up_to = time.monotonic(), time.time_ns()
        self._pipeline = Pipeline(settings.classifier, settings.rules, live_flows=of_flows)
        self._applied, self._publish = settings, publish
        self._states, self._opened = np.zeros(len(records.STATES), np.int64), Counter[str]()
        self._drift = Drift(self.heard_at)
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
        self.link.add(observed.measurements)
        if len(firsts := np.flatnonzero(observed.records["stage"] & records.FIRST)):
            self._states = self._states + np.bincount(observed.records["state"][firsts], minlength=len(self._states))
            self._drift.offer(observed.features, firsts)

    def _report(self, progress: Progress) -> None:
        detector = self._pipeline.detector
        self._drift.judge(detector.classifier, self.heard_at)
        if (settings := self.settings) is not self._applied:
            self._pipeline.use(settings.classifier, settings.rules)
            self._applied = settings
        detector.heed(self.adviser)
        changes = detector.changes(progress.clock)
        if changes.new or changes.updated or changes.silenced:
            self._publish(changes)  # before the view, so that no metric names an incident that is not stored
        self._opened = self._opened + Counter(incident.category for incident in changes.new)
        if any(status.is_up for status in self.source.status().values()):
            self.link.judge(self._applied.scorer, progress.seconds_clock)
        else:  # blind, which is not silent
            self.link.forget()
            self._drift.forget()
        self._latest = self._view(changes.open)

    def _view(self, open_incidents: tuple[Incident, ...]) -> View:
        observer, detector = self._pipeline.observer, self._pipeline.detector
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
            health=self.link.health,
            capacity=self.link.capacity,
            round_trips=self.link.round_trips,
            unfamiliar_ratio=self._drift.unfamiliar_ratio,
        )
