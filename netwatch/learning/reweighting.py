"""Fits an output layer to the log loss, by iteratively reweighted least squares.

Plain least squares spends its units on making easy rows exactly 1. This spends them on the rows near a boundary.
"""

from dataclasses import replace

import numpy as np

from netwatch.compiling import Array
from netwatch.learning.classifier import hidden_outputs, softmax
from netwatch.learning.inference import Network
from netwatch.learning.task import Rows

_STEPS = 12
_STEP_SHARES = (1, 0.5, 0.2, 0.05, 0)
_RIDGE = 1e-6
_CERTAIN = 0.9999  # such a row adds next to nothing to the curvature


def reweight(network: Network, rows: Rows) -> Network:
    hidden = hidden_outputs(rows.inputs, network.hidden, network.activation)
    terms = np.column_stack([hidden, np.ones(len(hidden), np.float32)])
    shares, layer = rows.weights / rows.weights.sum(dtype=float), network.output

    def loss(layer: Array) -> float:
        return rows.log_loss(softmax(terms @ layer.T)) + _RIDGE / 2 * float(np.square(layer).sum())

    for _ in range(_STEPS):
        chances = softmax(terms @ layer.T)
        errors = (chances - np.eye(len(layer))[rows.labels]) * shares[:, None]
        slope = errors.T.astype(np.float32) @ terms + _RIDGE * layer
        doubted = chances.max(axis=1) < _CERTAIN
        curvature = _curvature(terms[doubted].astype(float), chances[doubted].astype(float), shares[doubted])
        step = np.linalg.solve(curvature, slope.ravel()).reshape(layer.shape).astype(np.float32)
        layer = min((layer - share * step for share in _STEP_SHARES), key=loss)
    return replace(network, output=layer)


def _curvature(terms: Array, chances: Array, shares: Array) -> Array:
    classes = range(chances.shape[1])
    blocks = {
        (a, b): (terms.T * (shares * chances[:, a] * ((a == b) - chances[:, b]))) @ terms
        for a in classes
        for b in classes[a:]
    }
    whole = np.block([[blocks[min(a, b), max(a, b)] for b in classes] for a in classes])
    return whole + _RIDGE * np.eye(len(whole))
