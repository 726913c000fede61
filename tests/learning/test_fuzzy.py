import math

import numpy as np
import pytest

from netwatch.learning.fuzzy import FuzzyNetwork, GaussianSets

SETS = GaussianSets(centres=np.array([[0.0, 1.0], [0.0, 4.0]]), widths=np.array([[1.0, 0.5], [2.0, 1.0]]))
CONDITIONS = np.array([[0, 1], [1, 0]])


def test_output_is_the_mean_of_the_weights_by_rule_strength():
    first = math.exp(-(0.5**2)) * math.exp(-(1**2))
    second = math.exp(-(1**2)) * math.exp(-(1.5**2))
    network = FuzzyNetwork(SETS, CONDITIONS, np.array([10.0, 20.0]))
    assert network.predict(np.array([[0.5, 3.0]])) == pytest.approx([(10 * first + 20 * second) / (first + second)])


def test_output_is_rectified():
    assert FuzzyNetwork(SETS, CONDITIONS, np.array([-1.0, -2.0])).predict(np.ones((1, 2))) == [0]


def test_far_from_every_set_the_nearest_rule_decides():
    network = FuzzyNetwork(SETS, CONDITIONS, np.array([10.0, 20.0]))
    assert network.predict(np.array([[1e6, 0], [0, 1e6]])).tolist() == [10, 20]


def test_spanning_sets_cross_at_one_half_and_allow_a_constant_column():
    sets = GaussianSets.spanning(np.array([[2.0, 7.0], [10.0, 7.0]]), 3)
    memberships = np.exp(-(sets.distances(np.array([[4.0, 7.0]])) ** 2))
    assert memberships[..., 0] == pytest.approx(np.array([[0.5, 0.5, 0.5**9], [1, 1, 1]]))
