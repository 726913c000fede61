"""The short run: always the same cases."""

import warnings

import pytest

from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.errors import InputError
from netwatch.learning.ensemble import KIND, Ensemble
from netwatch.learning.model_file import read_model, write_model
from tests.fuzzing.cases import TARGETS, run_case

CASES = {"capture": 20, "packet": 8, "content": 5, "flow": 15, "log": 25, "rule": 40, "model": 40, "table": 40}


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input_is_used_or_refused(target, tmp_path_factory):
    accepted = [run_case(target, number, tmp_path_factory.mktemp(target)) for number in range(CASES[target])]
    assert any(accepted), "every case was refused, so nothing behind the reader was tried"


@pytest.mark.parametrize(
    ("fault", "finding"),
    [(lambda *_: [][0], IndexError), (lambda *_: warnings.warn("overflow", stacklevel=1), AssertionError)],
)
def test_an_exception_or_a_warning_is_a_finding(monkeypatch, tmp_path, fault, finding):
    monkeypatch.setitem(TARGETS, "faulty", fault)
    with pytest.raises(finding):
        run_case("faulty", 0, tmp_path)


def test_a_model_whose_activations_are_a_list_of_numbers_is_refused(tmp_path):
    header, arrays = read_model(SHIPPED_MODEL, KIND)
    write_model(tmp_path / "odd.npz", KIND, header | {"activations": [2**70]}, arrays)
    with pytest.raises(InputError, match="damaged"):
        Ensemble.load(tmp_path / "odd.npz")
