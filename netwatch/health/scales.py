"""The scales of health: the factors as the fuzzy network sees them, and the levels of a score."""

import numpy as np

from netwatch.compiling import Array

FACTORS = ("delay", "loss", "congestion")  # the columns of conditions
SETS = ("low", "medium", "high")  # of each factor
RULE_CONDITIONS = np.array(list(np.ndindex(*[len(SETS)] * len(FACTORS))))  # a model has a rule for each
BEST, GOOD, FAIR, POOR = 100, 80, 70, 40

# The network sees each input from 0 to its limit as 0 to 1: in proportion below the knee, logarithmically above.
# A negative knee bends the other way, and spreads out the nearly full link, where utilisation starts to matter.
_LIMITS = np.array([5.0, 1.0, 1.0])
_KNEES = np.array([0.1, 0.01, -1.2])


def level_of(score: float | None) -> str:
    if score is None:
        return "unknown"
    return "good" if score >= GOOD else "fair" if score >= FAIR else "poor" if score >= POOR else "bad"


def to_network_inputs(conditions: Array) -> Array:
    """An unknown input costs nothing, and one past its limit counts as the limit: the network never extrapolates."""
    return np.log1p(np.minimum(np.fmax(conditions, 0), _LIMITS) / _KNEES) / np.log1p(_LIMITS / _KNEES)


def from_network_inputs(inputs: Array) -> Array:
    return np.expm1(inputs * np.log1p(_LIMITS / _KNEES)) * _KNEES
