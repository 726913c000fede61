"""Shorthand for Prometheus's metric families. What was not measured is absent, never zero."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

Values = float | None | Mapping[Any, float | None]  # one, or one for each label value or tuple of them


def counter(name: str, meaning: str, values: Values, *labels: str) -> Iterator[Metric]:
    return _family(CounterMetricFamily, name, meaning, values, labels)


def gauge(name: str, meaning: str, values: Values, *labels: str) -> Iterator[Metric]:
    return _family(GaugeMetricFamily, name, meaning, values, labels)


def histogram(
    name: str, meaning: str, bounds: Sequence[float], values: Mapping[Any, tuple[Any, float]], *labels: str
) -> Iterator[Metric]:
    """For each tuple of label values, an array of counts up to each bound and beyond the last, and the sum."""
    family, buckets = HistogramMetricFamily(f"netwatch_{name}", meaning, labels=labels), (*map(str, bounds), "+Inf")
    for key, (counts, total) in values.items():
        family.add_metric(key, list(zip(buckets, counts.cumsum().tolist(), strict=True)), total)
    if values:
        yield family


def _family(kind: Any, name: str, meaning: str, values: Values, labels: Sequence[str]) -> Iterator[Metric]:
    family = kind(f"netwatch_{name}", meaning, labels=labels)
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        if value is not None and not math.isnan(value):
            family.add_metric(key if isinstance(key, tuple) else [key], value)
    if family.samples:
        yield family
