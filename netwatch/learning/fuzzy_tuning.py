"""Backpropagation for the fuzzy network, with momentum and a learning rate for each parameter."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.learning.fuzzy import FuzzyNetwork, GaussianSets

MOMENTUM = 0.5
FIRST_RATE = 0.01
RATE_BOUNDS = (1e-6, 10.0)  # a rate that doubles unchecked overflows on a plateau
NARROWEST = 0.02  # of the sets of a falling network

Steps = Iterator[tuple[float, FuzzyNetwork]]  # each epoch's error and network


class Samples(NamedTuple):
    """Inputs and targets should be of the order of 1."""

    inputs: Array
    targets: Array
    importance: Array

    @classmethod
    def alike(cls, inputs: Array, targets: Array) -> Samples:
        return cls(inputs, targets, np.ones(len(targets)))


def tune(network: FuzzyNetwork, samples: Samples, epochs: int) -> FuzzyNetwork:
    return best_of(descend(network, samples), epochs)


def tune_falling(network: FuzzyNetwork, samples: Samples, epochs: int) -> FuzzyNetwork:
    """A network whose output never rises with any input. It needs every possible rule, in order."""
    return best_of(descend(made_falling(network), samples, falling=True), epochs)


def best_of(steps: Steps, epochs: int) -> FuzzyNetwork:
    return min(itertools.islice(steps, epochs), key=lambda step: step[0])[1]


def descend(network: FuzzyNetwork, samples: Samples, falling: bool = False) -> Steps:
    """The paper's update rule, without end: a rate doubles while its gradient keeps its sign, and otherwise halves."""
    rates = np.full_like(flatten(network), FIRST_RATE)
    step = previous_gradient = np.zeros_like(rates)
    while True:
        error, gradient = error_and_gradient(network, samples)
        yield error, network
        if falling:  # an input's widths move as one, or their separate rates would pull against each other
            gradient = flatten(_with_equal_widths(with_parameters(network, gradient)))
        rates = np.clip(rates * 2.0 ** np.sign(gradient * previous_gradient), *RATE_BOUNDS)
        step, previous_gradient = MOMENTUM * step - (1 - MOMENTUM) * rates * gradient, gradient
        network = with_parameters(network, flatten(network) + step)
        if falling:
            network = made_falling(network)


def made_falling(network: FuzzyNetwork) -> FuzzyNetwork:
    """Sets of one width and in order pass their shares only upwards as an input grows, and there the weights fall."""
    sets = _with_equal_widths(network).sets
    inputs, count = sets.centres.shape
    lower = upper = network.weights.reshape([count] * inputs)
    for axis in range(inputs):
        lower = np.minimum.accumulate(lower, axis)
        upper = np.flip(np.maximum.accumulate(np.flip(upper, axis), axis), axis)
    sets = GaussianSets(np.sort(sets.centres), np.maximum(sets.widths, NARROWEST))
    return FuzzyNetwork(sets, network.conditions, (lower + upper).ravel() / 2)


def error_and_gradient(network: FuzzyNetwork, samples: Samples) -> tuple[float, Array]:
    """Half the mean squared error, and its gradient in the order of `flatten`."""
    shares = network.rule_shares(samples.inputs)
    outputs = network.conclude(shares)
    misses = outputs - samples.targets
    pulls = misses * samples.importance / samples.importance.sum()
    by_output = pulls * (outputs > 0)
    # A rule that fires harder pulls the output towards its own weight, hence weight minus output.
    by_log_strength = by_output * shares * (network.weights[:, None] - outputs)
    distances = network.sets.distances(samples.inputs)
    set_is_used_by_rule = network.conditions.T[:, None] == np.arange(distances.shape[1])[:, None]
    by_centre = set_is_used_by_rule @ by_log_strength * 2 * distances / network.sets.widths[..., None]
    gradient = [by_centre.sum(axis=2), (by_centre * distances).sum(axis=2), shares @ by_output]
    return float(pulls @ misses / 2), np.concatenate(gradient, axis=None)


def flatten(network: FuzzyNetwork) -> Array:
    return np.concatenate([network.sets.centres, network.sets.widths, network.weights], axis=None)


def with_parameters(network: FuzzyNetwork, parameters: Array) -> FuzzyNetwork:
    sets, weights = parameters[: -len(network.weights)], parameters[-len(network.weights) :]
    return FuzzyNetwork(GaussianSets(*sets.reshape(2, *network.sets.centres.shape)), network.conditions, weights)


def _with_equal_widths(network: FuzzyNetwork) -> FuzzyNetwork:
    centres, widths = network.sets.centres, network.sets.widths
    equal = np.repeat(widths.mean(axis=1, keepdims=True), widths.shape[1], axis=1)
    return FuzzyNetwork(GaussianSets(centres, equal), network.conditions, network.weights)
