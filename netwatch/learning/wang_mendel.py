"""Wang and Mendel's way to a rule base: each sample proposes a rule, and the best supported ones stay."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.learning.fuzzy import FuzzyNetwork, GaussianSets


class Rule(NamedTuple):
    condition: tuple[int, ...]  # a set for each input
    conclusion: int  # a set of the output
    support: float  # from 0 to 1


def propose_rules(inputs: Array, targets: Array, input_sets: GaussianSets, output_sets: GaussianSets) -> list[Rule]:
    """For each sample, the sets it belongs to most, supported by the product of those memberships."""
    conditions, input_support = _best_sets(input_sets, inputs)
    conclusions, output_support = _best_sets(output_sets, targets[:, None])
    supports = input_support * output_support
    return list(map(Rule, map(tuple, conditions.tolist()), conclusions[:, 0].tolist(), supports.tolist(), strict=True))


def resolve_conflicts(rules: Iterable[Rule]) -> list[Rule]:
    """The best supported rule for each condition. On a tie the later one wins."""
    best = {rule.condition: rule for rule in sorted(rules, key=lambda rule: rule.support)}
    return sorted(best.values())


def build_network(
    inputs: Array, targets: Array, input_set_count: int, output_set_count: int, expert_rules: Iterable[Rule] = ()
) -> FuzzyNetwork:
    """An untuned network, in which expert rules have competed with the samples' rules by their support."""
    input_sets = GaussianSets.spanning(inputs, input_set_count)
    output_sets = GaussianSets.spanning(targets[:, None], output_set_count)
    rules = resolve_conflicts([*propose_rules(inputs, targets, input_sets, output_sets), *expert_rules])
    weights = output_sets.centres[0, [rule.conclusion for rule in rules]]
    return FuzzyNetwork(input_sets, np.array([rule.condition for rule in rules]), weights)


def _best_sets(sets: GaussianSets, values: Array) -> tuple[Array, Array]:
    squares = sets.distances(values) ** 2
    return squares.argmin(axis=1).T, np.exp(-squares.min(axis=1).sum(axis=0))
