"""Forecasts one series.

Five simple guesses are made at every row. In each situation (calm, just jumped, just shifted and so on) the forecast
is the guess that has lately done best in that situation, at this horizon. Only a sure trend is always followed.
"""

import math
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.health.forecast.level import FELL, LEVEL, MEDIAN_ROWS, PLUNGED, SITUATIONS, follow_level
from netwatch.health.forecast.trend import LINE, follow_trend, new_block_means
from netwatch.health.forecast.window import RANKED, admit, new_window

GUESSES = _LEVEL, _LAST, _DESPIKED, _MEDIAN, _LINE = range(5)
LONGEST_GAP = 30  # after more unknown rows than this, the past says nothing of the level or the trend
_GUESS_COUNT = len(GUESSES)
_FORGETTING = 0.01
_HEAD_START = 1.0  # in wholly wrong guesses
_GRAVE = 10.0  # guesses that are this many spreads apart count in full
_PLUNGE = 20  # least changes: a fall of this size is not judged by what followed small ones
_NOT_MADE, _TRENDING = -1, len(SITUATIONS)  # two more situations
# Queues make delay spike upwards only, so a fall is a new route; and a fallen score is not to be waved off.
_FAVOURITES = {FELL: _LAST, PLUNGED: _LAST, _TRENDING: _LINE}

_STATE = np.dtype([(name, "i8") for name in ("rows", "unknown_rows", "trend_rows")])
_PENDING = np.dtype([("situation", "i8"), ("guesses", "f8", len(GUESSES))])


class Quantity(NamedTuple):
    ceiling: float  # the floor is 0
    resolution: float  # smaller differences are rounding
    least_change: float  # that counts as a trend


class Course(NamedTuple):
    forecasts: Array
    drifts: Array  # how much of each forecast is a trend's doing
    trends: Array  # 1 rising, -1 falling, 0 steady or unknown


class SeriesForecaster:
    def __init__(self, quantity: Quantity, horizon: int) -> None:
        self._quantity = quantity
        regrets = np.full((_TRENDING + 1, len(GUESSES)), _HEAD_START)
        for situation, row in enumerate(regrets):
            row[_FAVOURITES.get(situation, _LEVEL)] = 0
        pending = np.zeros(horizon, _PENDING)
        pending["situation"] = _NOT_MADE
        state, level, line = (np.zeros(1, kind) for kind in (_STATE, LEVEL, LINE))
        self._memory = (state, level, line, new_block_means(), new_window(MEDIAN_ROWS), regrets, pending)

    def follow(self, samples: Array) -> Course:
        """Samples are contiguous floats from 0 to the ceiling, or NaN, for which the forecast is NaN too."""
        course = Course(np.full(len(samples), np.nan), np.zeros(len(samples)), np.zeros(len(samples), np.int8))
        _follow(*self._memory, *self._quantity, samples, *course)
        return course


@kernel
def _follow(
    states: Array,
    levels: Array,
    lines: Array,
    means: Array,
    window: Array,
    regrets: Array,
    pending: Array,
    ceiling: float,
    resolution: float,
    least_change: float,
    samples: Array,
    forecasts: Array,
    drifts: Array,
    trends: Array,
) -> None:
    state, level, line, horizon = states[0], levels[0], lines[0], len(pending)
    for row in range(len(samples)):
        sample, due = samples[row], pending[state.rows % horizon]
        state.rows += 1
        state.unknown_rows = state.unknown_rows + 1 if math.isnan(sample) else 0
        if state.unknown_rows > LONGEST_GAP:
            level.samples = state.trend_rows = 0
        if state.unknown_rows:
            due.situation = _NOT_MADE
        else:
            _judge_guesses(regrets, due, sample, level.spread)
            due.guesses[_MEDIAN] = window[RANKED, admit(window, level.samples, sample) // 2]
            due.situation = follow_level(level, sample, resolution, _PLUNGE * least_change)
            due.guesses[_LEVEL], due.guesses[_LAST], due.guesses[_DESPIKED] = level.value, sample, level.despiked
            due.guesses[_LINE] = level.value
        if level.samples:  # in a short gap too, so that slopes stay true
            follow_trend(line, means, state.trend_rows, level, least_change)
            state.trend_rows += 1
        if state.unknown_rows:
            continue
        if line.direction:
            due.situation, trends[row] = _TRENDING, line.direction
            due.guesses[_LINE] = min(max(line.now + line.slope * min(horizon, line.reach), 0.0), ceiling)
        guess = _LINE if line.direction and line.is_sure else _best_guess(regrets, due.situation)
        forecasts[row] = due.guesses[guess]
        if line.direction and guess == _LINE:
            drifts[row] = forecasts[row] - min(max(line.now, 0.0), ceiling)


@inner
def _judge_guesses(regrets: Array, due: Record, outcome: float, spread: float) -> None:
    """A regret is at most 1, so that one wild sample cannot settle the matter for good."""
    least, lowest, highest = math.inf, math.inf, -math.inf
    for guess in range(_GUESS_COUNT):
        value = due.guesses[guess]
        least, lowest, highest = min(least, abs(value - outcome)), min(lowest, value), max(highest, value)
    if due.situation == _NOT_MADE or lowest == highest:
        return
    for guess in range(_GUESS_COUNT):
        regret = (abs(due.guesses[guess] - outcome) - least) / max(highest - lowest, _GRAVE * spread)
        regrets[due.situation, guess] += regret - _FORGETTING * regrets[due.situation, guess]


@inner
def _best_guess(regrets: Array, situation: int) -> int:
    best = 0
    for guess in range(1, _GUESS_COUNT):
        if regrets[situation, guess] < regrets[situation, best]:
            best = guess
    return best
