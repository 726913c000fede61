import numpy as np
import pytest

from netwatch.columns import Categorical, run_starts, take
from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.detection.rules import load_rules
from netwatch.detection.verdicts import Judge
from netwatch.learning.ensemble import Ensemble
from netwatch.sources.files import InputFiles
from netwatch.traffic.observer import Observer
from tests.support import SAMPLE


def test_a_run_ends_where_any_column_changes_and_unknowns_are_alike():
    table = {
        "size": np.array([1, 1, np.nan, np.nan, np.nan, 2], np.float32),
        "state": Categorical(np.array([0, 0, 0, 0, 1, 1], np.uint8), ("open", "closed")),
        "strided": np.zeros((6, 2), np.bool_)[:, 0],
    }
    assert run_starts(table, most=4).tolist() == [0, 2, 4, 5]
    assert run_starts(table, most=3) is None


@pytest.mark.parametrize("most_copies", [1, 3, 20])
def test_a_connection_gets_the_same_verdict_however_often_it_is_repeated(most_copies):
    model = Ensemble.load(SHIPPED_MODEL)
    judge = Judge(model, load_rules(None))
    records, features, *_ = next(Observer(features=judge.features).observe(InputFiles([SAMPLE]).batches()))
    random = np.random.default_rng(0)
    rows = random.permutation(len(records)).repeat(random.integers(1, most_copies + 1, len(records)))
    verdicts, confidences = judge.verdicts(records[rows], take(features, rows))
    assert len(set(verdicts)) > 2
    assert (verdicts == judge.verdicts(records, features)[0][rows]).all()
    assert (confidences == 1 - model.probabilities(features)[rows, model.classes.index("normal")]).all()
