"""How well legitimacies foretold the labels, over any number of rows in fixed memory."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array

DECIMALS = 5  # of a legitimacy as it is written, so the measures are exactly those of the output
STEPS = 10**DECIMALS


class Measures(NamedTuple):
    """All need a labelled row. RRSE and AUC need both labels."""

    mae: float | None = None
    rmse: float | None = None
    rrse: float | None = None  # the RMSE over that of always giving the share granted
    auc: float | None = None


class Quality:
    def __init__(self) -> None:
        self._counts = np.zeros((2, STEPS + 1), np.int64)  # by label, then by legitimacy

    def add(self, legitimacy: Array, granted: Array) -> None:
        labelled = ~np.isnan(granted)
        np.add.at(self._counts, (granted[labelled].astype(int), np.rint(legitimacy[labelled] * STEPS).astype(int)), 1)

    def measures(self) -> Measures:
        denied, granted = self._counts.astype(float)
        rows, pairs = denied.sum() + granted.sum(), denied.sum() * granted.sum()
        if not rows:
            return Measures()
        by_error, errors = denied + granted[::-1], np.arange(STEPS + 1) / STEPS
        mae, rmse = float(by_error @ errors / rows), float(np.sqrt(by_error @ errors**2 / rows))
        if not pairs:
            return Measures(mae, rmse)
        ranked_rightly = granted @ (denied.cumsum() - denied / 2)
        return Measures(mae, rmse, float(rmse * rows / np.sqrt(pairs)), float(ranked_rightly / pairs))
