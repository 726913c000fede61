import numpy as np
import pytest

from benchmarks.health_fuzzy import OPERATORS, bounds, errors
from netwatch.health import training
from netwatch.health.expert_rules import ExpertRule, load_expert_rules
from netwatch.health.opinions import WORDS, opinions_of
from netwatch.health.scales import level_of
from netwatch.health.scorer import Scorer
from netwatch.health.training import held_out_scores, train

RULES = load_expert_rules()
LAN, SATELLITE, *_ = OPERATORS.values()
FAR_AWAY = np.array([[0.02, 0.3, 0], [3, 0, 0], [0.005, 0, 1]])


def assert_safe(scorer):
    found = bounds(scorer)
    assert found.lowest == found.highest_when_dead == 0
    assert found.highest <= 100
    assert found.rise <= 0.5


@pytest.mark.parametrize("operator", [LAN, SATELLITE])
def test_noisy_ratings_of_one_corner_are_followed_there_and_the_reference_elsewhere(operator):
    scorer = train(RULES, operator.ratings(seed=20))
    assert errors(operator, scorer)[0] < 6 < 20 < errors(operator, Scorer.load())[0]
    assert scorer.score(FAR_AWAY) == pytest.approx([17.5, 6.6, 40], abs=8)
    assert_safe(scorer)


def test_many_ratings_that_reward_trouble_cannot_break_the_guarantee(monkeypatch):
    monkeypatch.setattr(training, "OPINION_EPOCHS", 200)
    conditions = np.random.default_rng(0).random((50_000, 3))
    scores = 100 * conditions[:, 1] * (1 - conditions[:, 2])
    assert_safe(train(RULES, opinions_of(conditions, scores, scores)))


def test_free_tuning_that_rewards_trouble_is_replaced(monkeypatch):
    monkeypatch.setattr(training, "EPOCHS", 1)  # so that the rule below is not tuned away
    rules = [ExpertRule({"congestion": "high"}, "poor")]  # lifts even a dead path
    assert bounds(Scorer(training.untuned(rules))).rise > 5
    assert_safe(train(rules))


def test_one_mistyped_rating_does_not_drag_the_rest_down(monkeypatch):
    monkeypatch.setattr(training, "OPINION_EPOCHS", 300)
    ratings = OPERATORS["Agrees with the reference"].ratings(seed=20)
    ratings[0] = (0.001, 0, 0), 0, 0, 1
    assert train(RULES, ratings).score(np.array([[0.02, 0, 0.2]])) > 93


def test_words_move_only_the_scores_that_they_contradict():
    conditions = np.repeat([[0.005, 0, np.nan], [np.nan, 0.02, np.nan]], 10, axis=0)
    scorer = train(RULES, opinions_of(conditions, *np.repeat([WORDS["good"], WORDS["poor"]], 10, axis=0).T))
    untouched, moved = scorer.score(conditions[[0, -1]])
    assert untouched > 96
    assert level_of(moved) == "poor"


def test_a_rule_against_the_reference_outlasts_tuning():
    scorer = train([ExpertRule({"congestion": "high"}, "down")])
    assert scorer.score(np.array([[0.01, 0, 1], [0.01, 0, 0.3], [0.4, 0, 0.3]])) == pytest.approx([0, 100, 80], abs=5)


def test_held_out_scores_owe_nothing_to_ratings_of_the_same_conditions(monkeypatch):
    monkeypatch.setattr(training, "OPINION_EPOCHS", 100)
    conditions = np.repeat([[0.15, 0.01, 0], [0.1, 0.01, 0]], 5, axis=0)
    first, second = (
        held_out_scores(RULES, opinions_of(conditions, scores, scores))
        for scores in np.repeat([[90, 50], [90, 10]], 5, axis=1)
    )
    assert first[5:].tolist() == second[5:].tolist()
    assert first[0] != second[0]
