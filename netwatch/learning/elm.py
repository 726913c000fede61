"""ELM-GA: a genetic search chooses the hidden layer, and least squares gives the output layer.

A chromosome has a row for each possible unit: weights, bias, whether the unit is on, and an activation.
Crossover moves whole rows, because a unit's weights are of use only together.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.learning.classifier import Classifier, calibrate, hidden_outputs, output_sums
from netwatch.learning.genetic import Search, tournament, uniform_crossover
from netwatch.learning.inference import ACTIVATIONS, Network
from netwatch.learning.reweighting import reweight
from netwatch.learning.task import Rows, Task

_ON, _ACTIVATION = -2, -1  # only the first row's activation gene is expressed
_SEARCH_ROWS = 12_000  # of the training rows and of the validation rows; the winner is fitted to all training rows
_CHUNK_ROWS = 2048
_RIDGE = 1e-6  # for each unit of row weight
_MAX_INPUTS_PER_UNIT = 12
_UNIT_MUTATION_RATE = 0.03
_ACTIVATION_MUTATION_RATE = 0.05


@dataclass(kw_only=True, eq=False)
class GeneticElm(Classifier):
    max_hidden: int = 96
    population: int = 24
    generations: int = 100
    false_alarm_penalty: float = 1
    unit_penalty: float = 2e-5
    reweighted: bool = False  # whether the winner's output layer is then fitted to the log loss

    def _train(self, rng: Generator, task: Task) -> Network:
        if self.max_hidden < 1:
            raise InputError("a network needs at least one hidden unit")
        if self.population < 1 or self.generations < 0:
            raise InputError("population must be positive, and generations not negative")
        sample = Task(task.training.sample(rng, _SEARCH_ROWS), task.validation.sample(rng, _SEARCH_ROWS), task.classes)
        draw = partial(draw_units, rng, sample.training.inputs)
        population = np.zeros((self.population, self.max_hidden, task.training.inputs.shape[1] + 3), np.float32)
        for index, chromosome in enumerate(population):
            chromosome[:, :_ON] = draw(self.max_hidden)
            chromosome[:, _ON] = rng.random(self.max_hidden) < rng.uniform(0.5, 1)
            chromosome[:, _ACTIVATION] = index % len(ACTIVATIONS)

        def costs(chromosomes: Array) -> Array:
            return np.array([self.cost(_express(chromosome, sample), sample) for chromosome in chromosomes])

        search = Search(tournament, uniform_crossover, partial(_mutate, inputs=sample.training.inputs), elite=4)
        results = search.run(rng, population, costs, self.generations)
        winner = _express(self._search("ELM search", self.generations, results), task)
        return reweight(calibrate(winner, task.validation), task.training) if self.reweighted else winner

    def cost(self, network: Network, task: Task) -> float:
        """Errors, false alarms and size. The squared error tells apart networks that make the same mistakes."""
        rows = task.validation
        outputs = output_sums(network, rows.inputs)
        return (
            rows.error_rate(outputs)
            + rows.squared_error(np.clip(outputs, 0, 1))
            + self.false_alarm_penalty * (rows.false_alarm_rate(outputs.argmax(axis=1), task.normal) or 0)
            + self.unit_penalty * len(network.hidden)
        )


def fit_output(hidden: Array, activation: int, rows: Rows, classes: int) -> Network:
    """Weighted ridge regression from the hidden outputs to one-hot targets."""
    terms = len(hidden) + 1
    products = np.zeros((terms + classes, terms + classes))
    for start in range(0, len(rows.labels), _CHUNK_ROWS):
        inputs, labels, weights = (values[start : start + _CHUNK_ROWS] for values in rows)
        block = np.empty((len(labels), terms + classes))  # float64: the normal equations square the condition number
        block[:, : terms - 1] = hidden_outputs(inputs, hidden, activation)
        block[:, terms - 1] = 1
        block[:, terms:] = np.eye(classes)[labels]
        block *= np.sqrt(weights, dtype=np.float64)[:, None]
        products += block.T @ block
    ridge = _RIDGE * rows.weights.sum() * np.eye(terms)
    output = np.linalg.solve(products[:terms, :terms] + ridge, products[:terms, terms:])
    return Network(hidden, np.ascontiguousarray(output.T, np.float32), activation)


def _express(chromosome: Array, task: Task) -> Network:
    on = chromosome[:, _ON] > 0
    on[0] |= not on.any()
    return fit_output(chromosome[on, :_ON], int(chromosome[0, _ACTIVATION]), task.training, len(task.classes))


def draw_units(rng: Generator, inputs: Array, count: int) -> Array:
    """Each unit looks at a few inputs, and its bias puts a training row where the activation bends."""
    shape = (count, inputs.shape[1])
    used = np.arange(shape[1]) <= rng.integers(min(shape[1], _MAX_INPUTS_PER_UNIT), size=(count, 1))
    weights = rng.normal(size=shape) * rng.permuted(used, axis=1)
    anchors = inputs[rng.integers(len(inputs), size=count)]
    return np.column_stack([weights, rng.normal(size=count) - (weights * anchors).sum(axis=1)])


def _mutate(rng: Generator, population: Array, inputs: Array) -> Array:
    redrawn, nudged, switched = rng.random((3, *population.shape[:2])) < _UNIT_MUTATION_RATE
    population[redrawn, :_ON] = draw_units(rng, inputs, redrawn.sum())
    population[nudged, :_ON] *= rng.normal(1, 0.3, population[nudged, :_ON].shape)
    population[switched, _ON] = rng.random(switched.sum()) < 0.75
    changed = rng.random(len(population)) < _ACTIVATION_MUTATION_RATE
    population[changed, 0, _ACTIVATION] = rng.integers(len(ACTIVATIONS), size=changed.sum())
    return population
