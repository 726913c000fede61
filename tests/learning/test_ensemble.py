import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch.columns import Categorical
from netwatch.errors import InputError
from netwatch.learning.ensemble import KIND, Ensemble
from netwatch.learning.model_file import read_model, write_model

CLASSES = ("normal", "r2l", "probe", "dos")


def traffic(seed, rows):
    """Floods are large, and probes are TCP with no known reply."""
    rng = np.random.default_rng(seed)
    large, silent, protocol = rng.random(rows) < 0.3, rng.random(rows) < 0.5, rng.integers(2, size=rows)
    table = {
        "bytes": rng.integers(1, 1000, rows) + large * 10**6,
        "reply": np.where(silent, np.nan, rng.random(rows)),
        "protocol": Categorical(protocol, ("tcp", "udp")),
        "noise": rng.random(rows) < 0.5,
    }
    return table, Categorical(np.select([large, silent & (protocol == 0)], [3, 2]), CLASSES)


def take(table, rows):
    return {
        name: column._replace(codes=column.codes[rows]) if isinstance(column, Categorical) else column[rows]
        for name, column in table.items()
    }


def train():
    return Ensemble.train(*traffic(0, 600), seed=5, groups=np.arange(600) // 20, settings={"elm": {"max_hidden": 16}})


@pytest.fixture(scope="module")
def model():
    return train()


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model", {"data": "generated"})
    return tmp_path / "model"


def test_classifies_fresh_rows(model):
    table, labels = traffic(1, 2000)
    probabilities = model.probabilities(table | {"extra": np.zeros(1)})
    assert model.classes == ("normal", "probe", "dos")
    assert model.features == ("bytes", "reply", "protocol", "noise")
    assert probabilities.dtype == np.float32
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    assert (np.take(model.classes, probabilities.argmax(axis=1)) == np.take(CLASSES, labels.codes)).all()


@given(st.integers(0, 9000), st.sampled_from([0, 1, 2, 63, 64, 65, 4096, 4097]), st.sampled_from([1, 3, -1]))
def test_a_row_gets_the_same_bits_in_any_batch(model, start, count, step):
    table, _ = traffic(2, 9000)
    rows = np.arange(9000)[start : start + count][::step]
    np.testing.assert_array_equal(model.probabilities(take(table, rows)), model.probabilities(table)[rows], strict=True)
    np.testing.assert_array_equal(model.decide(take(table, rows)), np.array(model.decide(table))[:, rows])


def test_a_missing_column_is_named(model):
    table, _ = traffic(0, 3)
    del table["reply"]
    with pytest.raises(InputError, match="needs: reply"):
        model.probabilities(table)


def test_a_saved_model_gives_the_same_bits(model, path):
    table, _ = traffic(3, 100)
    assert Ensemble.load(path).probabilities(table).tobytes() == model.probabilities(table).tobytes()
    np.testing.assert_array_equal(Ensemble.load(path).decide(table), model.decide(table))
    assert Ensemble.load(path).history == model.history
    header, _ = read_model(path, KIND)
    assert (header["about"], header["seed"]) == ({"data": "generated"}, 5)
    assert header["validation"].keys() == {"elm", "mlp", "ensemble", "verdicts"}
    assert header["validation"]["elm"]["rows"] % 20 == 0


def test_training_again_writes_the_same_file(path):
    before = path.read_bytes()
    train().save(path, {"data": "generated"})
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda header, arrays: arrays.pop("mlp.output"),
        lambda header, arrays: arrays["elm.hidden"].fill(np.nan),
        lambda header, arrays: arrays["mlp.output"].fill(3e38),
        lambda header, arrays: arrays.update({"elm.hidden": arrays["elm.hidden"][1:]}),
        lambda header, arrays: arrays.update({"mlp.hidden": arrays["mlp.hidden"][:, 1:]}),
        lambda header, arrays: arrays.update({"mlp.hidden": arrays["mlp.hidden"].astype(int)}),
        lambda header, arrays: arrays.update({"mlp.hidden": arrays["mlp.hidden"].ravel()}),
        lambda header, arrays: header.pop("inputs"),
        lambda header, arrays: header["inputs"].pop(),
        lambda header, arrays: header["inputs"][0].update(gain="nan"),
        lambda header, arrays: header["inputs"][0].update(centre=[1]),
        lambda header, arrays: header["inputs"][0].update(kind="other"),
        lambda header, arrays: header["features"].pop(),
        lambda header, arrays: header["classes"].pop(),
        lambda header, arrays: header.update(classes=[1, 2, 3]),
        lambda header, arrays: header.update(elm_share=2),
        lambda header, arrays: header["activations"].update(elm="relu"),
        lambda header, arrays: arrays.pop("novelty.scale"),
        lambda header, arrays: arrays["novelty.scale"].fill(np.nan),
        lambda header, arrays: arrays.update({"novelty.clusters": arrays["novelty.clusters"][:, 2:].copy()}),
        lambda header, arrays: header["policy"].update(threshold="high"),
        lambda header, arrays: header["policy"]["calibration"].pop(),
        lambda header, arrays: header.update(about=3),
        lambda header, arrays: header.update(about={"usual": []}),
        lambda header, arrays: header.update(about={"usual": {"count": "many"}}),
        lambda header, arrays: header.update(classes=["normal"] * len(header["classes"])),
        lambda header, arrays: header.update(classes=["\ud800", *header["classes"][1:]]),
        lambda header, arrays: header["inputs"][0].update(category=[]),
        lambda header, arrays: header["inputs"][0].update(gain=1e300),
        lambda header, arrays: arrays.update(
            {"elm.hidden": arrays["elm.hidden"][[0] * 70_000], "elm.output": arrays["elm.output"][:, [0] * 70_001]}
        ),
    ],
)
def test_an_inconsistent_model_is_refused(path, damage):
    header, arrays = read_model(path, KIND)
    damage(header, arrays)
    write_model(path, KIND, header, arrays)
    with pytest.raises(InputError, match="damaged model"):
        Ensemble.load(path)


def test_loading_imports_nothing_of_training(path):
    script = (
        "import pathlib, sys; from netwatch.learning.ensemble import Ensemble;"
        "Ensemble.load(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True).stdout
    own = {name.rpartition(".")[2] for name in modules.split() if name.startswith("netwatch.learning.")}
    assert own == {"decision", "encoding", "ensemble", "inference", "model_file", "novelty", "tiles"}
    assert "sklearn" not in modules
