"""Turns round trip, loss and utilisation into a score from 0 to 100.

Conditions are rows of round trip in seconds, loss ratio and utilisation ratio, with NaN for what is unknown.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.health import sentences
from netwatch.health.scales import BEST, FACTORS, GOOD, RULE_CONDITIONS, SETS, to_network_inputs
from netwatch.learning.fuzzy import FuzzyNetwork
from netwatch.learning.model_file import read_model

MODEL_KIND = "health"
SHIPPED_MODEL = Path(__file__).parent.parent / "models" / "health.npz"

_ROWS_PER_PASS = 2048  # so that the rules' shares stay in the processor's cache
_LARGEST_PARAMETER = 1e6  # and its inverse the narrowest set: within these nothing overflows


@dataclass(frozen=True)
class Scorer:
    network: FuzzyNetwork

    @classmethod
    def load(cls, path: Path = SHIPPED_MODEL) -> Scorer:
        header, arrays = read_model(path, MODEL_KIND)
        if header.get("features") != list(FACTORS):
            raise InputError(f"{path}: the model's inputs are not {', '.join(FACTORS)}")
        if fault := _fault_in(arrays):
            raise InputError(f"{path}: damaged health model: {fault}")
        return cls(FuzzyNetwork.from_arrays(arrays))

    def score(self, conditions: Array) -> Array:
        """A score for each row, or NaN: a link with room to spare is no evidence that anything gets through."""
        scores = self.rate(conditions)
        scores[np.isnan(conditions[:, 0]) & np.isnan(conditions[:, 1]) & _proves_nothing(conditions, scores)] = np.nan
        return scores

    def costs(self, conditions: Array) -> Array:
        """The points that each row would gain if one factor were perfect, as (rows, factors)."""
        repaired = [self.rate(np.where(factor, 0, conditions)) for factor in np.eye(len(FACTORS), dtype=bool)]
        return np.column_stack(repaired) - self.rate(conditions)[:, None]

    def strongest_rules(self, conditions_row: Array, count: int = 3) -> list[str]:
        """Up to `count` sentences, the strongest first. None where there is no score."""
        row = np.asarray(conditions_row, float)
        if np.isnan(self.score(row[None])[0]):
            return []
        if _is_dead(row[None])[0]:
            return ["if everything is lost, health is bad (100% of the verdict)"][:count]
        return sentences.strongest_rules(self.network, row, count)

    def sentences(self) -> list[str]:
        """What each set means in real units, then every rule."""
        return sentences.set_meanings(self.network.sets) + sentences.all_rules(self.network)

    def rate(self, conditions: Array) -> Array:
        """As `score`, but never NaN: what is unknown costs nothing."""
        scores = np.empty(len(conditions))
        for start in range(0, len(conditions), _ROWS_PER_PASS):
            rows = conditions[start : start + _ROWS_PER_PASS]
            rated = np.minimum(BEST * self.network.predict(to_network_inputs(rows)), BEST).round(1)
            scores[start : start + _ROWS_PER_PASS] = np.where(_is_dead(rows), 0, rated)
        return scores


def _is_dead(conditions: Array) -> Array:
    return conditions[:, 1] >= 1


def _proves_nothing(conditions: Array, scores: Array) -> Array:
    return np.isnan(conditions[:, 2]) | (scores >= GOOD)


def _fault_in(arrays: dict[str, Array]) -> str | None:
    conditions = arrays.get("conditions", np.empty(0))
    if conditions.dtype.kind != "i" or not np.array_equal(conditions, RULE_CONDITIONS):
        return "it does not have one rule for each condition"
    of_sets = (len(FACTORS), len(SETS))
    for name, shape in ("centres", of_sets), ("widths", of_sets), ("weights", (len(conditions),)):
        if name not in arrays or arrays[name].shape != shape or arrays[name].dtype != np.float64:
            return f"its {name} are missing, or of the wrong shape or type"
        if not (np.abs(arrays[name]) <= _LARGEST_PARAMETER).all():
            return f"its {name} are out of range"
    return "a set has no width" if np.abs(arrays["widths"]).min() < 1 / _LARGEST_PARAMETER else None
