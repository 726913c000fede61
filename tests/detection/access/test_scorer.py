import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from benchmarks.access_logs import amazon, disguised, firewall
from benchmarks.access_methods import scorer as scores_of
from netwatch.detection.access.scorer import KIND, MOST_ATTRIBUTES, AccessScorer
from netwatch.errors import InputError
from netwatch.learning.model_file import read_model, write_model
from netwatch.learning.online import RATES

NAMES = ("service", "zone", "host", "request", "constant", "noise")


def saved(scorer, path):
    with path.open("wb") as file:
        scorer.save(file)
    return path


@pytest.mark.parametrize("disguise", [False, True])
def test_the_amazon_log(data, disguise):
    log = disguised(amazon(data), 1) if disguise else amazon(data)
    granted, scores = log.granted[1000:], scores_of(log, 0)[1000:]
    assert roc_auc_score(granted, scores) >= 0.85
    assert root_mean_squared_error(granted, scores) <= 0.205


@pytest.mark.parametrize(
    ("attributes", "denied"), [(1, 0.2), (2, 0.5), (6, 0.05), (6, 0.9), (30, 0.2), (MOST_ATTRIBUTES, 0.5)]
)
def test_finds_the_policy_among_useless_columns(attributes, denied):
    log = firewall(20, 6000, attributes, denied)
    wrong = scores_of(log, 0).round() != log.granted
    assert wrong[4000:].mean() < min(0.04, denied / 2)


def test_recovers_from_a_change_of_policy():
    log = firewall(21, 13_000, change_at=10_000)
    wrong = scores_of(log, 0).round() != log.granted
    assert wrong[12_000:].mean() < 0.04 < 0.1 < wrong[10_000:10_200].mean()


def test_no_label_leaks_into_its_own_score():
    log = firewall(22, 5000)
    coin = np.random.default_rng(0).integers(2, size=5000)
    scores = scores_of(log._replace(granted=coin), 0)
    assert scores[0] == pytest.approx(0.5)
    assert roc_auc_score(coin, scores) == pytest.approx(0.5, abs=0.03)


def test_new_identifiers_do_not_borrow_legitimacy():
    scorer, log = AccessScorer(NAMES), firewall(23, 5000, denied=0.7)
    scorer.score_and_learn(*log)
    strangers = log.identifiers + 10**6
    assert scorer.score_and_learn(strangers, np.full(5000, np.nan)).max() < 0.35
    strangers[:, NAMES.index("constant")] = 1
    assert scorer.score_and_learn(strangers, np.full(5000, np.nan)).max() < 0.5


@pytest.mark.parametrize("rates", RATES)
def test_batches_unlabelled_rows_and_restarts_change_nothing(rates, tmp_path):
    identifiers, granted = firewall(24, 5000)
    granted[::7] = np.nan
    whole, pieces, scores = AccessScorer(NAMES, 3, rates), AccessScorer(NAMES, 3, rates), []
    for piece in np.split(np.arange(5000), [0, 1, 300]):
        pieces.score_and_learn(identifiers[:50] + 5, np.full(50, np.nan))
        pieces = AccessScorer.load(saved(pieces, tmp_path / "state"))
        scores += list(pieces.score_and_learn(identifiers[piece], granted[piece]))
    assert scores == list(whole.score_and_learn(identifiers, granted))
    assert (pieces.attributes, pieces.rows_learned) == (NAMES, np.isfinite(granted).sum())
    assert (tmp_path / "state").stat().st_size < 500_000
    assert saved(pieces, tmp_path / "pieces").read_bytes() == saved(whole, tmp_path / "whole").read_bytes()


def test_explanations():
    scorer, rows = AccessScorer(("noise", "user", "resource")), np.random.default_rng(0).integers(6, size=(3000, 3))
    granted = (rows[:, 1] != 0) & (rows[:, 1] != rows[:, 2])
    against = scorer.judge_and_learn(rows, granted).against
    assert list(against[0]) == [-1, -1]
    assert list(against[(rows[:, 1] == 3) & (rows[:, 2] == 3)][-1]) == [1, 2]
    precedents, same = scorer.explain(np.array([99, 0, 3], np.uint64)), rows == [99, 0, 3]
    np.testing.assert_array_equal(precedents, [same[granted].sum(axis=0), same[~granted].sum(axis=0)])


@pytest.mark.parametrize("count", [0, MOST_ATTRIBUTES + 1])
def test_the_number_of_attributes_is_limited(count):
    with pytest.raises(InputError, match="from 1 to 64 attributes"):
        AccessScorer(("a",) * count)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda header, _: header.update(version=2), "version 2"),
        (lambda header, _: header.update(attributes=["one"]), "damaged"),
        (lambda header, _: header.update(attributes=None), "damaged"),
        (lambda header, _: header.update(rates="best"), "damaged"),
        (lambda _, arrays: arrays.pop("trust"), "damaged"),
        (lambda _, arrays: arrays["hidden"].fill(np.nan), "damaged"),
        (lambda _, arrays: arrays["used"].fill(2**31), "damaged"),
        (lambda _, arrays: arrays["learned"].fill(-1), "damaged"),
        (lambda _, arrays: arrays["entries"]["lately"].fill(2), "damaged"),
        (lambda _, arrays: arrays["entries"]["granted"].fill(0), "damaged"),
        (lambda _, arrays: arrays["hidden"].fill(1e308), "damaged"),
        (lambda _, arrays: arrays["trust"]["usual"].fill(-1e308), "damaged"),
        (lambda _, arrays: arrays["learned"].fill(2**63 - 1), "damaged"),
    ],
)
def test_damaged_state_is_refused(damage, message, tmp_path):
    scorer = AccessScorer(NAMES)
    scorer.score_and_learn(*firewall(25, 50))
    header, arrays = read_model(path := saved(scorer, tmp_path / "state"), KIND)
    damage(header, arrays)
    write_model(path, KIND, header, arrays)
    with pytest.raises(InputError, match=message):
        AccessScorer.load(path)


def test_a_foreign_or_cut_file_is_refused(tmp_path):
    write_model(tmp_path / "foreign", "health", {}, {})
    (tmp_path / "cut").write_bytes(saved(AccessScorer(NAMES), tmp_path / "state").read_bytes()[:-100])
    for name in ("foreign", "cut", "missing"):
        with pytest.raises(InputError, match=name):
            AccessScorer.load(tmp_path / name)
