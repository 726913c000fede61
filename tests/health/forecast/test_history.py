import numpy as np

from netwatch.health.forecast import history
from netwatch.health.scorer import Scorer
from netwatch.units import MINUTE


def test_the_size_of_a_pass_changes_nothing(monkeypatch):
    rng, rows = np.random.default_rng(0), np.arange(1000)
    conditions = np.column_stack([0.02 + rng.exponential(0.01, 1000), rng.random(1000) ** 8 / 10, rows % 300 / 300])
    conditions[rng.random(conditions.shape) < 0.05] = np.nan
    whole = history.assess(Scorer.load(), rows * MINUTE, conditions, horizon=5)
    monkeypatch.setattr(history, "_ROWS_PER_PASS", 37)
    np.testing.assert_equal(history.assess(Scorer.load(), rows * MINUTE, conditions, horizon=5), whole)
