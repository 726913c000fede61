"""The whole analysis. It does no I/O and reads no clock, and its result does not depend on the size of batches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from netwatch.detection.detector import Adviser, Detector
from netwatch.detection.incident import Incident
from netwatch.detection.rules import Rules
from netwatch.detection.verdicts import Judge
from netwatch.health.monitor import HealthMonitor
from netwatch.health.report import Health
from netwatch.health.scorer import Scorer
from netwatch.learning.ensemble import Ensemble
from netwatch.traffic.connections.table import TrackerLimits
from netwatch.traffic.observer import Input, Observed, Observer, Totals
from netwatch.traffic.talkers import Talkers, Top
from netwatch.units import LAST_SECOND, SECOND

MOST_AT_ONE_TIME = 100  # packets


@dataclass(frozen=True)
class Analysis:
    start: int | None  # the earliest and latest packets
    end: int | None
    totals: Totals
    connections: dict[str, int]  # by protocol
    incidents: tuple[Incident, ...]  # in order of start
    silenced: tuple[Incident, ...]  # by feedback
    suppressed_incidents: int
    omitted_verdicts: int  # lost because there were too many incidents
    health: Health
    top: Top

    def doubts(self) -> list[str]:
        found, doubt = self.totals.warnings(), "so rates, health and incidents cannot be trusted"
        if self.end and self.end >= LAST_SECOND * SECOND:
            found.append(f"times after the year 2106 were all read as one second, {doubt}")
        elif self.start == self.end and self.totals.packets >= MOST_AT_ONE_TIME and not self.totals.flow_records:
            found.append(f"all packets have the same time, {doubt}")
        return found


class Pipeline:
    def __init__(
        self, classifier: Ensemble, rules: Rules, limits: TrackerLimits | None = None, live_flows: bool = False
    ) -> None:
        limits = limits or TrackerLimits()
        self.detector = Detector(classifier, rules, limits.connections)
        self.observer = Observer(limits, features=self.detector.features, live_flows=live_flows)
        self._waiting: tuple[Ensemble, Rules] | None = None

    def use(self, classifier: Ensemble, rules: Rules) -> None:
        """Between two steps of `run`. A model that reads further features takes over once they arrive."""
        self.observer.want(Judge(classifier, rules).features)
        self.detector.use(self.detector.classifier, rules)
        self._waiting = classifier, rules

    def run(self, inputs: Iterable[Input]) -> Iterator[Observed]:
        """Each step has been judged."""
        for observed in self.observer.observe(inputs):
            if len(observed.records):
                if self._waiting and observed.features.keys() >= set(self._waiting[0].features):
                    self.detector.use(*self._waiting)
                    self._waiting = None
                self.detector.judge(observed.records, observed.features)
            yield observed


def analyze(
    inputs: Iterable[Input],
    classifier: Ensemble,
    scorer: Scorer,
    rules: Rules,
    capacity_bits_per_second: float | None = None,
    limits: TrackerLimits | None = None,
    adviser: Adviser | None = None,
) -> Analysis:
    pipeline, monitor = Pipeline(classifier, rules, limits), HealthMonitor(scorer, capacity_bits_per_second)
    pipeline.detector.heed(adviser)
    talkers = Talkers((limits or TrackerLimits()).connections)
    span: list[int] = []
    for observed in pipeline.run(inputs):
        monitor.observe(observed.measurements)
        talkers.add(observed.records)
        if len(seconds := observed.measurements.seconds):
            span = [
                min([int(seconds["start"].min()), *span]),
                max([int(seconds["end"].max()), int(seconds["start"].max()), *span]),
            ]
    start, end = span or (None, None)
    observer, findings = pipeline.observer, pipeline.detector.findings()
    health, top = monitor.finish(), talkers.top()
    return Analysis(start, end, observer.totals, observer.connections, **vars(findings), health=health, top=top)
