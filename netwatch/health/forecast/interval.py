"""Holds forecasts against what then happened: that gives their interval and their running error.

The interval is the middle of the latest errors at this very horizon. The share cut off its ends shrinks after every
miss and grows after every hit, which steers the coverage to 90% whatever the errors' distribution.
"""

import math
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.health.forecast.series import Quantity
from netwatch.health.forecast.window import RANKED, admit, new_window

COVERAGE = 0.9
LEAST_ERRORS = 19  # the range of fewer does not hold the next one nine times in ten
_ERRORS_KEPT, _MORE_PER_ROW_AHEAD, _MOST_KEPT = 200, 10, 2000  # errors of overlapping forecasts say much the same
_STEERING = 0.02
_LEAST_CUT, _LARGEST_CUT = -0.05, 0.25  # below zero it is a debt, paid off by keeping the widest interval for longer

_STATE = np.dtype(
    [("rows", "i8"), ("checked", "i8")] + [(name, "f8") for name in ("cut", "error", "no_change_error", "coverage")]
)
_PENDING = np.dtype([(name, "f8") for name in ("sample", "forecast", "low", "high")])


class Accuracy(NamedTuple):
    """Errors are mean absolute ones. All but `checked` are NaN until a forecast has come due."""

    checked: int
    error: float
    no_change_error: float
    coverage: float


class IntervalKeeper:
    def __init__(self, quantity: Quantity, horizon: int, memory: int) -> None:
        self._quantity, self._memory = quantity, memory
        self._state = np.zeros(1, _STATE)
        self._state["cut"] = 1 - COVERAGE
        self._errors = new_window(min(_ERRORS_KEPT + _MORE_PER_ROW_AHEAD * horizon, _MOST_KEPT))
        self._pending = np.full(horizon, np.nan, _PENDING)

    def follow(self, samples: Array, forecasts: Array) -> tuple[Array, Array]:
        """Lows and highs. Until enough forecasts have come due, they span all that the quantity can be."""
        lows, highs = np.empty((2, len(samples)))
        limits = self._quantity.ceiling, self._quantity.resolution, self._memory
        _follow(self._state, self._errors, self._pending, *limits, samples, forecasts, lows, highs)
        return lows, highs

    @property
    def accuracy(self) -> Accuracy:
        state = self._state[0]
        means = (float(state[name]) if state["checked"] else math.nan for name in Accuracy._fields[1:])
        return Accuracy(int(state["checked"]), *means)


@kernel
def _follow(
    states: Array,
    errors: Array,
    pending: Array,
    ceiling: float,
    resolution: float,
    memory: int,
    samples: Array,
    forecasts: Array,
    lows: Array,
    highs: Array,
) -> None:
    state, horizon = states[0], len(pending)
    for row in range(len(samples)):
        sample, forecast, due = samples[row], forecasts[row], pending[state.rows % horizon]
        state.rows += 1
        if not math.isnan(sample - due.forecast):
            admit(errors, state.checked, sample - due.forecast)
            is_covered = due.low - resolution <= sample <= due.high + resolution
            _count(state, due, sample, is_covered, memory)
            steered = state.cut + _STEERING / math.sqrt(horizon) * (is_covered - COVERAGE)
            state.cut = min(max(steered, _LEAST_CUT), _LARGEST_CUT)
        held = min(state.checked, errors.shape[1])
        if math.isnan(forecast):
            low = high = math.nan
        elif held < LEAST_ERRORS:
            low, high = 0.0, ceiling
        else:
            # What has just been measured may well go on, so it is always inside.
            outside = max(int((held + 1) * state.cut / 2) - 1, 0)
            low = max(min(forecast + errors[RANKED, outside], min(forecast, sample)), 0.0)
            high = min(max(forecast + errors[RANKED, held - 1 - outside], max(forecast, sample)), ceiling)
        due.sample, due.forecast, due.low, due.high = sample, forecast, low, high
        lows[row], highs[row] = low, high


@inner
def _count(state: Record, due: Record, outcome: float, is_covered: bool, memory: int) -> None:
    state.checked += 1
    gain = 1 / min(state.checked, memory)
    state.error += gain * (abs(outcome - due.forecast) - state.error)
    state.no_change_error += gain * (abs(outcome - due.sample) - state.no_change_error)
    state.coverage += gain * (is_covered - state.coverage)
