import numpy as np
import pytest
from sklearn import metrics

from netwatch.detection.access.quality import Quality


@pytest.mark.parametrize("decimals", [1, 5])
def test_it_agrees_with_scikit_learn(decimals):
    random, quality = np.random.default_rng(decimals), Quality()
    scores = random.beta(2, 0.5, 5000).round(decimals)
    labels = np.where(random.random(5000) < 0.1, np.nan, random.random(5000) < scores)
    for part in np.array_split(np.arange(5000), 7):
        quality.add(scores[part], labels[part])
    known = labels[~np.isnan(labels)], scores[~np.isnan(labels)]
    errors = metrics.mean_absolute_error(*known), metrics.root_mean_squared_error(*known)
    expected = (*errors, (1 - metrics.r2_score(*known)) ** 0.5, metrics.roc_auc_score(*known))
    assert quality.measures() == pytest.approx(expected, abs=1e-12)


def test_what_is_undefined_is_none():
    quality = Quality()
    quality.add(np.array([0.5]), np.array([np.nan]))
    assert quality.measures() == (None,) * 4
    quality.add(np.array([0.75]), np.ones(1))
    assert quality.measures() == (0.25, 0.25, None, None)
