from dataclasses import replace

import numpy as np
import pytest

from netwatch.columns import Categorical
from netwatch.errors import InputError
from netwatch.learning.ensemble import Ensemble
from tests.learning.tables import overlapping


def labelled(labels):
    names, codes = np.unique(labels, return_inverse=True)
    return Categorical(codes, tuple(map(str, names)))


def train(table, labels, **settings):
    return Ensemble.train(
        table, labelled(labels), **{"seed": 0, "method": "elm-ga", "settings": {"elm": {"max_hidden": 4}}} | settings
    )


def verdicts(model, table):
    return np.take(model.classes, model.decide(table).codes)


def lopsided(seed, rows):
    """Overlapping classes, with about one attack to ten normal rows."""
    inputs, labels, _ = overlapping(seed, rows)
    kept = (labels == "normal") | (np.arange(rows) % 10 == 0)
    return {"x": inputs[kept, 0]}, labels[kept]


def test_only_the_ensemble_alarms_on_what_training_never_showed():
    rng = np.random.default_rng(0)
    attack = np.arange(1000) < 300
    table = {"size": rng.normal(100 + 900 * attack, 10), "rate": rng.normal(50, 5, 1000)}
    model = train(table, np.where(attack, "dos", "normal"), method="ensemble")
    fresh = {"size": np.array([100, 1000, 2]), "rate": np.array([50, 50, 50])}
    assert verdicts(model, fresh).tolist() == ["normal", "dos", "dos"]
    assert verdicts(replace(model, policy=replace(model.policy, novel_share=0)), fresh)[2] == "normal"
    assert model.novelty(fresh)[0] < 0.9 < 0.99 < model.novelty(fresh)[2]


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_the_false_positive_rate_holds_on_fresh_rows(rate):
    table, labels = lopsided(1, 20_000)
    model = train(*lopsided(0, 12_000), false_positive_rate=rate, settings={"elm": {"max_hidden": 2}})
    assert (verdicts(model, table)[labels == "normal"] != "normal").mean() == pytest.approx(rate, rel=0.35)


def test_confidence_is_for_rows_as_they_come_although_classes_are_balanced():
    table, labels = lopsided(1, 40_000)
    model = train(*lopsided(0, 8000), method="ga-mlp")
    said, confidence = verdicts(model, table), model.decide(table).confidence
    for name in "dos", "normal":
        assert confidence[said == name].mean() == pytest.approx((labels[said == name] == name).mean(), abs=0.06)


def test_a_class_of_one_row_and_no_normal_class(tmp_path):
    table = {"x": np.r_[np.zeros(40), np.full(40, 10), 5000]}
    labels = ["a"] * 40 + ["b"] * 40 + ["c"]
    train(table, labels).save(tmp_path / "model", {})
    model = Ensemble.load(tmp_path / "model")
    assert verdicts(model, table).tolist() == labels
    assert list(model.networks) == list(model.history) == ["elm"]
    assert np.isnan([model.decide(table).attack_score, model.novelty(table)]).all()
    with pytest.raises(InputError, match='named "normal"'):
        train(table, labels, false_positive_rate=0.1)


def test_the_papers_preset_has_its_shape_and_keeps_the_telling_inputs():
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=600)
    table = {f"noise{index}": rng.normal(size=600) for index in range(40)}
    table |= {f"bit{index}": labels >> index & 1 for index in range(3)}
    model = train(table, labels, method="ga-mlp", preset="paper")
    network = model.networks["mlp"]
    assert (network.inputs, network.hidden.size + network.output.size, len(model.history["mlp"])) == (34, 1125, 11)
    assert {"bit0", "bit1", "bit2"} <= {each.column for each in model.encoder.inputs}
    assert model.validation["mlp"]["accuracy"] > 0.95


@pytest.mark.parametrize("settings", [{"method": "svm"}, {"preset": "paper"}, {"false_positive_rate": 1}])
def test_wrong_settings(settings):
    with pytest.raises(InputError):
        train(*lopsided(0, 100), **settings)
