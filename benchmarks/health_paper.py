"""The experiments of Liu, Li and Fan (CENet 2017) on the fuzzy network, beside plain backpropagation."""

import functools
import itertools
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.learning.fuzzy import FuzzyNetwork
from netwatch.learning.fuzzy_tuning import (
    Samples,
    Steps,
    best_of,
    descend,
    error_and_gradient,
    flatten,
    with_parameters,
)
from netwatch.learning.wang_mendel import build_network

EPOCHS = 4000
FIXED_RATES = (0.1, 0.3, 0.5, 1, 1.5, 2, 3, 5, 10, 20)
# The three inputs of each row of the paper's Table 1. Its outputs come from formula 4.1, but for one misprint.
TABLE_INPUTS = (
    "131 152 113 134 155 514 533 552 511 532 153 114 135 154 113 532 551 512 533 554 "
    "115 134 153 112 131 552 513 534 555 514 133 152 111 132 153 514 535 554 513 532"
)
MISPRINTED_ROW, MISPRINT = 19, 12.38
LOWEST, HIGHEST = 1, 5  # of each input

Method = Callable[[FuzzyNetwork, Samples], Steps]


class Experiment(NamedTuple):
    name: str
    training: Samples
    test: Samples
    goal_percent: float

    def run(self, method: Method) -> Steps:
        return method(build_network(self.training.inputs, self.training.targets, 3, 5), self.training)


def formula(inputs: Array) -> Array:
    first, second, third = inputs.T
    return (1 + first**0.5 + 1 / second + third**-1.5) ** 2


def table() -> tuple[Array, Array]:
    inputs = np.array([list(row) for row in TABLE_INPUTS.split()], float)
    outputs = np.array([float(f"{value:.4g}") for value in formula(inputs)])
    outputs[MISPRINTED_ROW] = MISPRINT
    return inputs, outputs


def experiments() -> list[Experiment]:
    inputs, outputs = table()
    first_half = _scaled(inputs[:20], outputs[:20])
    return [
        Experiment("Rows 1-20, tested on 1-20", first_half, first_half, 0.65),
        Experiment("Rows 1-40, tested on 1-20", _scaled(inputs, outputs), first_half, 0.22),
        Experiment("400 random points, tested on fresh ones", _drawn(400, seed=0), fresh_points(), 1),
    ]


def fresh_points() -> Samples:
    return _drawn(2000, seed=1)


def error_percent(network: FuzzyNetwork, samples: Samples) -> float:
    """Equation 4.2, which divides by the network's output."""
    outputs = network.predict(samples.inputs)
    return float(100 * np.mean(np.abs(outputs - samples.targets) / outputs))


def plain(network: FuzzyNetwork, samples: Samples, rate: float) -> Steps:
    while True:
        error, gradient = error_and_gradient(network, samples)
        yield error, network
        network = with_parameters(network, flatten(network) - rate * gradient)


def main() -> None:
    print(f"| Experiment | Goal | Update rule | Error after {EPOCHS:,} epochs | Epochs to the goal | CPU to the goal |")
    print("|---|---|---|---|---|---|")
    for experiment in experiments():
        rate = min(FIXED_RATES, key=functools.partial(_least_training_error, experiment))
        methods: dict[str, Method] = {"the paper's": descend, f"fixed rate {rate}": functools.partial(plain, rate=rate)}
        for name, method in methods.items():
            error = error_percent(best_of(experiment.run(method), EPOCHS), experiment.test)
            cells = [experiment.name, f"{experiment.goal_percent}%", name, f"{error:.2f}%"]
            print("|", " | ".join([*cells, *_effort(experiment, method)]), "|")
    errors = [error_percent(best_of(each.run(descend), EPOCHS), fresh_points()) for each in experiments()[:2]]
    print(
        f"\nOn the fresh points, the networks trained on 20 and 40 rows err by {errors[0]:.0f}% and {errors[1]:.0f}%."
    )


def _least_training_error(experiment: Experiment, rate: float) -> float:
    return min(error for error, _ in itertools.islice(experiment.run(functools.partial(plain, rate=rate)), EPOCHS))


def _effort(experiment: Experiment, method: Method) -> tuple[str, str]:
    """Until the test error first meets the goal. Testing is not timed, and never steers the training."""
    steps, seconds, patience = experiment.run(method), 0.0, 10 * EPOCHS
    for epoch in range(patience):
        start = time.process_time()
        _, network = next(steps)
        seconds += time.process_time() - start
        if error_percent(network, experiment.test) <= experiment.goal_percent:
            return f"{epoch:,}", f"{seconds:.2f} s"
    return f"over {patience:,}", f"over {seconds:.1f} s"


def _drawn(count: int, seed: int) -> Samples:
    inputs = np.random.default_rng(seed).uniform(LOWEST, HIGHEST, (count, 3))
    return _scaled(inputs, formula(inputs))


def _scaled(inputs: Array, outputs: Array) -> Samples:
    largest = formula(np.array([HIGHEST, LOWEST, LOWEST], float))
    return Samples.alike((inputs - LOWEST) / (HIGHEST - LOWEST), outputs / largest)
