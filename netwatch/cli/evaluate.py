"""`netwatch evaluate`"""

import contextlib
import logging
from pathlib import Path
from typing import Annotated

import typer

from netwatch.cli.reading import TableFile
from netwatch.cli.writing import refuse_to_replace, show
lazy from netwatch.columns import Categorical
lazy from netwatch.learning.ensemble import Ensemble
lazy from netwatch.learning.scoring import Confusion, Roc
lazy from netwatch.learning.task import NORMAL
lazy from netwatch.outputs.files import STANDARD_OUTPUT, replacing
lazy from netwatch.outputs.pages.evaluation import class_curves, evaluation_page
lazy from netwatch.outputs.scores import evaluation_json, evaluation_text
lazy from netwatch.sources.tables.reader import read_for_scoring
lazy from netwatch.sources.tables.sheet import listed

log = logging.getLogger(__name__)


def evaluate(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="A model that `netwatch train` wrote.")],
    table: TableFile,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of classes, if not the one used in training.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the tables.")] = False,
    report: Annotated[Path | None, typer.Option(help="Also write the scores and curves as one HTML file.")] = None,
) -> None:
    """Score a classifier on a labelled table."""
    if report:
        refuse_to_replace(report, model_file, table, option="--report")
    if report == STANDARD_OUTPUT and as_json:
        raise typer.BadParameter("--json and --report each need an output of their own")
    with replacing(report) if report else contextlib.nullcontext() as page:
        model = Ensemble.load(model_file)
        rows = read_for_scoring(table, model, label)
        if unseen := [name for name in rows.labels.names if name not in model.classes]:
            log.warning(
                "the model never saw these classes, so it cannot name them, only detect them: %s", listed(unseen)
            )
        decision = model.decide(rows.table)
        confusion = Confusion.of(rows.labels, Categorical(decision.codes, model.classes))
        normal = rows.labels.names.index(NORMAL) if NORMAL in rows.labels.names else -1
        roc = Roc.of(rows.labels.codes != normal, decision.attack_score)
        if page:
            curves = class_curves(model, rows.table, rows.labels, decision.attack_score)
            page.write(evaluation_page((model_file, table), model, confusion, roc, curves, unseen))
    if report != STANDARD_OUTPUT:
        show(evaluation_json(confusion, roc, rows.label, unseen) if as_json else evaluation_text(confusion, roc))
