"""One gradient step of a network with one hidden layer, and what it would cost at given learning rates.

Each neuron has one rate. The hidden neurons come first in every array, and the output neuron is last.
"""

import math
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, inner, outlined

_OUTPUT_WEIGHT = 0.5


class Weights(NamedTuple):
    hidden: Array  # [unit, input], with the bias last
    output: Array  # [unit], with the bias last
    direct: Array  # from each input straight to the output neuron; never learned


class Step(NamedTuple):
    """What is known of the row being learned."""

    sums: Array  # each neuron's weighted sum
    units: Array  # each hidden neuron's output
    errors: Array  # minus the derivative of the log loss by each neuron's sum
    shifts: Array  # how far each neuron's sum moves at a rate of 1
    guard: Array  # [neuron, neuron]: rates @ guard @ rates is the harm done to what was learned
    label: Array  # one number


def new_weights(rng: np.random.Generator, direct: Array, hidden: int) -> Weights:
    """Units start as twins with opposite output weights. They cancel out until the first step parts them."""
    output = np.append(np.resize([_OUTPUT_WEIGHT, -_OUTPUT_WEIGHT], hidden), 0)
    twins = rng.normal(0, 0.5 / np.sqrt(len(direct)), (hidden, len(direct) + 1))[np.arange(hidden) // 2]
    return Weights(twins, output, direct)


def new_step(hidden: int) -> Step:
    sums, errors, shifts = np.zeros((3, hidden + 1))
    return Step(sums, np.zeros(hidden), errors, shifts, np.zeros((hidden + 1, hidden + 1)), np.zeros(1))


@inner
def sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(-value))


@inner
def _activation(value: float) -> float:
    """Shaped like tanh, at a fraction of its cost."""
    return value / math.sqrt(1 + value * value)


@inner
def _slope(unit: float) -> float:
    """The activation's derivative, from its output."""
    rest = 1 - unit * unit
    return rest * math.sqrt(max(rest, 0.0))


@outlined
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for at in range(len(left)):
        total += left[at] * right[at]
    return total


@outlined
def forward(weights: Weights, row: Array, sums: Array, units: Array) -> float:
    for unit in range(len(units)):
        sums[unit] = _dot(row, weights.hidden[unit]) + weights.hidden[unit, -1]
        units[unit] = _activation(sums[unit])
    sums[-1] = _dot(units, weights.output) + weights.output[-1] + _dot(row, weights.direct)
    return sigmoid(sums[-1])


@inner
def backward(weights: Weights, row: Array, label: float, step: Step) -> None:
    """Follows `forward` into the same step."""
    error = label - sigmoid(step.sums[-1])
    reach = _dot(row, row) + 1
    for unit in range(len(step.units)):
        step.errors[unit] = error * weights.output[unit] * _slope(step.units[unit])
        step.shifts[unit] = step.errors[unit] * reach
    step.errors[-1] = error
    step.shifts[-1] = error * (_dot(step.units, step.units) + 1)
    step.label[0] = label


@inner
def descend(weights: Weights, row: Array, step: Step, rates: Array) -> None:
    for unit in range(len(step.units)):
        change = rates[unit] * step.errors[unit]
        for at in range(len(row)):
            weights.hidden[unit, at] += change * row[at]
        weights.hidden[unit, -1] += change
        weights.output[unit] += rates[-1] * step.errors[-1] * step.units[unit]
    weights.output[-1] += rates[-1] * step.errors[-1]


@inner
def guard_weights(step: Step, stiffness: float) -> None:
    """Start the guard with the squared distance that the weights would move."""
    for neuron in range(len(step.errors)):
        for other in range(len(step.errors)):
            step.guard[neuron, other] = 0.0
        step.guard[neuron, neuron] = stiffness * step.errors[neuron] * step.shifts[neuron] / 2


@inner
def guard_answer(weights: Weights, row: Array, step: Step, earlier: Array, spare: Step, importance: float) -> None:
    """Add how far the answer for an earlier row would move: the Kullback-Leibler divergence, to second order."""
    answer = forward(weights, earlier, spare.sums, spare.units)
    overlap = _dot(row, earlier) + 1
    moves = spare.shifts
    for unit in range(len(step.units)):
        moves[unit] = step.errors[unit] * overlap * _slope(spare.units[unit]) * weights.output[unit]
    moves[-1] = step.errors[-1] * (_dot(step.units, spare.units) + 1)
    curvature = importance * answer * (1 - answer) / 2
    for neuron in range(len(moves)):
        for other in range(len(moves)):
            step.guard[neuron, other] += curvature * moves[neuron] * moves[other]


@outlined
def step_cost(weights: Weights, step: Step, rates: Array) -> float:
    """The row's log loss after a step at these rates, plus the guard."""
    change = rates[-1] * step.errors[-1]
    total = step.sums[-1] + change
    for unit in range(len(step.units)):
        moved = _activation(step.sums[unit] + rates[unit] * step.shifts[unit])
        total += (weights.output[unit] + change * step.units[unit]) * moved - weights.output[unit] * step.units[unit]
    cost = max(total, 0.0) + math.log1p(math.exp(-abs(total))) - step.label[0] * total
    for neuron in range(len(rates)):
        cost += rates[neuron] * _dot(rates, step.guard[neuron])
    return cost
