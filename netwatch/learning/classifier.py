"""What the two classifiers share: `fit` and `predict`, layers over many training rows, and calibration."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped, unused-ignore]

from netwatch.columns import Categorical
from netwatch.compiling import Array, kernel
from netwatch.errors import InputError
from netwatch.learning.ensemble import Progress
from netwatch.learning.genetic import Best
from netwatch.learning.inference import Network, activate
from netwatch.learning.task import Rows, Task
from netwatch.learning.tiles import from_tiles, to_tiles

_SHARPNESSES = np.geomspace(1 / 16, 64, 81, dtype=np.float32)


@dataclass(kw_only=True, eq=False)
class Classifier(ABC):
    """Takes a matrix of finite, roughly standardised inputs. False alarms are counted on the label "normal"."""

    seed: int = 0
    progress: Progress | None = None
    classes_: Array = field(init=False, repr=False)
    network_: Network = field(init=False, repr=False)
    history_: list[float] = field(init=False, repr=False)  # the least cost in each generation

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Array | None = None) -> Self:
        classes, codes = np.unique(np.asarray(y), return_inverse=True)
        names = tuple(map(str, classes))
        task = Task.split(_finite_matrix(X), Categorical(codes, names), sample_weight, None, self.seed)
        self.classes_, self.network_ = classes[np.isin(names, task.classes)], self.learn(task)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        inputs = _finite_matrix(X)
        if inputs.shape[1] != self.network_.inputs:
            raise InputError(f"the classifier takes {self.network_.inputs} inputs, not {inputs.shape[1]}")
        return network_probabilities(self.network_, inputs)

    def predict(self, X: ArrayLike) -> Array:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: Array | None = None) -> float:
        return float(np.average(self.predict(X) == np.asarray(y), weights=sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if each.init}

    def set_params(self, **settings: Any) -> Self:
        if unknown := sorted(settings.keys() - self.get_params().keys()):
            raise ValueError(f"{type(self).__name__} has no setting named {', '.join(unknown)}")
        vars(self).update(settings)
        return self

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so netwatch does not depend on it."""
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def learn(self, task: Task) -> Network:
        with threadpool_limits(1):  # BLAS orders its sums by the number of threads, and a seed must repeat exactly
            return calibrate(self._train(np.random.default_rng(self.seed), task), task.validation)

    @abstractmethod
    def _train(self, rng: Generator, task: Task) -> Network: ...

    def _search(self, stage: str, generations: int, results: Iterator[Best]) -> Array:
        """Run a search to its end, and return the winner."""
        self.history_ = []
        for best in self._follow(stage, generations, results):
            self.history_.append(best.cost)
        return best.chromosome

    def _follow(self, stage: str, steps: int, results: Iterator[Best]) -> Iterator[Best]:
        """Report step 0 and each one after it."""
        for step, best in enumerate(results):
            if self.progress:
                self.progress(stage, step, steps, best.cost)
            yield best


def network_probabilities(network: Network, inputs: Array) -> Array:
    return from_tiles(network.probabilities(to_tiles(inputs)), len(inputs))


def output_sums(network: Network, inputs: Array) -> Array:
    return weighted_sums(hidden_outputs(inputs, network.hidden, network.activation), network.output)


def weighted_sums(inputs: Array, layer: Array) -> Array:
    """Training multiplies through BLAS, since it needs the hidden outputs as a matrix and no batch independence."""
    sums = inputs @ layer[:, :-1].T
    sums += layer[:, -1]
    return sums


def hidden_outputs(inputs: Array, layer: Array, activation: int) -> Array:
    sums = weighted_sums(inputs, layer)
    _activate(sums.reshape(1, -1), activation)
    return sums


def softmax(scores: Array) -> Array:
    by_class = np.ascontiguousarray(scores.T)  # NumPy is slow to reduce a short last axis
    odds = np.exp(np.maximum(by_class - by_class.max(axis=0), -30))
    return (odds / odds.sum(axis=0)).T


def calibrate(network: Network, rows: Rows) -> Network:
    """Temperature scaling: multiply the output layer by the factor that gives the least log loss on `rows`."""
    scores = output_sums(network, rows.inputs)
    doubt = 1 / (len(scores) + 2)  # Laplace's rule: n right answers in a row do not prove certainty

    def loss(sharpness: np.float32) -> float:
        probabilities = softmax(scores * sharpness)
        return (1 - doubt) * rows.log_loss(probabilities) - doubt * rows.mean(np.log(probabilities).mean(axis=1))

    return replace(network, output=network.output * min(_SHARPNESSES, key=loss))


def _finite_matrix(values: ArrayLike) -> Array:
    matrix = np.asarray(values, np.float32)
    if matrix.ndim != 2 or not matrix.shape[1] or not np.isfinite(matrix).all():
        raise InputError("the inputs must be a matrix of finite numbers")
    return matrix


@kernel
def _activate(sums: Array, activation: int) -> None:
    activate(sums, activation)
