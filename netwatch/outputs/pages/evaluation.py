"""What `evaluate --report` writes."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netwatch.columns import Categorical, Table
from netwatch.compiling import Array
from netwatch.learning.decision import NORMAL
from netwatch.learning.ensemble import Ensemble
from netwatch.learning.scoring import Confusion, Roc
from netwatch.outputs.pages.charts import Chart, Scale, Tick, paths, round_up
from netwatch.outputs.pages.rendering import render
from netwatch.outputs.scores import FALSE_POSITIVE_RATES, ROC_POINTS, exact_percent

MOST_CURVES = 12
_RATE_TICKS = [Tick(at, f"{at}%") for at in (0, 50, 100)]


class Figure(NamedTuple):
    chart: Chart
    x_ticks: list[Tick]


def class_curves(model: Ensemble, table: Table, labels: Categorical, attack_scores: Array) -> dict[str, Roc]:
    """For the largest classes: against normal rows by the attack score, or else against the rest by probability."""
    sizes = np.bincount(labels.codes, minlength=len(labels.names))
    largest = [(labels.names[code], labels.codes == code) for code in np.argsort(-sizes, kind="stable")[:MOST_CURVES]]
    if NORMAL in labels.names and NORMAL in model.classes:
        normal = labels.codes == labels.names.index(NORMAL)
        curves = {
            f"{name} against normal": Roc.of(rows[rows | normal], attack_scores[rows | normal])
            for name, rows in largest
            if name != NORMAL and len(largest) > 2  # a lone attack's curve is the overall one
        }
    else:
        chances = dict(zip(model.classes, model.probabilities(table).T, strict=True))
        curves = {f"{name} against the rest": Roc.of(rows, chances[name]) for name, rows in largest if name in chances}
    return {name: curve for name, curve in curves.items() if curve}


def evaluation_page(
    files: tuple[Path, Path],
    model: Ensemble,
    confusion: Confusion,
    roc: Roc | None,
    curves: Mapping[str, Roc],
    unseen: list[str],
) -> bytes:
    """`files` are the model's and the table's."""
    shares = confusion.counts / np.maximum(confusion.counts.sum(axis=1, keepdims=True), 1)
    curves = {"All attacks against normal": roc, **curves} if roc else curves
    return render(
        "evaluation.html",
        names=[file.name for file in files],
        confusion=confusion,
        counts=confusion.counts.tolist(),
        recall=confusion.recall,
        shades=np.digitize(shares, (0, 0.02, 0.2, 0.6), right=True).tolist(),
        roc=roc,
        rates=FALSE_POSITIVE_RATES,
        curves=[_roc_figure(name, curve) for name, curve in curves.items()],
        histories=list(_history_figures(model)),
        unseen=unseen,
        exact=exact_percent,
    )


def _roc_figure(name: str, roc: Roc) -> Figure:
    across, up = Scale(0, 1), Scale(1, 0)
    run = [(across.at(x), up.at(y)) for x, y in zip(*roc.thinned(ROC_POINTS), strict=True)]
    ticks = [Tick(100 - at, label) for at, label in _RATE_TICKS]
    return Figure(Chart(name, f"area {roc.area:.4f}", *paths([run]), ticks), _RATE_TICKS)


def _history_figures(model: Ensemble) -> Iterator[Figure]:
    """Older models have none, and nothing checks a history when a model is loaded."""
    for name, costs in model.history.items():
        if costs and isinstance(costs, list) and all(map(_is_cost, costs)):
            last = max(len(costs) - 1, 1)
            across, up = Scale(0, last), Scale(round_up(max(*costs, 1e-9)), 0)
            line, area = paths([[(across.at(step), up.at(cost)) for step, cost in enumerate(costs)]])
            ticks = [Tick(up.at(cost), f"{cost:.3g}") for cost in (0, up.first / 2, up.first)]
            chart = Chart(name.upper(), f"{costs[0]:.4g} to {costs[-1]:.4g}", line, area, ticks)
            yield Figure(chart, [Tick(across.at(step), str(step)) for step in sorted({0, last // 2, last})])


def _is_cost(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value < 1e18
