"""How well a classifier's answers match the labels. What the rows cannot measure is None."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from netwatch.columns import Categorical
from netwatch.compiling import Array
from netwatch.learning.task import NORMAL

# The KDD Cup 99 contest's cost of each answer; rows are the actual classes.
KDD_CLASSES = (NORMAL, "probe", "dos", "u2r", "r2l")
KDD_COSTS = np.array([[0, 1, 2, 2, 2], [1, 0, 2, 2, 2], [2, 1, 0, 2, 2], [3, 2, 2, 0, 2], [4, 2, 2, 2, 0]])


@dataclass(frozen=True, eq=False)
class Confusion:
    classes: tuple[str, ...]
    counts: Array  # (actual, predicted)

    @classmethod
    def of(cls, actual: Categorical, predicted: Categorical) -> Self:
        """Classes are matched by name. The normal one comes first."""
        classes = tuple(sorted({*actual.names, *predicted.names}, key=lambda name: (name != NORMAL, name)))
        rows, columns = (np.array([*map(classes.index, each.names)])[each.codes] for each in (actual, predicted))
        size = len(classes)
        return cls(classes, np.bincount(rows * size + columns, minlength=size * size).reshape(size, size))

    @property
    def accuracy(self) -> float | None:
        return _share(self.counts.trace(), self.counts.sum())

    @property
    def recall(self) -> dict[str, float | None]:
        return dict(
            zip(self.classes, map(_share, self.counts.diagonal(), self.counts.sum(axis=1), strict=True), strict=True)
        )

    @property
    def precision(self) -> dict[str, float | None]:
        return dict(
            zip(self.classes, map(_share, self.counts.diagonal(), self.counts.sum(axis=0), strict=True), strict=True)
        )

    @property
    def binary_accuracy(self) -> float | None:
        """Attack or normal: naming the wrong attack is no error."""
        return _share(self.counts[0, 0] + self.counts[1:, 1:].sum(), self.counts.sum()) if self._has_normal else None

    @property
    def false_positive_rate(self) -> float | None:
        return _share(self.counts[0, 1:].sum(), self.counts[0].sum()) if self._has_normal else None

    @property
    def detection_rate(self) -> float | None:
        return _share(self.counts[1:, 1:].sum(), self.counts[1:].sum()) if self._has_normal else None

    @property
    def kdd_cost(self) -> float | None:
        """The mean over the rows, if every class is one of KDD's."""
        if not set(self.classes) <= set(KDD_CLASSES):
            return None
        places = [KDD_CLASSES.index(name) for name in self.classes]
        return _share((self.counts * KDD_COSTS[np.ix_(places, places)]).sum(), self.counts.sum())

    @property
    def _has_normal(self) -> bool:
        return self.classes[0] == NORMAL


class Roc(NamedTuple):
    """A point for each threshold on a score, from alarming on nothing to alarming on everything."""

    false_positive_rates: Array
    detection_rates: Array

    @classmethod
    def of(cls, is_attack: Array, scores: Array) -> Self | None:
        if is_attack.all() or not is_attack.any() or np.isnan(scores).any():
            return None
        levels, ranks = np.unique(-scores, return_inverse=True)
        alarms = (np.bincount(ranks[rows], minlength=len(levels)).cumsum() for rows in (~is_attack, is_attack))
        return cls(*(np.append(0, counts / counts[-1]) for counts in alarms))

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.detection_rates, self.false_positive_rates))

    def detection_rate_at(self, false_positive_rate: float) -> float:
        """The best that a threshold reaches without more false positives than that."""
        return float(self.detection_rates[np.searchsorted(self.false_positive_rates, false_positive_rate, "right") - 1])

    def thinned(self, points: int) -> Roc:
        """At most so many of its points, spread along the curve, with both ends."""
        travelled = self.false_positive_rates + self.detection_rates
        kept = np.unique(np.searchsorted(travelled, np.linspace(0, 2, points)))
        return Roc(self.false_positive_rates[kept], self.detection_rates[kept])


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None
