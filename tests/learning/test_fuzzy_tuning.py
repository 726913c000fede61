import itertools

import numpy as np
import pytest

from benchmarks.health_paper import EPOCHS, error_percent, experiments, table
from netwatch.learning.fuzzy_tuning import (
    Samples,
    best_of,
    descend,
    error_and_gradient,
    flatten,
    made_falling,
    with_parameters,
)
from netwatch.learning.wang_mendel import build_network


@pytest.mark.parametrize("seed", range(5))
def test_gradient_matches_finite_differences(seed):
    random = np.random.default_rng(seed)
    inputs, targets = random.random((40, 3)), random.normal(size=40)
    network, importance = build_network(inputs, targets, 3, 5), random.random(40)
    parameters = flatten(network) + random.normal(0, 0.03, len(flatten(network)))
    network = with_parameters(network, parameters)
    assert 0 < np.count_nonzero(network.predict(inputs)) < len(inputs)  # both sides of the rectifier

    def error(nudge):
        outputs = with_parameters(network, parameters + nudge).predict(inputs)
        return np.average((outputs - targets) ** 2, weights=importance) / 2

    slopes = [(error(nudge) - error(-nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(parameters))]
    assert error_and_gradient(network, Samples(inputs, targets, importance))[1] == pytest.approx(slopes, abs=1e-7)


def test_two_steps_follow_the_papers_equations():
    experiment = experiments()[0]
    networks = [network for _, network in itertools.islice(experiment.run(descend), 3)]
    first, second = (error_and_gradient(network, experiment.training)[1] for network in networks[:2])
    steps = np.diff([flatten(network) for network in networks], axis=0)
    assert steps[0] == pytest.approx(-0.5 * 0.01 * first)
    assert steps[1] == pytest.approx(0.5 * steps[0] - 0.5 * np.where(first * second > 0, 0.02, 0.005) * second)


def test_the_regenerated_table_has_the_papers_rows():
    inputs, outputs = table()
    assert (len(inputs), len(np.unique(inputs, axis=0))) == (40, 26)
    assert outputs[[0, 8, 19, 37]].tolist() == [11.11, 27.42, 12.38, 12.68]


@pytest.mark.parametrize(("number", "goal"), [(0, 0.65), (1, 0.22), (2, 1)])
def test_the_papers_experiments_and_fresh_points(number, goal):
    experiment = experiments()[number]
    before, after = (error_percent(best_of(experiment.run(descend), each), experiment.test) for each in (1, EPOCHS))
    assert after <= goal < before


@pytest.mark.parametrize("seed", range(10))
def test_any_network_can_be_made_to_fall_everywhere(seed):
    random = np.random.default_rng(seed)
    inputs = random.random((2000, 3))
    network = build_network(inputs, random.random(2000), 3, 5)
    network = with_parameters(network, random.uniform(0.05, 1, len(flatten(network))))
    better = random.normal(0.5, 1, (5000, 3))
    worse = better + random.exponential(0.1, better.shape) * (random.random(better.shape) < 0.5)
    rises = [(each.predict(worse) - each.predict(better)).max() for each in (network, made_falling(network))]
    assert rises[1] < 1e-12 < rises[0]
