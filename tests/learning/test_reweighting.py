import numpy as np
from sklearn.linear_model import LogisticRegression

from netwatch.learning.classifier import hidden_outputs, network_probabilities
from netwatch.learning.elm import draw_units, fit_output
from netwatch.learning.inference import TANH
from netwatch.learning.reweighting import reweight
from netwatch.learning.task import Rows


def test_reaches_the_logistic_regression_of_the_hidden_outputs():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(3000, 4)).astype(np.float32)
    labels = (inputs[:, :3] ** 2 + rng.normal(size=(3000, 3))).argmax(axis=1)
    rows = Rows(inputs, labels, rng.uniform(0.2, 2, 3000).astype(np.float32))
    plain = fit_output(draw_units(rng, inputs, 12).astype(np.float32), TANH, rows, 3)
    hidden = hidden_outputs(inputs, plain.hidden, TANH).astype(float)
    oracle = LogisticRegression(alpha=rows.weights.sum() / 1e6, tol=1e-9, max_iter=5000).fit(
        hidden, labels, rows.weights
    )
    assert np.abs(network_probabilities(reweight(plain, rows), inputs) - oracle.predict_proba(hidden)).max() < 0.01
