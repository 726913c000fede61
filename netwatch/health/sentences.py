"""The fuzzy network's rules in words."""

import itertools

import numpy as np

from netwatch.compiling import Array
from netwatch.health.scales import BEST, FACTORS, SETS, from_network_inputs, level_of, to_network_inputs
from netwatch.learning.fuzzy import FuzzyNetwork, GaussianSets
from netwatch.wording import duration, percent

LEAST_SHARE = 0.05  # every Gaussian rule fires a little everywhere, which explains nothing
_MEASURES = (("a round trip", duration), ("a ratio", percent), ("a utilisation", percent))
_STEPS = 2001


def strongest_rules(network: FuzzyNetwork, conditions: Array, count: int) -> list[str]:
    """Rules that differ only in an unknown factor count as one, which leaves that factor out."""
    known = np.flatnonzero(~np.isnan(conditions))
    shares = network.rule_shares(to_network_inputs(conditions[None]))[:, 0]
    premises, groups = np.unique(network.conditions[:, known], axis=0, return_inverse=True)
    totals, concluded = (np.bincount(groups.ravel(), each) for each in (shares, shares * network.weights))
    return [
        f"{_rule(dict(zip(known, premises[group], strict=True)), concluded[group] / totals[group])} "
        f"({percent(totals[group])} of the verdict)"
        for group in np.argsort(-totals, kind="stable")[:count]
        if totals[group] >= LEAST_SHARE
    ]


def all_rules(network: FuzzyNetwork) -> list[str]:
    return [
        f"{_rule(dict(enumerate(condition)), weight)} ({round(BEST * weight)} points)"
        for condition, weight in zip(network.conditions, network.weights, strict=True)
    ]


def set_meanings(sets: GaussianSets) -> list[str]:
    """For each factor, the range in which each set fits better than the others."""
    inputs = np.linspace(np.zeros(len(FACTORS)), 1, _STEPS)
    best_sets = np.abs(sets.distances(inputs)).argmin(axis=1)
    meanings = []
    for column, values in enumerate(from_network_inputs(inputs).T):
        (measure, written), best = _MEASURES[column], best_sets[column]
        starts = np.flatnonzero(np.diff(best, prepend=-1))
        for start, end in itertools.zip_longest(starts, starts[1:]):
            limits = [f"from {written(values[start])}"] * bool(start or not end)
            limits += [f"up to {written(values[end])}"] if end else []
            meanings.append(f"{FACTORS[column]} is {SETS[best[start]]} at {measure} {' '.join(limits)}")
        unused = [name for number, name in enumerate(SETS) if number not in best]
        meanings += [f"{FACTORS[column]} is only ever partly {name}" for name in unused]
    return meanings


def _rule(premise: dict[int, int], weight: float) -> str:
    clauses = " and ".join(f"{FACTORS[factor]} is {SETS[asked]}" for factor, asked in premise.items())
    return f"if {clauses}, health is {level_of(round(BEST * weight))}"
