"""Samples a pipeline's connections, to tell how unlike the model's training rows they have become."""

from collections import deque

import numpy as np

from netwatch.columns import Table, take
from netwatch.compiling import Array
from netwatch.learning.ensemble import Ensemble

SAMPLE, MEMORY, FEWEST = 32, 4096, 30  # connections
UNFAMILIAR = 0.99
FORGET_SECONDS = 600


class Drift:
    def __init__(self, now: float) -> None:
        self._sampled: Table = {}
        self._sampled_at = now
        self._unfamiliar: deque[bool] = deque(maxlen=MEMORY)

    def offer(self, features: Table, rows: Array) -> None:
        """Only the first offer after each `judge` is sampled."""
        self._sampled = self._sampled or take(features, rows[:: len(rows) // SAMPLE + 1])

    def judge(self, classifier: Ensemble, now: float) -> None:
        if self._sampled.keys() >= set(classifier.features):
            drift = classifier.drift(self._sampled)
            self._unfamiliar.extend((drift[~np.isnan(drift)] > UNFAMILIAR).tolist())
            self._sampled_at = now
        elif now - self._sampled_at > FORGET_SECONDS:
            self.forget()
        self._sampled = {}

    def forget(self) -> None:
        self._unfamiliar.clear()

    @property
    def unfamiliar_ratio(self) -> float | None:
        return sum(self._unfamiliar) / len(self._unfamiliar) if len(self._unfamiliar) >= FEWEST else None
