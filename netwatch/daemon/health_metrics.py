"""The daemon's metrics of health: the whole, the traffic, each target, and the forecast."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import Metric

from netwatch.daemon.histogram import BOUNDS
from netwatch.daemon.sensor import View
from netwatch.daemon.situation import Situation, SituationView
from netwatch.health.recent import TrafficHealth
from netwatch.outputs.metric_families import counter, gauge, histogram
from netwatch.outputs.prometheus import health_metrics

_FORECAST_NAMES = {
    "score": "score",
    "round_trip": "rtt_seconds",
    "loss": "loss_ratio",
    "utilization": "utilization_ratio",
}


def situation_metrics(situation: Situation, views: Sequence[View]) -> Iterator[Metric]:
    """The first of the `views` speaks for the traffic: packets tell more than flows, which may be of the same link."""
    now = situation.view
    traffic = views[0].health if views else TrafficHealth()
    yield from health_metrics(now.whole.score, traffic)
    causes = {now.whole.cause: 1} if now.whole.cause else {}
    yield from gauge("situation_cause", "The factor that costs the worst part most.", causes, "cause")
    yield from gauge("traffic_score", "The health of the captured traffic alone.", traffic.rating.score)
    for view in views[:1]:
        yield from gauge("capacity_bytes_per_second", "The link's capacity.", view.capacity and view.capacity / 8)
        yield from histogram(
            "traffic_rtt_seconds", "Round trips of TCP handshakes and data.", BOUNDS, {(): view.round_trips}
        )
    yield from _targets(situation, now)
    yield from _forecasts(situation, now)


def _targets(situation: Situation, now: SituationView) -> Iterator[Metric]:
    scores = {name: target.rating.score for name, target in now.targets.items()}
    yield from gauge("target_score", "The health of the path to a target.", scores, "target")
    for name, meaning, field in (
        ("rtt_seconds", "Median round trip of the latest probes.", "round_trip_seconds"),
        ("usual_rtt_seconds", "The round trip that is usual for a target.", "usual_round_trip_seconds"),
        ("jitter_seconds", "Mean difference between successive round trips.", "jitter_seconds"),
        ("loss_ratio", "Share of the latest probes that were lost.", "loss_ratio"),
    ):
        values = {target: getattr(health, field) for target, health in now.targets.items()}
        yield from gauge(f"target_{name}", meaning, values, "target")
    statuses = situation.prober.status()
    resolved = {name: status.resolved for name, status in statuses.items()}
    yield from gauge("target_resolved", "Whether the last look-up of a target's name succeeded.", resolved, "target")
    probes = {
        (name, outcome): count
        for name, each in statuses.items()
        for outcome, count in (
            ("answered", each.answered),
            ("lost", each.lost),
            ("unmeasured", each.unmeasured + each.send_errors),
        )
    }
    yield from counter("probes", "Probes, by what came of them.", probes, "target", "outcome")
    histograms = {(name,): each for name, each in now.round_trips.items()}
    yield from histogram("probe_rtt_seconds", "Round trips of probes.", BOUNDS, histograms, "target")


def _forecasts(situation: Situation, now: SituationView) -> Iterator[Metric]:
    yield from gauge("forecast_horizon_seconds", "How far ahead the forecasts are.", situation.horizon_seconds)
    forecasts = now.forecasts._asdict() if now.forecasts else {}
    for quantity, forecast in forecasts.items():
        bounds = {"expected": forecast.value[0], "low": forecast.low[0], "high": forecast.high[0]}
        yield from gauge(f"forecast_{_FORECAST_NAMES[quantity]}", "A forecast and its 90% interval.", bounds, "bound")
    trends = {quantity: int(each.trend[0]) for quantity, each in forecasts.items() if each.value[0] >= 0}
    yield from gauge("forecast_trend", "1 if rising, -1 if falling, 0 if steady.", trends, "quantity")
    errors = {name: each.error / each.no_change_error for name, each in now.accuracy.items() if each.no_change_error}
    yield from gauge("forecast_relative_error_ratio", "The running error over that of no change.", errors, "quantity")
    held = {name: each.coverage for name, each in now.accuracy.items()}
    yield from gauge("forecast_coverage_ratio", "Share of outcomes that the interval held.", held, "quantity")
