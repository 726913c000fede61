"""What people think of conditions: a score, or a word that stands for a range of scores."""

import numpy as np

from netwatch.compiling import Array
from netwatch.health.scales import BEST, FACTORS, FAIR, GOOD, POOR

OPINION = np.dtype([("conditions", "f8", len(FACTORS)), ("lowest", "f8"), ("highest", "f8"), ("weight", "f8")])
WORDS = {
    "down": (0, 5),
    "bad": (0, POOR),
    "poor": (POOR, FAIR),
    "fair": (FAIR, GOOD),
    "good": (GOOD, BEST),
    "perfect": (95, BEST),
}


def opinions_of(conditions: Array, lowest: Array, highest: Array) -> Array:
    opinions = np.ones(len(conditions), OPINION)
    opinions["conditions"], opinions["lowest"], opinions["highest"] = conditions, lowest, highest
    return opinions


def misses(opinions: Array, scores: Array) -> Array:
    """By how many points each score lies outside its opinion's range."""
    return np.abs(scores - np.clip(scores, opinions["lowest"], opinions["highest"]))
