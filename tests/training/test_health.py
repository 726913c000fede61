import numpy as np

from netwatch.health.expert_rules import load_expert_rules
from netwatch.health.scorer import Scorer
from netwatch.health.training import train
from netwatch.learning.fuzzy import FuzzyNetwork, GaussianSets
from training.health import evaluate


def test_evaluation_notices_a_model_that_rewards_loss():
    sets = GaussianSets.spanning(np.eye(3), 2)
    assert evaluate(Scorer(FuzzyNetwork(sets, np.array([[0, 0, 0], [0, 1, 0]]), np.array([0, 1]))))["max_rise"] > 50


def test_the_shipped_model_and_a_retrained_one_both_follow_the_reference():
    # Not compared weight by weight: another processor's rounding sends the doubling rates down another path.
    assert evaluate(Scorer.load())["max_error"] < 1
    assert evaluate(train(load_expert_rules()))["mean_error"] < 0.2
