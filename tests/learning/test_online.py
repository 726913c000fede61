import numpy as np
import pytest
from sklearn.metrics import log_loss

from netwatch.learning.online import RATES, UNGUARDED, OnlineMlp


def exclusive_or(rows, wrong=0.0, seed=0):
    rng = np.random.default_rng(seed)
    inputs = rng.uniform(-1, 1, (rows, 3))
    return inputs, ((inputs[:, 0] > 0) ^ (inputs[:, 1] > 0) ^ (rng.random(rows) < wrong)).astype(float)


@pytest.mark.parametrize("rates", RATES)
def test_learns_what_no_line_separates(rates):
    network = OnlineMlp(3, rates=rates)
    network.learn(*exclusive_or(8000))
    rows, labels = exclusive_or(1000, seed=1)
    assert (network.predict(rows).round() == labels).mean() > 0.8


@pytest.mark.parametrize("rates", RATES)
def test_batches_and_unlabelled_rows_change_nothing(rates):
    rows, labels = exclusive_or(300)
    whole, pieces = OnlineMlp(3, seed=4, rates=rates), OnlineMlp(3, seed=4, rates=rates)
    outputs = []
    for piece in np.split(np.arange(300), [0, 1, 2, 90, 299]):
        np.testing.assert_array_equal(pieces.learn(rows[:9], np.full(9, np.nan)), pieces.predict(rows[:9]))
        outputs += list(pieces.learn(rows[piece], labels[piece]))
    assert outputs == list(whole.learn(rows, labels))
    assert outputs != list(OnlineMlp(3, seed=5, rates=rates).learn(rows, labels))
    assert pieces.rows_learned == 300


def test_a_row_is_scored_before_it_is_learned():
    network, row = OnlineMlp(2, direct=np.array([1.0, 0.0])), np.array([[np.log(3), 0.7]])
    assert network.learn(row, np.zeros(1)) == pytest.approx([0.75])
    assert network.predict(row) < 0.75


@pytest.mark.parametrize("rates", ["ga", "golden"])
def test_the_guard_keeps_wrong_labels_from_wrecking_the_network(rates):
    rows, labels = exclusive_or(8000, wrong=0.15)
    guarded, unguarded = (
        log_loss(labels[4000:], OnlineMlp(3, rates=rates, guard=guard).learn(rows, labels)[4000:])
        for guard in (None, UNGUARDED)
    )
    assert guarded < np.log(2) < unguarded  # the loss of always answering a half


@pytest.mark.parametrize(
    ("rows", "labels"), [([[0, 0, 0]], [1]), ([[0, np.nan]], [1]), ([[0, 0]], [2]), ([[0, 0]], [1, 1])]
)
def test_misuse_is_refused(rows, labels):
    with pytest.raises(ValueError, match="each row needs"):
        OnlineMlp(2).learn(np.array(rows), np.array(labels))
