"""Two online logistic regressions that sum up a request's views.

One has a weight for each value in each view. The other learns how far to trust the signs that each view gives.
"""

import math

import numpy as np

from netwatch.compiling import Array, Record, inner

# A view's signs: how its value fared against the average, whether and how often it was seen, a recent change,
# and its weight in the other regression, which holds only what the other views did not explain.
EVIDENCE, FAMILIARITY, FREQUENCY, TURN, OWN_WEIGHT, SIGNS = range(6)
_TRUST = np.dtype([("weight", "f8"), ("surprise", "f8"), ("usual", "f8")])

_VALUE_RATE, _VALUE_DECAY, _VALUE_FLOOR = 0.56, 0.98, 0.15
_TRUST_RATES, _TRUST_DECAY, _TRUST_FLOOR = (0.1, 0.5, 0.03, 1.0, 0.25), 0.9998, 1.0  # a rate for each sign
_SHARED_RATE = 0.1
_BOOST = 0.2  # a trusted sign learns faster, so that the one view that matters stands out from hundreds
_USUAL_ROWS = 300


def new_trust(views: int) -> Array:
    """By view and sign. The last row is shared by all views, since it learns faster than each of them can."""
    trust = np.zeros((views + 1, SIGNS), _TRUST)
    trust["weight"][-1, EVIDENCE] = 1 / math.sqrt(views)
    return trust


@inner
def _adjust(term: Record, gradient: float, rate: float, decay: float, floor: float) -> None:
    """AdaGrad that forgets, so that no weight sets hard."""
    term.surprise = decay * term.surprise + gradient * gradient
    term.weight += rate * gradient / math.sqrt(floor + term.surprise)


@inner
def adjust_value(entry: Record, error: float, views: int) -> None:
    _adjust(entry, error, _VALUE_RATE / math.sqrt(views), _VALUE_DECAY, _VALUE_FLOOR)


@inner
def deviation(trust: Array, signs: Array, view: int, sign: int) -> float:
    """A column that is constant, or new in every row, is always as usual and so says nothing."""
    return signs[view, sign] - trust[view, sign].usual


@inner
def voice(trust: Array, signs: Array, view: int, sign: int) -> float:
    """What one sign adds to the log odds."""
    return (trust[view, sign].weight + trust[-1, sign].weight) * deviation(trust, signs, view, sign)


@inner
def adjust_trust(trust: Array, signs: Array, error: float, learned: int) -> None:
    for sign in range(SIGNS):
        total, rate = 0.0, _TRUST_RATES[sign] / math.sqrt(len(signs))
        for view in range(len(signs)):
            term = trust[view, sign]
            unusual = deviation(trust, signs, view, sign)
            boost = _BOOST * abs(term.weight) if sign in (EVIDENCE, TURN) else 0.0
            _adjust(term, error * unusual, rate + boost, _TRUST_DECAY, _TRUST_FLOOR)
            term.usual += unusual / min(learned + 1, _USUAL_ROWS)
            total += unusual
        _adjust(trust[-1, sign], error * total, _SHARED_RATE / len(signs), _TRUST_DECAY, _TRUST_FLOOR)
