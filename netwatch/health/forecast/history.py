"""Scores and forecasts a whole history of one path."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.health.forecast.interval import Accuracy
from netwatch.health.forecast.outlook import Forecasts, Outlook, judged_conditions
from netwatch.health.scorer import Scorer
from netwatch.health.usual import UsualRoundTrips


class Assessment(NamedTuple):
    scores: Array
    costs: Array
    forecasts: Forecasts
    accuracy: dict[str, Accuracy]  # over the whole history


def assess(scorer: Scorer, clocks: Array, conditions: Array, horizon: int) -> Assessment:
    usuals = UsualRoundTrips(1).follow(np.zeros(len(clocks)), clocks, conditions[:, 0])
    judged = judged_conditions(conditions, usuals)
    scores = scorer.score(judged)
    outlook = Outlook(scorer, horizon, memory=len(clocks))
    forecasts = outlook.follow(conditions, usuals, scores)
    return Assessment(scores, scorer.costs(judged), forecasts, outlook.accuracy)
