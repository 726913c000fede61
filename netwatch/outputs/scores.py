"""What `train` and `evaluate` print. Names come from tables, so they are never markup or control characters."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from rich.cells import cell_len

from netwatch.learning.scoring import Confusion, Roc
from netwatch.outputs.plain_text import printable
from netwatch.wording import counted

FALSE_POSITIVE_RATES = (0.001, 0.01, 0.05, 0.1)
ROC_POINTS = 201


def evaluation_json(confusion: Confusion, roc: Roc | None, label: str, unseen: list[str]) -> str:
    curve = roc.thinned(ROC_POINTS)._asdict() if roc else {}
    document = {
        "rows": int(confusion.counts.sum()),
        "label": label,
        "classes": confusion.classes,
        "unseen_classes": unseen,
        "confusion": confusion.counts.tolist(),
        "accuracy": confusion.accuracy,
        "binary_accuracy": confusion.binary_accuracy,
        "detection_rate": confusion.detection_rate,
        "false_positive_rate": confusion.false_positive_rate,
        "recall": confusion.recall,
        "precision": confusion.precision,
        "kdd_cost": confusion.kdd_cost,
        "roc_auc": roc.area if roc else None,
        "roc": {name: rates.tolist() for name, rates in curve.items()} or None,
    }
    return json.dumps(document, indent=2, allow_nan=False)


def evaluation_text(confusion: Confusion, roc: Roc | None) -> str:
    recall, precision = confusion.recall, confusion.precision
    matrix = [
        ["actual \\ predicted", *confusion.classes, "recall"],
        *(
            [name, *(f"{count:,}" for count in counts), exact_percent(recall[name])]
            for name, counts in zip(confusion.classes, confusion.counts, strict=True)
        ),
        ["precision", *map(exact_percent, precision.values()), ""],
    ]
    totals = [
        ["Accuracy", exact_percent(confusion.accuracy)],
        ["Accuracy, attack or normal", exact_percent(confusion.binary_accuracy)],
        ["Attacks detected", exact_percent(confusion.detection_rate)],
        ["False-positive rate", exact_percent(confusion.false_positive_rate)],
        ["Area under the ROC curve", f"{roc.area:.4f}" if roc else "-"],
    ]
    if confusion.kdd_cost is not None:
        totals.append(["KDD Cup 99 cost", f"{confusion.kdd_cost:.4f}"])
    parts = [counted(int(confusion.counts.sum()), "row"), _aligned(totals), _aligned(matrix)]
    if roc:
        limits = ["ROC: with false positives up to", *(f"{100 * rate:g}%" for rate in FALSE_POSITIVE_RATES)]
        found = ["attacks detected", *(exact_percent(roc.detection_rate_at(rate)) for rate in FALSE_POSITIVE_RATES)]
        parts.append(_aligned([limits, found]))
    return "\n\n".join(parts)


def validation_text(classes: Iterable[str], validation: Mapping[str, Mapping[str, Any]]) -> str:
    """A column for each network, and for the model as a whole."""
    scores = list(validation.values())
    return _aligned(
        [
            [f"On {counted(scores[0]['rows'], 'validation row')}", *validation],
            ["Accuracy", *(exact_percent(each["accuracy"]) for each in scores)],
            ["False-positive rate", *(exact_percent(each["false_alarm_rate"]) for each in scores)],
            *([f"Recall of {name}", *(exact_percent(each["recall"][name]) for each in scores)] for name in classes),
        ]
    )


def exact_percent(share: float | None) -> str:
    """Never 0% for some, or 100% for nearly all."""
    return "-" if share is None else f"{min(max(share, 0.0001), 0.9999) if 0 < share < 1 else share:.2%}"


def _aligned(rows: list[list[str]]) -> str:
    """Not a Rich table, which would cut numbers short to fit the terminal."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:], strict=True)]).rstrip())
    return "\n".join(lines)
