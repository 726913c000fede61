"""Forecasts of round trip, loss, utilisation and the score, a fixed number of rows ahead."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.health.forecast.interval import Accuracy, IntervalKeeper
from netwatch.health.forecast.series import Course, Quantity, SeriesForecaster
from netwatch.health.scales import BEST
from netwatch.health.scorer import Scorer
from netwatch.health.usual import judged_round_trips

TRENDS = {1: "rising", -1: "falling", 0: "steady"}
MEMORY = 8640  # the running errors are of about this many rows: a day, at one in ten seconds

_RATIO = Quantity(ceiling=1.0, resolution=1e-6, least_change=0.01)
_QUANTITIES = {
    "round_trip": Quantity(ceiling=60.0, resolution=1e-7, least_change=0.001),
    "loss": _RATIO._replace(least_change=0.002),
    "utilization": _RATIO,
    "score": Quantity(ceiling=float(BEST), resolution=1e-3, least_change=1.0),
}
_LEAST_EFFECT = 0.5  # in points: the inputs' trends steer the score forecast if they come to this much


class Forecast(NamedTuple):
    """For each row. Where the row's own value is unknown, the first three are NaN."""

    value: Array
    low: Array
    high: Array
    trend: Array  # keys of TRENDS


class Forecasts(NamedTuple):
    round_trip: Forecast
    loss: Forecast
    utilization: Forecast
    score: Forecast


class Outlook:
    """Rows come in order and evenly spaced, in batches of any size. A row with no measurement is all NaN."""

    def __init__(self, scorer: Scorer, horizon: int, memory: int = MEMORY) -> None:
        self.scorer = scorer
        self._forecasters = [SeriesForecaster(quantity, horizon) for quantity in _QUANTITIES.values()]
        self._keepers = [IntervalKeeper(quantity, horizon, memory) for quantity in _QUANTITIES.values()]

    def follow(self, conditions: Array, usual_round_trips: Array, scores: Array) -> Forecasts:
        """`conditions` hold round trips as measured. `scores` need not be the scorer's own for those conditions."""
        series = [
            np.clip(np.where(np.isfinite(column), column, np.nan), 0, quantity.ceiling, dtype=float)
            for column, quantity in zip((*conditions.T, scores), _QUANTITIES.values(), strict=True)
        ]
        courses = [forecaster.follow(samples) for forecaster, samples in zip(self._forecasters, series, strict=True)]
        self._steer_score(series, courses, usual_round_trips)
        return Forecasts(
            *(
                Forecast(course.forecasts, *keeper.follow(samples, course.forecasts), course.trends)
                for keeper, samples, course in zip(self._keepers, series, courses, strict=True)
            )
        )

    @property
    def accuracy(self) -> dict[str, Accuracy]:
        """By the names of the fields of `Forecasts`."""
        return {name: keeper.accuracy for name, keeper in zip(_QUANTITIES, self._keepers, strict=True)}

    def _steer_score(self, series: list[Array], courses: list[Course], usuals: Array) -> None:
        """A filling link costs nothing until it is nearly full, so the score's own past cannot show what is coming."""
        (*inputs, scores), (*input_courses, score_course) = series, courses
        drifts = np.column_stack([course.drifts for course in input_courses])
        rows = np.flatnonzero(np.any([course.trends for course in input_courses], axis=0) & ~np.isnan(scores))
        coming = np.column_stack([course.forecasts[rows] for course in input_courses])
        present = np.column_stack([samples[rows] for samples in inputs])
        ahead, undrifted, now = (self._rate(each, usuals[rows]) for each in (coming, coming - drifts[rows], present))
        # In proportion, so that what the conditions do not show, such as a dead target, keeps its weight.
        share = np.divide(scores[rows], now, out=np.zeros(len(rows)), where=now > 0)
        effect = (ahead - undrifted) * share
        matters = np.abs(effect) >= _LEAST_EFFECT
        # The score's own line gives way too: it would fall on after the link is full.
        steered = matters | (score_course.drifts[rows] != 0)
        score_course.forecasts[rows[steered]] = np.minimum(ahead * share, BEST)[steered]
        score_course.trends[rows[matters]] = np.sign(effect[matters])

    def _rate(self, conditions: Array, usuals: Array) -> Array:
        """Only ever compared with one another, so unknown inputs may count as perfect."""
        return self.scorer.score(np.nan_to_num(judged_conditions(conditions, usuals)))


def judged_conditions(conditions: Array, usual_round_trips: Array) -> Array:
    return np.column_stack([judged_round_trips(conditions[:, 0], usual_round_trips), conditions[:, 1:]])
