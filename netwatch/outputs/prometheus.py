"""The Prometheus metrics that an analysis and the daemon share, and an analysis as metrics."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from netwatch.detection.incident import CATEGORIES
from netwatch.health.recent import TrafficHealth
from netwatch.health.report import Health
from netwatch.outputs.metric_families import counter, gauge
from netwatch.pipeline import Analysis
from netwatch.traffic.observer import Totals


def summed(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return total


def traffic_metrics(totals: Sequence[Totals], connections: Mapping[str, int]) -> Iterator[Metric]:
    for name, meaning in (
        ("packets", "Packets read, or that flow records stand for."),
        ("wire_bytes", "Bytes of those packets on the wire."),
        ("retransmissions", "TCP segments sent again."),
        ("flow_records", "Flow records read."),
        ("flow_bytes", "Bytes in those records as exported, before scaling for sampling."),
    ):
        counts = [count for each in totals if (count := getattr(each, name)) is not None]
        yield from counter(name, meaning, sum(counts) if counts else None)
    yield from counter("connections", "Connections seen.", connections, "protocol")
    skipped, evicted = summed(each.skipped for each in totals), summed(each.evicted for each in totals)
    yield from counter("skipped", "Packets and flow records that belong to no connection.", skipped, "reason")
    yield from counter("evictions", "Entries that a full table let go early.", evicted, "kind")


def incident_metrics(opened: Mapping[str, int], silenced: int, suppressed: int, omitted: int) -> Iterator[Metric]:
    yield from counter("incidents", "Incidents opened.", {name: opened.get(name, 0) for name in CATEGORIES}, "category")
    yield from counter("silenced_incidents", "Incidents that feedback silenced.", silenced)
    yield from counter("suppressed_incidents", "Incidents that a rule suppressed.", suppressed)
    yield from counter("omitted_verdicts", "Verdicts lost because there were too many incidents.", omitted)


def health_metrics(score: float | None, health: Health | TrafficHealth) -> Iterator[Metric]:
    rate = None if health.bits_per_second is None else health.bits_per_second / 8
    for name, meaning, value in (
        ("situation_score", "The network's health, from 0 (down) to 100.", score),
        ("handshake_rtt_seconds", "Median time from SYN to the handshake's last ACK.", health.handshake_rtt_seconds),
        ("loss_ratio", "Share of TCP data segments that were retransmissions.", health.loss_ratio),
        ("throughput_bytes_per_second", "Mean rate on the wire.", rate),
        ("utilization_ratio", "Mean rate over the link's capacity.", health.utilization_ratio),
    ):
        yield from gauge(name, meaning, value)


class AnalysisCollector(Collector):
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis

    def collect(self) -> Iterator[Metric]:
        analysis = self._analysis
        opened = Counter(incident.category for incident in analysis.incidents)
        yield from traffic_metrics([analysis.totals], analysis.connections)
        yield from incident_metrics(
            opened, len(analysis.silenced), analysis.suppressed_incidents, analysis.omitted_verdicts
        )
        yield from health_metrics(analysis.health.score, analysis.health)


def metrics_text(analysis: Analysis) -> bytes:
    registry = CollectorRegistry()
    registry.register(AnalysisCollector(analysis))
    return generate_latest(registry)
