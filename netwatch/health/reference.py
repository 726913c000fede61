"""The function that the shipped model learns, and that a retrained one falls back on. See docs/health-model.md."""

import numpy as np

from netwatch.compiling import Array
from netwatch.health.scales import BEST

HALVING_ROUND_TRIP_SECONDS = 0.8  # twice the one-way limit of Y.1541's class 1
LOSS_ROBUSTNESS = 0.1  # G.107's Bpl, as a ratio
FULL_LINK_COST = 0.6
CONGESTION_STEEPNESS = 8


def reference_score(conditions: Array) -> Array:
    return BEST * reference_terms(conditions).prod(axis=1)


def reference_terms(conditions: Array) -> Array:
    """The share of the score that each factor leaves, as (rows, factors)."""
    round_trip, loss, utilization = conditions.T
    delay_term = 1 / (1 + (round_trip / HALVING_ROUND_TRIP_SECONDS) ** 2)
    loss_term = (1 - loss) * LOSS_ROBUSTNESS / (LOSS_ROBUSTNESS + loss)
    congestion_term = 1 - FULL_LINK_COST * utilization**CONGESTION_STEEPNESS
    return np.column_stack([delay_term, loss_term, congestion_term])
