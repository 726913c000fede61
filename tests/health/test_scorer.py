import tracemalloc

import numpy as np
import pytest

from benchmarks.health_fuzzy import USUALS, bounds
from netwatch.errors import InputError
from netwatch.health.scales import FACTORS, level_of
from netwatch.health.scorer import Scorer
from netwatch.learning.model_file import write_model

SCORER = Scorer.load()


@pytest.mark.parametrize("usual", [None, *USUALS])
def test_scores_stay_in_range_and_worse_conditions_never_gain_over_half_a_point(usual):
    found = bounds(SCORER, usual)
    assert found.lowest == found.highest_when_dead == 0
    assert 99 < found.highest <= 100
    assert found.rise <= 0.5


def test_a_score_does_not_depend_on_the_other_rows():
    rows = np.random.default_rng(0).random((5000, 3)) ** 4
    assert SCORER.score(rows).tolist() == [score for part in np.split(rows, 1000) for score in SCORER.score(part)]
    assert len(SCORER.score(rows[:0])) == 0


def test_scoring_takes_little_more_memory_than_its_result():
    rows = np.zeros((500_000, 3))
    tracemalloc.start()
    scores = SCORER.score(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * scores.nbytes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": None}, "weights are missing"),
        ({"centres": np.zeros((3, 2))}, "centres are missing, or of the wrong shape"),
        ({"centres": np.full((3, 3), "a")}, "centres are missing, or of the wrong shape or type"),
        ({"weights": np.full(27, np.nan)}, "weights are out of range"),
        ({"widths": np.zeros((3, 3))}, "a set has no width"),
        ({"conditions": np.full((27, 3), 7)}, "one rule for each condition"),
        ({"conditions": None}, "one rule for each condition"),
        ({"features": ["loss", "delay", "congestion"]}, "inputs are not delay, loss, congestion"),
        ({"kind": "classifier"}, "of kind 'classifier'"),
    ],
)
def test_a_damaged_or_foreign_model_is_refused(tmp_path, change, message):
    parts = SCORER.network.to_arrays() | {"kind": "health", "features": FACTORS} | change
    kind, header = parts.pop("kind"), {"features": parts.pop("features")}
    write_model(tmp_path / "m", kind, header, {name: part for name, part in parts.items() if part is not None})
    with pytest.raises(InputError, match=message):
        Scorer.load(tmp_path / "m")


@pytest.mark.parametrize(
    ("conditions", "level"),
    [
        ((0.15, 0.01, 0.6), "good"),
        ((0.02, 0.03, np.nan), "fair"),
        ((0.8, np.nan, np.nan), "poor"),
        ((np.nan, np.nan, 0.97), "poor"),
        ((0.02, 0.3, 0), "bad"),
    ],
)
def test_levels(conditions, level):
    assert level_of(SCORER.score(np.array([conditions]))[0]) == level


def test_room_on_the_link_is_no_evidence_of_health():
    assert np.isnan(SCORER.score(np.array([[np.nan, np.nan, 0.2], [np.nan] * 3]))).all()


def test_the_worst_factor_costs_most():
    costs = SCORER.costs(np.array([[1, 0.01, 0.8], [0.2, 0.1, 0.8], [0.2, 0.01, 1]]))
    assert [FACTORS[column] for column in costs.argmax(axis=1)] == ["delay", "loss", "congestion"]
