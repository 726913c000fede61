"""What a classifier learns from: labelled rows, split into training and validation rows, and how it is scored."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from netwatch.columns import Categorical
from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.learning.decision import NORMAL as NORMAL

VALIDATION_SHARE = 0.2


class Rows(NamedTuple):
    inputs: Array  # float32, (rows, inputs)
    labels: Array  # indexes of classes
    weights: Array

    def take(self, which: Array) -> Rows:
        return Rows(self.inputs[which], self.labels[which], self.weights[which])

    def sample(self, rng: Generator, limit: int) -> Rows:
        """At most about `limit` rows. Rare classes are kept whole, and every class keeps its total weight."""
        if len(self.labels) <= limit:
            return self
        members = [rng.permutation(np.flatnonzero(self.labels == label)) for label in np.unique(self.labels)]
        drawn = [_draw(rng, rows, self.weights[rows], limit // len(members) + 1) for rows in members]
        rows, weights = map(np.concatenate, zip(*drawn, strict=True))
        return self.take(rows)._replace(weights=weights.astype(np.float32))

    def condensed(self) -> Rows:
        """Of n equal rows, about the root of n stay and share the weight: a single one would make batches uneven."""
        keys = np.column_stack([self.inputs, self.labels.astype(np.float32)])
        as_bytes = np.ascontiguousarray(keys).view(f"V{keys.shape[1] * keys.itemsize}").ravel()
        _, firsts, groups, counts = np.unique(as_bytes, return_index=True, return_inverse=True, return_counts=True)
        copies = np.sqrt(counts).round().astype(int)
        weights = np.repeat(np.bincount(groups, self.weights) / copies, copies)
        return self.take(np.repeat(firsts, copies))._replace(weights=(weights / weights.mean()).astype(np.float32))

    def mean(self, values: Array) -> float:
        return float(np.average(values, weights=self.weights.astype(np.float64)))

    def error_rate(self, outputs: Array) -> float:
        return self.mean(outputs.argmax(axis=1) != self.labels)

    def squared_error(self, outputs: Array) -> float:
        return self.mean(np.square(outputs - np.eye(outputs.shape[1], dtype=np.float32)[self.labels]).sum(axis=1))

    def log_loss(self, probabilities: Array) -> float:
        return self.mean(-np.log(probabilities[np.arange(len(self.labels)), self.labels]))

    def recall(self, predicted: Array, label: int | None) -> float | None:
        weights = self.weights[self.labels == label].astype(np.float64)
        return float(np.average(predicted[self.labels == label] == label, weights=weights)) if len(weights) else None

    def false_alarm_rate(self, predicted: Array, normal: int | None) -> float | None:
        recall = self.recall(predicted, normal)
        return None if recall is None else 1 - recall


class Task(NamedTuple):
    training: Rows
    validation: Rows
    classes: tuple[str, ...]

    @classmethod
    def split(
        cls,
        inputs: Array,
        labels: Categorical,
        weights: Array | None,
        groups: Array | None,
        seed: int,
        balance: bool = False,
        kinds: Categorical | None = None,
    ) -> Self:
        """Rows of weight zero are left out, and so are classes without rows. `balance` favours what is rare."""
        weights = np.ones(len(inputs)) if weights is None else np.asarray(weights, np.float64)
        groups = np.arange(len(inputs)) if groups is None else np.asarray(groups)
        finer = (kinds or labels).codes
        if not labels.codes.shape == finer.shape == weights.shape == groups.shape == (len(inputs),):
            raise InputError("labels, kinds, weights and groups must each have one value for each row")
        if not ((labels.codes >= 0) & (labels.codes < len(labels.names))).all():
            raise InputError("a row has no label")
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError("weights must be finite and not negative")
        kept = weights > 0
        present, codes = np.unique(labels.codes[kept], return_inverse=True)
        if len(present) < 2:
            raise InputError("training needs rows of at least two classes")
        rows = Rows(inputs[kept], codes, (weights[kept] / weights[kept].mean()).astype(np.float32))
        held = _hold_out(np.random.default_rng(seed), codes, groups[kept])
        if not held.any():
            raise InputError("too few rows or groups to hold any out for validation")
        training = rows.take(~held)
        if balance:  # not the validation rows: a few heavy ones would choose the epoch by chance
            weights = training.weights * _balancing_weights(training.labels, finer[kept][~held])
            training = training._replace(weights=(weights / weights.mean()).astype(np.float32))
        return cls(training, rows.take(held), tuple(labels.names[code] for code in present))

    def condensed(self) -> Self:
        return self._replace(training=self.training.condensed())

    def with_inputs(self, chosen: Array) -> Self:
        training, validation = (rows._replace(inputs=rows.inputs.take(chosen, axis=1)) for rows in self[:2])
        return self._replace(training=training, validation=validation)

    @property
    def normal(self) -> int | None:
        return self.classes.index(NORMAL) if NORMAL in self.classes else None

    def scores(self, probabilities: Array, verdicts: Array | None = None) -> dict[str, Any]:
        """On the validation rows, by their weights. What they cannot measure is None."""
        rows, predicted = self.validation, probabilities.argmax(axis=1) if verdicts is None else verdicts
        return {
            "rows": len(predicted),
            "accuracy": rows.mean(predicted == rows.labels),
            "false_alarm_rate": rows.false_alarm_rate(predicted, self.normal),
            "log_loss": rows.log_loss(probabilities),
            "recall": {name: rows.recall(predicted, label) for label, name in enumerate(self.classes)},
        }


def _balancing_weights(labels: Array, kinds: Array) -> Array:
    """A class weighs as the root of its rows, and its kinds share that weight by the root of theirs."""
    _, pairs, sizes = np.unique(
        kinds.astype(np.int64) * (labels.max() + 1) + labels, return_inverse=True, return_counts=True
    )
    weights = sizes[pairs] ** -0.5
    return weights * (np.sqrt(np.bincount(labels)) / np.bincount(labels, weights))[labels]


def _draw(rng: Generator, rows: Array, weights: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` of the rows, drawn at even steps along their summed weight, and the weight that each stands for."""
    if len(rows) <= count:
        return rows, weights
    ends = weights.cumsum(dtype=np.float64)
    step = ends[-1] / count
    places, hits = np.unique(np.searchsorted(ends[:-1], (np.arange(count) + rng.random()) * step), return_counts=True)
    return rows[places], hits * step


def _hold_out(rng: Generator, labels: Array, groups: Array) -> Array:
    """Which rows validate: whole groups, near VALIDATION_SHARE of each class, and never a class's largest group."""
    groups = np.unique(groups, return_inverse=True)[1]
    classes = labels.max() + 1
    sizes = np.bincount(groups * classes + labels, minlength=(groups.max() + 1) * classes).reshape(-1, classes)
    held, reserved = np.zeros((2, len(sizes)), bool)
    reserved[sizes.argmax(axis=0)] = True
    for size in sizes.T[np.argsort(sizes.sum(axis=0), kind="stable")]:  # rare classes have the least choice
        candidates = rng.permutation(np.flatnonzero((size > 0) & ~held & ~reserved))
        already = size[held].sum()
        closer = already + np.cumsum(size[candidates]) - size[candidates] / 2 < VALIDATION_SHARE * size.sum()
        held[candidates[: max(closer.sum(), int(already == 0))]] = True
    return held[groups]
