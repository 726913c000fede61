"""Backpropagation for the fuzzy network, with momentum and a learning rate for each parameter."""

import numpy as np

from netwatch.compiling import Array
from netwatch.learning.fuzzy import FuzzyNetwork, GaussianSets

MOMENTUM = 0.5
FIRST_RATE = 0.01
RATE_BOUNDS = (1e-6, 10.0)  # a rate that doubles unchecked overflows on a plateau


def tune(network: FuzzyNetwork, inputs: Array, targets: Array, epochs: int) -> FuzzyNetwork:
    """The network with the least error met in `epochs` passes. Inputs and targets should be of the order of 1."""
    parameters = flatten(network)
    rates = np.full_like(parameters, FIRST_RATE)
    step = previous_gradient = np.zeros_like(parameters)
    best, least_error = network, np.inf
    for _ in range(epochs):
        error, gradient = error_and_gradient(network, inputs, targets)
        if error < least_error:
            best, least_error = network, error
        rates = np.clip(rates * 2.0 ** np.sign(gradient * previous_gradient), *RATE_BOUNDS)
        step = MOMENTUM * step - (1 - MOMENTUM) * rates * gradient
        parameters, previous_gradient = parameters + step, gradient
        network = with_parameters(network, parameters)
    return best


def error_and_gradient(network: FuzzyNetwork, inputs: Array, targets: Array) -> tuple[float, Array]:
    """Half the mean squared error, and its gradient in the order of `flatten`."""
    shares = network.rule_shares(inputs)
    outputs = network.conclude(shares)
    by_output = (outputs - targets) * (outputs > 0) / len(targets)
    # A rule that fires harder pulls the output towards its own weight, hence weight minus output.
    by_log_strength = by_output * shares * (network.weights[:, None] - outputs)
    distances = network.sets.distances(inputs)
    set_is_used_by_rule = network.conditions.T[:, None] == np.arange(distances.shape[1])[:, None]
    by_centre = set_is_used_by_rule @ by_log_strength * 2 * distances / network.sets.widths[..., None]
    gradient = [by_centre.sum(axis=2), (by_centre * distances).sum(axis=2), shares @ by_output]
    return float(np.mean((outputs - targets) ** 2) / 2), np.concatenate(gradient, axis=None)


def flatten(network: FuzzyNetwork) -> Array:
    return np.concatenate([network.sets.centres, network.sets.widths, network.weights], axis=None)


def with_parameters(network: FuzzyNetwork, parameters: Array) -> FuzzyNetwork:
    sets, weights = np.split(parameters, [-len(network.weights)])
    return FuzzyNetwork(GaussianSets(*sets.reshape(2, *network.sets.centres.shape)), network.conditions, weights)
