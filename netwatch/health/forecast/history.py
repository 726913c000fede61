"""Scores and forecasts a whole history of one path."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.health.forecast.interval import Accuracy
from netwatch.health.forecast.outlook import Forecast, Forecasts, Outlook, judged_conditions
from netwatch.health.scorer import Scorer
from netwatch.health.usual import UsualRoundTrips
from netwatch.overlap import in_background

_ROWS_PER_PASS = 1 << 15  # bounds the memory of what is only needed on the way


class Assessment(NamedTuple):
    scores: Array
    costs: Array
    forecasts: Forecasts
    accuracy: dict[str, Accuracy]  # over the whole history


def assess(scorer: Scorer, clocks: Array, conditions: Array, horizon: int) -> Assessment:
    count = len(clocks)
    usuals = UsualRoundTrips(1).follow(np.zeros(count), clocks, conditions[:, 0])
    outlook = Outlook(scorer, horizon, memory=count)
    scores, costs = np.empty(count), np.empty(conditions.shape)
    forecasts = Forecasts(*(_blank(count) for _ in Forecasts._fields))

    def score_from(start: int) -> slice:
        rows = slice(start, start + _ROWS_PER_PASS)
        judged = judged_conditions(conditions[rows], usuals[rows])
        scores[rows], costs[rows] = scorer.score(judged), scorer.costs(judged)
        return rows

    for rows in in_background(map(score_from, range(0, count, _ROWS_PER_PASS))):
        ahead = outlook.follow(conditions[rows], usuals[rows], scores[rows])
        for whole, part in zip(chain(*forecasts), chain(*ahead), strict=True):
            whole[rows] = part
    return Assessment(scores, costs, forecasts, outlook.accuracy)


def _blank(count: int) -> Forecast:
    return Forecast(np.empty(count), np.empty(count), np.empty(count), np.empty(count, np.int8))
