"""The daemon's metrics. A label's values come from the code or the configuration, but for one capped series set."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import NamedTuple, get_args

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from netwatch.daemon.access import AccessWatch
from netwatch.daemon.access_metrics import access_metrics
from netwatch.daemon.health_metrics import situation_metrics
from netwatch.daemon.sensor import Sensor, View
from netwatch.daemon.situation import Situation
from netwatch.detection.feedback.marks import Mark, Verdict
from netwatch.detection.findings import FINDINGS
from netwatch.detection.incident import SEVERITIES, Incident, gravity
from netwatch.detection.rules import Network
from netwatch.learning.decision import NORMAL
from netwatch.outputs.metric_families import counter, gauge
from netwatch.outputs.prometheus import incident_metrics, summed, traffic_metrics
from netwatch.status import OutputStatus
from netwatch.traffic.records import STATES
from netwatch.units import SECOND

MOST_INCIDENTS_NAMED = 20


class Status(NamedTuple):
    sensors: Sequence[Sensor]
    situation: Situation
    home_networks: Sequence[Network]
    outputs: Mapping[str, OutputStatus]
    reloaded: bool
    reloaded_at: float
    clock_steps: int
    access: Sequence[AccessWatch]
    marks: Sequence[Mark]


class DaemonCollector(Collector):
    def __init__(self, status: Callable[[], Status]) -> None:
        self._status, self._version = status, version("netwatch")

    def collect(self) -> Iterator[Metric]:
        status = self._status()
        views = [sensor.view for sensor in status.sensors]
        yield from situation_metrics(status.situation, views)
        if views:
            yield from _traffic(views)
            yield from _incidents(views, status.home_networks)
        yield from access_metrics(status.access)
        yield from _own(status)
        yield from gauge("build_info", "Always 1.", {self._version: 1}, "version")


def _traffic(views: Sequence[View]) -> Iterator[Metric]:
    yield from traffic_metrics([view.totals for view in views], summed(view.connections for view in views))
    states = summed(dict(zip(STATES, view.states.tolist(), strict=True)) for view in views)
    yield from counter("connection_states", "Connections by their state when first judged.", states, "state")
    categories = NORMAL, *(finding.category for finding in FINDINGS)
    verdicts = summed({name: int(n)} for view in views for name, n in zip(categories, view.verdicts, strict=True))
    yield from counter("verdicts", "Verdicts on connection records.", verdicts, "category")
    unfamiliar = max((view.unfamiliar_ratio for view in views if view.unfamiliar_ratio is not None), default=None)
    yield from gauge("unfamiliar_ratio", "Share of connections stranger than 99% of those in training.", unfamiliar)


def _incidents(views: Sequence[View], home_networks: Sequence[Network]) -> Iterator[Metric]:
    suppressed, omitted = sum(view.suppressed_incidents for view in views), sum(view.omitted_verdicts for view in views)
    silenced = sum(view.silenced_incidents for view in views)
    yield from incident_metrics(summed(view.opened for view in views), silenced, suppressed, omitted)
    current = [incident for view in views for incident in view.open]
    severities = Counter(incident.severity for incident in current)
    yield from gauge("open_incidents", "Incidents still going on.", {s: severities[s] for s in SEVERITIES}, "severity")

    def is_inside(incident: Incident) -> bool:
        return any(each.address in network for each in incident.sources for network in home_networks)

    placed = [(each, "inside" if is_inside(each) else "outside") for each in current]
    placed.sort(key=lambda pair: (gravity(pair[0]), pair[1] == "inside", pair[0].packets), reverse=True)
    names = "id", "category", "kind", "severity", "origin", "source", "target"
    named = {
        (i.id, i.category, i.kind, i.severity, origin, i.source or "many", i.target or "many"): i.connections
        for i, origin in placed[:MOST_INCIDENTS_NAMED]
    }
    yield from gauge("open_incident_connections", "Connections of each of the worst open incidents.", named, *names)


def _own(status: Status) -> Iterator[Metric]:
    sensors, now = status.sensors, time.time_ns()
    inputs = {name: each for sensor in sensors for name, each in sensor.source.status().items()}
    inputs |= {watch.name: watch.source.status() for watch in status.access}
    for family, label, name, field, meaning in (
        (gauge, "input", "up", "is_up", "Whether an input can be read."),
        (counter, "input", "received", "received", "Packets, datagrams or lines read."),
        (counter, "input", "dropped", "dropped", "Packets, datagrams or lines lost before netwatch read them."),
        (gauge, "output", "up", "is_up", "Whether the last write to an output succeeded."),
        (counter, "output", "failures", "failures", "Writes that failed."),
        (counter, "output", "dropped", "dropped", "Incidents that an output never got."),
    ):
        parts = inputs if label == "input" else status.outputs
        values = {key: getattr(each, field) for key, each in parts.items()}
        yield from family(f"{label}_{name}", meaning, values, label)
    lags = {sensor.name: max(now - sensor.caught_up_to, 0) / SECOND for sensor in sensors}
    yield from gauge("lag_seconds", "How far a pipeline is behind its input.", lags, "pipeline")
    tracked = {sensor.name: sensor.view.tracked for sensor in sensors}
    yield from gauge("tracked_connections", "Connections in a pipeline's table.", tracked, "pipeline")
    marks = {verdict: sum(mark.verdict == verdict for mark in status.marks) for verdict in get_args(Verdict)}
    yield from gauge("feedback_marks", "Incidents that an operator has marked.", marks, "verdict")
    yield from counter("clock_steps", "Times that the system's clock was set.", status.clock_steps)
    yield from gauge("config_last_reload_successful", "Whether the last reload succeeded.", status.reloaded)
    yield from gauge("config_last_reload_success_timestamp_seconds", "When one last did.", status.reloaded_at)
