"""What is kept about the capture as a whole."""

import numpy as np

from netwatch.compiling import Array
from netwatch.health.evidence import supported_conditions
from netwatch.health.rating import UNKNOWN, lower, rate
from netwatch.health.report import Health, Point, Spell
from netwatch.health.round_trips import Delays
from netwatch.health.scales import BEST, FACTORS, level_of
from netwatch.health.scorer import Scorer
from netwatch.health.stretches import INTERVAL, STRETCH, bits_per_second, loss_ratio, measured, merge, utilization_ratio
from netwatch.units import SECOND

EXACT_HANDSHAKES = 10_000
WORST_SHARE = 0.05
_TENTHS = 10  # scores have one decimal


class Summary:
    def __init__(self, scorer: Scorer, capacity: float | None) -> None:
        self._scorer = scorer
        self._capacity = capacity
        self._total = np.empty(0, STRETCH)
        self._peak_bytes = 0
        self._round_trips = Delays()
        self._worst = UNKNOWN
        self._first_round_trips = np.empty(0, np.int64)
        self._score_counts = np.zeros(BEST * _TENTHS + 1, np.int64)

    def add_measurements(self, seconds: Array, samples: Array, delays: Delays) -> None:
        """Take stretches of one second each, and the tracker's round trips with their delays by interval."""
        if len(seconds):
            self._total = merge(np.concatenate([self._total, seconds]), np.array([0]))
            self._peak_bytes = max(self._peak_bytes, int(seconds["wire_bytes"].max()))
        intervals = np.unique(samples["clock"] // INTERVAL)
        self._round_trips += delays.regrouped(intervals, np.zeros_like(intervals))
        room = EXACT_HANDSHAKES - len(self._first_round_trips)
        self._first_round_trips = np.append(
            self._first_round_trips, samples["round_trip"][samples["is_handshake"]][:room]
        )

    def add_scores(self, scores: Array, conditions: Array, outage: Array) -> None:
        if not np.isnan(scores).all():
            worst = [np.nanargmin(scores)]
            self._worst = lower(self._worst, rate(self._scorer, conditions[worst], outage[worst])[0])
        np.add.at(self._score_counts, np.rint(scores[~np.isnan(scores)] * _TENTHS).astype(np.int64), 1)

    def health(self, spells: tuple[Spell, ...], spells_omitted: int, timeline: tuple[Point, ...]) -> Health:
        total = self._total.copy() if len(self._total) else np.zeros(1, STRETCH)
        total["interval"] = 0  # the group that holds all the round trips
        span = np.maximum(total["clock_end"] - total["clock_start"], SECOND)  # a short burst is not congestion
        conditions = supported_conditions(total, self._round_trips.judged, span, self._capacity)
        # Sparse traffic can show a fault over the whole capture that no interval has the evidence for.
        score = measured(np.fmin(self._score_of_intervals(), self._scorer.score(conditions)[0]))
        worst = lower(self._worst, rate(self._scorer, conditions, np.array([False]))[0])
        mean_rate = bits_per_second(total[0])
        return Health(
            score=score,
            level=level_of(score),
            handshake_rtt_seconds=self._median_round_trip(),
            loss_ratio=loss_ratio(total[0]),
            bits_per_second=mean_rate,
            peak_bits_per_second=None if mean_rate is None else max(8.0 * self._peak_bytes, mean_rate),
            utilization_ratio=utilization_ratio(total[0], self._capacity),
            unmeasured=tuple(name for name, value in zip(FACTORS, conditions[0], strict=True) if np.isnan(value)),
            spells=spells,
            spells_omitted=spells_omitted,
            round_trip_seconds=measured(self._round_trips.measured.medians(np.array([0]))[0]),
            cause=worst.cause,
            rules=worst.rules(self._scorer),
            timeline=timeline,
        )

    def _score_of_intervals(self) -> float:
        """Halfway between the mean of all intervals and the mean of the worst, which a plain mean would hide."""
        counts = self._score_counts
        if not counts.any():
            return np.nan
        worst_counts = np.diff(np.minimum(counts.cumsum(), np.ceil(WORST_SHARE * counts.sum())), prepend=0)
        means = [np.average(np.arange(len(counts)), weights=weights) for weights in (counts, worst_counts)]
        return round(sum(means) / 2) / _TENTHS

    def _median_round_trip(self) -> float | None:
        if 0 < self._round_trips.of_handshakes.counts.sum() <= EXACT_HANDSHAKES:
            return float(np.median(self._first_round_trips) / SECOND)
        return measured(self._round_trips.of_handshakes.medians(np.array([0]))[0])
