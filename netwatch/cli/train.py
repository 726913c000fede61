"""`netwatch train`"""

import logging
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
lazy import numpy as np

from netwatch.cli.reading import TableFile
from netwatch.cli.writing import refuse_to_replace, show, writable_model_path
lazy from netwatch.learning.ensemble import Ensemble
lazy from netwatch.learning.task import NORMAL
lazy from netwatch.outputs.scores import validation_text
lazy from netwatch.outputs.training_progress import training_progress
lazy from netwatch.sources.tables.reader import Labelled, read_labelled
lazy from netwatch.sources.tables.sheet import listed
lazy from netwatch.wording import counted

log = logging.getLogger(__name__)

RARE_ROWS = 10


class Method(StrEnum):
    ENSEMBLE = "ensemble"
    ELM_GA = "elm-ga"
    GA_MLP = "ga-mlp"


class Preset(StrEnum):
    PAPER = "paper"


def _rate(text: str) -> float:
    try:
        rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        rate = 0
    if not 0 < rate < 1:
        raise typer.BadParameter(f"{text!r} is not a rate between 0 and 1, such as 0.01 or 1%")
    return rate


def train(
    table: TableFile,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of classes, if it is not named label or class.")
    ] = None,
    method: Annotated[Method | None, typer.Option(help="The classifier. The default, ensemble, has both.")] = None,
    preset: Annotated[Preset | None, typer.Option(help="Train ga-mlp exactly as its paper does.")] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The same seed and table give the same model.")] = 0,
    false_positive_rate: Annotated[
        float | None,
        typer.Option(
            parser=_rate, metavar="RATE", help="The share of normal rows that may raise an alarm, such as 1%."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Do not learn from this column. May be repeated.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Learn from a column that would be left out.")
    ] = None,
) -> None:
    """Train a classifier on a labelled table."""
    if preset and method not in (None, Method.GA_MLP):
        raise typer.BadParameter("the paper's preset is for --method ga-mlp", param_hint="--preset")
    refuse_to_replace(output, table)
    target = writable_model_path(output)

    rows = read_labelled(table, label, ignore or (), keep or ())
    _describe(rows)
    method = method or (Method.GA_MLP if preset else Method.ENSEMBLE)
    with training_progress() as progress:
        model = Ensemble.train(
            rows.table,
            rows.labels,
            seed=seed,
            method=method.value,
            false_positive_rate=false_positive_rate,
            kinds=rows.kinds,
            preset=preset.value if preset else None,
            progress=progress,
        )
    about = {"table": table.name, "rows": len(rows.labels.codes), "label": rows.label, "left_out": rows.left_out}
    model.save(target, about | {"method": method, "preset": preset, "false_positive_rate": false_positive_rate})
    log.info("wrote %s", output)
    show(validation_text(model.classes, model.validation))


def _describe(rows: Labelled) -> None:
    sizes = dict(zip(rows.labels.names, np.bincount(rows.labels.codes), strict=True))
    log.info("learning from %s and %s", counted(len(rows.labels.codes), "row"), counted(len(rows.table), "column"))
    log.info("classes, from column %s: %s", rows.label, ", ".join(f"{name} {size:,}" for name, size in sizes.items()))
    if rows.left_out:
        reasons = ", ".join(f"{name} ({reason})" for name, reason in rows.left_out.items())
        log.info("left out: %s; --keep COLUMN overrides that", reasons)
    if rare := [name for name, size in sizes.items() if size < RARE_ROWS]:
        log.warning("fewer than %d rows, too few to learn or to score well: %s", RARE_ROWS, listed(rare))
    if NORMAL not in sizes:
        log.warning("no class is named normal or benign, so false positives cannot be measured or limited")
