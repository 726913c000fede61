import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.health.scales import FACTORS, RULE_CONDITIONS
from netwatch.health.scorer import Scorer
from netwatch.learning.fuzzy import FuzzyNetwork, GaussianSets

SCORER = Scorer.load()
# Even sets cross at a quarter and three quarters of each scale. Only loss matters to these rules.
EVEN = Scorer(FuzzyNetwork(GaussianSets.spanning(np.eye(3), 3), RULE_CONDITIONS, 1 - RULE_CONDITIONS[:, 1] / 2))


def test_shares_and_conclusions_are_the_networks():
    # At a set's centre the memberships are 1/16, 1 and 1/16.
    assert EVEN.strongest_rules([np.nan, (101**0.5 - 1) / 100, np.nan], count=2)[0] == (
        "if loss is medium, health is poor (89% of the verdict)"
    )


@pytest.mark.parametrize(
    ("row", "start"),
    [
        ((0.02, 0.6, np.nan), "if delay is low and loss is high, health is bad ("),
        ((3, np.nan, np.nan), "if delay is high, health is bad ("),
        ((0.02, 0, 0.1), "if delay is low and loss is low and congestion is low, health is good ("),
        ((np.nan, 1, np.nan), "if everything is lost, health is bad ("),
    ],
)
def test_the_strongest_rule(row, start):
    assert SCORER.strongest_rules(np.array(row))[0].startswith(start)


@given(st.lists(st.floats(0, 1.2) | st.floats() | st.just(np.nan), min_size=3, max_size=3), st.integers(1, 5))
def test_nothing_is_said_of_an_unknown_factor(row, count):
    rules = SCORER.strongest_rules(row, count)
    assert bool(rules) != np.isnan(SCORER.score(np.array([row]))[0])
    assert not [name for name, value in zip(FACTORS, row, strict=True) if np.isnan(value) and name in " ".join(rules)]
    shares = [float(re.search(r"([\d.]+)% of", rule)[1]) for rule in rules]
    assert shares == sorted(shares, reverse=True)[:count]


def test_sentences_give_the_sets_in_real_units_and_every_rule():
    sentences = EVEN.sentences()
    assert sentences[3:6] == [  # (101 ** 0.25 - 1) % and (101 ** 0.75 - 1) %
        "loss is low at a ratio up to 2.2%",
        "loss is medium at a ratio from 2.2% up to 31%",
        "loss is high at a ratio from 31%",
    ]
    assert len(sentences) == 9 + 27
    assert sentences[12] == "if delay is low and loss is medium and congestion is low, health is poor (50 points)"
