"""A four-layer fuzzy network: inputs, Gaussian sets, product rules, and a rectified weighted mean."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from netwatch.compiling import Array


@dataclass(frozen=True)
class GaussianSets:
    """The same number of fuzzy sets for each variable. Both arrays are (variables, sets)."""

    centres: Array
    widths: Array

    @classmethod
    def spanning(cls, values: Array, count: int) -> GaussianSets:
        """Sets spread evenly over each column's range, with neighbours crossing at a membership of one half."""
        centres = np.linspace(values.min(axis=0), values.max(axis=0), count, axis=1)
        spacing = np.ptp(values, axis=0) / (count - 1)
        widths = np.where(spacing > 0, spacing, 1) / (2 * np.sqrt(np.log(2)))
        return cls(centres, np.repeat(widths[:, None], count, axis=1))

    def distances(self, values: Array) -> Array:
        """(variables, sets, rows), in widths. A membership is exp(-distance ** 2). Rows come last for speed."""
        return (np.ascontiguousarray(values.T)[:, None] - self.centres[..., None]) / self.widths[..., None]


@dataclass(frozen=True)
class FuzzyNetwork:
    sets: GaussianSets
    conditions: Array  # (rules, inputs): the set that each rule asks of each input
    weights: Array  # (rules,): what each rule concludes

    def rule_shares(self, inputs: Array) -> Array:
        """How strongly each rule fires, as (rules, rows). A row's shares sum to 1."""
        squares = self.sets.distances(inputs) ** 2
        exponents = _total([each[asked] for each, asked in zip(squares, self.conditions.T, strict=True)])
        # Relative to the strongest rule, or far from every set all the products would underflow to zero.
        strengths = np.exp(exponents.min(axis=0) - exponents)
        return strengths / _total(strengths)

    def conclude(self, shares: Array) -> Array:
        return np.maximum(_total(shares * self.weights[:, None]), 0)

    def predict(self, inputs: Array) -> Array:
        return self.conclude(self.rule_shares(inputs))

    def to_arrays(self) -> dict[str, Array]:
        return vars(self.sets) | {"conditions": self.conditions, "weights": self.weights}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> FuzzyNetwork:
        return cls(GaussianSets(arrays["centres"], arrays["widths"]), arrays["conditions"], arrays["weights"])


def _total(terms: Iterable[Array]) -> Array:
    """Not `sum` or a matrix product, whose rounding depends on the number of rows."""
    return functools.reduce(np.add, terms)
