"""The metrics of followed access logs. No label's value comes from a log's text."""

from collections.abc import Iterator, Sequence

from prometheus_client.core import Metric

from netwatch.daemon.access import BOUNDS, AccessWatch
from netwatch.outputs.metric_families import counter, gauge, histogram

_LABELS = ("granted", "denied", "unlabelled")
_MEASURES = {
    "mae": "Mean absolute error of the legitimacy since the start.",
    "rmse": "Root mean squared error of the legitimacy since the start.",
    "rrse": "That error over the error of always giving the share granted.",
    "auc": "The chance that a granted request scored above a denied one.",
}


def access_metrics(watches: Sequence[AccessWatch]) -> Iterator[Metric]:
    views = {watch.config.title: watch.view for watch in watches}
    rows = {(log, label): getattr(view.tally, label) for log, view in views.items() for label in _LABELS}
    yield from counter("access_requests", "Requests scored.", rows, "log", "label")
    bad = {watch.config.title: watch.source.bad_lines for watch in watches}
    yield from counter("access_bad_lines", "Lines that could not be read as requests.", bad, "log")
    learned = {log: view.tally.rows_learned for log, view in views.items()}
    yield from gauge("access_learned_requests", "Labelled requests learned, in earlier runs too.", learned, "log")
    for name, meaning in _MEASURES.items():
        values = {log: getattr(view.tally.measures, name) for log, view in views.items()}
        yield from gauge(f"access_{name}", meaning, values, "log")

    taught = {log: view for log, view in views.items() if learned[log]}  # or the scores would say nothing
    low = {log: view.low_granted for log, view in taught.items()}
    yield from counter("access_low_legitimacy_granted", "Requests granted at a low legitimacy.", low, "log")
    scores = {(log,): (view.counts, view.legitimacy_sum) for log, view in taught.items()}
    yield from histogram("access_legitimacy", "Requests by their legitimacy.", BOUNDS, scores, "log")
