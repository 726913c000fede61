"""The learners that are compared. Each scores a row and then learns it. Settings come from Amazon's first third."""

import itertools
from typing import Any

import numpy as np

from benchmarks.access_logs import Log
from netwatch.compiling import Array
from netwatch.detection.access.likeness import Described, Likeness
from netwatch.detection.access.scorer import GUARD, AccessScorer
from netwatch.learning.decision import logistic
from netwatch.learning.online import UNGUARDED, OnlineMlp

NETWORKS: dict[str, dict[str, Any]] = {
    "GA (the default)": {},
    "Golden section": {"rates": "golden"},
    "Fixed rate 0.3": {"rates": "fixed"},
    "Fixed rate 0.003": {"rates": "fixed", "fixed_rate": 0.003},
    "GA, unguarded": {"guard": UNGUARDED},
    "Golden section, unguarded": {"rates": "golden", "guard": UNGUARDED},
    "First guess alone": {"rates": "fixed", "fixed_rate": 0.0},
}


def scorer(log: Log, seed: int) -> Array:
    return AccessScorer(tuple(map(str, range(log.identifiers.shape[1]))), seed).score_and_learn(*log)


def describe(log: Log, seed: int) -> tuple[Described, Array]:
    """The network's inputs, which do not depend on the network, and the weights of its first guess."""
    likeness = Likeness(log.identifiers.shape[1], seed)
    return likeness.describe_and_learn(*log, learned=0), likeness.first_guess


def logistic_regression(log: Log, most_together: int, rate: float) -> Array:
    """AdaGrad, with a bias and a weight for each combination of up to `most_together` values."""
    columns = range(log.identifiers.shape[1])
    groups = [list(group) for size in range(most_together) for group in itertools.combinations(columns, size + 1)]
    terms = np.zeros((len(log.granted), len(groups) + 1), int)
    for at, group in enumerate(groups):
        terms[:, at + 1] = np.unique(log.identifiers[:, group], axis=0, return_inverse=True)[1] + terms.max() + 1
    weights, squares, scores = np.zeros(terms.max() + 1), np.full(terms.max() + 1, 0.1), np.empty(len(terms))
    for row, active in enumerate(terms):
        scores[row] = logistic(weights[active].sum())
        error = log.granted[row] - scores[row]
        squares[active] += error**2
        weights[active] += rate * error / np.sqrt(squares[active])
    return scores


def every_method(log: Log, seed: int) -> dict[str, Array]:
    (inputs, _, ceilings), first_guess = describe(log, seed)
    usual: dict[str, Any] = {"seed": seed, "guard": GUARD, "direct": first_guess}
    networks = {name: OnlineMlp(inputs.shape[1], **(usual | options)) for name, options in NETWORKS.items()}
    return {name: network.learn(inputs, log.granted).clip(0, ceilings) for name, network in networks.items()} | {
        "Logistic regression": logistic_regression(log, 1, rate=0.4),
        "The same with pairs": logistic_regression(log, 2, rate=0.1),
        "Grant everything": np.ones(len(inputs)),
    }
