"""The compiled step, against a NumPy network and finite differences."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit, rel_entr

from netwatch.compiling import kernel
from netwatch.learning.online_rates import Choice, evolve_rates, new_rate_pool, section_rates
from netwatch.learning.online_step import (
    Weights,
    backward,
    descend,
    forward,
    guard_answer,
    guard_weights,
    new_step,
    step_cost,
)

INPUTS, HIDDEN = 5, 4


@kernel
def prepare(weights, row, label, step, stiffness, earlier, spare, importance):
    forward(weights, row, step.sums, step.units)
    backward(weights, row, label, step)
    guard_weights(step, stiffness)
    guard_answer(weights, row, step, earlier, spare, importance)


@kernel
def take(weights, row, step, rates):
    cost = step_cost(weights, step, rates)
    descend(weights, row, step, rates)
    return cost


@kernel
def search(stream, pool, genetic, golden):
    evolve_rates(stream, pool, genetic)
    section_rates(golden)


def answer(weights, row):
    units = np.sin(np.arctan(weights.hidden @ [*row, 1]))
    return expit(weights.output @ [*units, 1] + weights.direct @ row)


@pytest.fixture(params=range(6))
def case(request):
    rng = np.random.default_rng(request.param)
    weights = Weights(*(rng.normal(0, 0.5, shape) for shape in ((HIDDEN, INPUTS + 1), HIDDEN + 1, INPUTS)))
    row, earlier = rng.normal(size=(2, INPUTS))
    return SimpleNamespace(weights=weights, row=row, earlier=earlier, label=request.param % 2.0, rng=rng)


def loss(case, weights):
    return -np.log(abs(1 - case.label - answer(weights, case.row)))


def prepared(case, stiffness, importance):
    step = new_step(HIDDEN)
    prepare(case.weights, case.row, case.label, step, stiffness, case.earlier, new_step(HIDDEN), importance)
    return step


def stepped(case, rates, stiffness=0.0, importance=0.0):
    after = copy.deepcopy(case.weights)
    return take(after, case.row, prepared(case, stiffness, importance), rates), after


def test_a_step_follows_the_gradient(case):
    _, after = stepped(case, np.ones(HIDDEN + 1))
    for layer in range(2):
        for at in np.ndindex(after[layer].shape):
            up, down = copy.deepcopy(case.weights), copy.deepcopy(case.weights)
            up[layer][at] += 1e-6
            down[layer][at] -= 1e-6
            slope = (loss(case, up) - loss(case, down)) / 2e-6
            assert case.weights[layer][at] - after[layer][at] == pytest.approx(slope, abs=1e-7)


def test_the_cost_is_the_loss_after_the_step_and_the_distance_moved(case):
    cost, after = stepped(case, case.rng.random(HIDDEN + 1), stiffness=3.0)
    distance = sum(np.square(new - old).sum() for new, old in zip(after, case.weights, strict=True))
    assert cost == pytest.approx(loss(case, after) + 3 * distance / 2)


def test_the_guard_is_the_divergence_of_an_earlier_answer(case):
    cost, after = stepped(case, case.rng.random(HIDDEN + 1) * 1e-4, importance=1e6)
    old, new = answer(case.weights, case.earlier), answer(after, case.earlier)
    assert cost - loss(case, after) == pytest.approx(1e6 * rel_entr([old, 1 - old], [new, 1 - new]).sum(), rel=0.01)


def test_the_searches_find_cheap_rates(case):
    genetic, golden = (Choice(case.weights, prepared(case, 10.0, 10.0), np.zeros(HIDDEN + 1)) for _ in range(2))
    pool = new_rate_pool(HIDDEN + 1)
    search(case.rng.integers(2**63, size=1), pool, genetic, golden)

    def cost(rates):
        return stepped(case, rates, 10.0, 10.0)[0]

    best_shared = min(cost(np.full(HIDDEN + 1, rate)) for rate in np.geomspace(1e-4, 1, 200))
    gain = cost(np.zeros(HIDDEN + 1)) - best_shared
    assert cost(golden.rates) < best_shared + 0.01 * gain
    assert cost(genetic.rates) < best_shared + 0.1 * gain
    assert cost(genetic.rates) == pool.costs.min()
    assert 0 <= genetic.rates.min() < genetic.rates.max() <= 1
