"""The health of the traffic at present."""

from dataclasses import dataclass, replace

import numpy as np

from netwatch.health.evidence import is_outage, supported_conditions
from netwatch.health.intervals import Intervals
from netwatch.health.rating import UNKNOWN, Rating, lower, rate
from netwatch.health.scorer import Scorer
from netwatch.health.stretches import INTERVAL, loss_ratio, measured, merge
from netwatch.units import MINUTE, SECOND


@dataclass(frozen=True)
class TrafficHealth:
    """The rate is of the last interval. So is the rest, unless only the last minute shows it."""

    rating: Rating = UNKNOWN
    round_trip_seconds: float | None = None
    handshake_rtt_seconds: float | None = None
    usual_round_trip_seconds: float | None = None
    loss_ratio: float | None = None
    bits_per_second: float | None = None
    utilization_ratio: float | None = None


def recent_health(intervals: Intervals, start: int, end: int, scorer: Scorer, capacity: float | None) -> TrafficHealth:
    """Up to the `end` of an interval, having watched since `start`. In sparse traffic only a minute proves a fault."""
    intervals.keep_from((end - MINUTE) // INTERVAL)
    last, minute = (_health(intervals, max(start, end - span), end, scorer, capacity) for span in (INTERVAL, MINUTE))
    known = {name: value for name, value in vars(last).items() if value is not None}
    # An outage is over as soon as anything gets through.
    rating = last.rating if minute.rating.cause == "outage" else lower(last.rating, minute.rating)
    return replace(replace(minute, **known), rating=rating)


def _health(intervals: Intervals, start: int, end: int, scorer: Scorer, capacity: float | None) -> TrafficHealth:
    numbers, span = np.arange(start // INTERVAL, end // INTERVAL), max(end - start, SECOND)
    stretches = intervals.stretches[np.isin(intervals.stretches["interval"], numbers)]
    if not len(stretches):
        return TrafficHealth(bits_per_second=0.0, utilization_ratio=0.0 if capacity else None)
    total = merge(stretches, np.array([0]))
    group = total["interval"]
    delays = intervals.delays.regrouped(numbers, np.repeat(group, len(numbers)))
    conditions = supported_conditions(total, delays.judged, span, capacity)
    bits_per_second = 8 * int(total["wire_bytes"][0]) * SECOND / span
    return TrafficHealth(
        rating=rate(scorer, conditions, is_outage(total, delays.measured))[0],
        round_trip_seconds=measured(delays.measured.medians(group)[0]),
        handshake_rtt_seconds=measured(delays.of_handshakes.medians(group)[0]),
        usual_round_trip_seconds=measured(delays.usual.medians(group)[0]),
        loss_ratio=loss_ratio(total[0]),
        bits_per_second=bits_per_second,
        utilization_ratio=bits_per_second / capacity if capacity else None,
    )
