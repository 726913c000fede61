"""`netwatch classify`"""

import logging
from pathlib import Path
from typing import Annotated

import typer
lazy import numpy as np

from netwatch.cli.reading import TableFile
from netwatch.cli.writing import refuse_to_replace, require_csv
lazy from netwatch.learning.ensemble import Ensemble
lazy from netwatch.outputs.classified import write_classified
lazy from netwatch.outputs.files import replacing
lazy from netwatch.sources.tables.reader import read_unlabelled
lazy from netwatch.wording import counted


def classify(
    table: TableFile,
    model_file: Annotated[Path, typer.Option("--model", metavar="MODEL", help="A model that `netwatch train` wrote.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv file, or - for standard output.")],
) -> None:
    """Write the category of each row of a table."""
    refuse_to_replace(output, table, model_file)
    require_csv(output)

    model = Ensemble.load(model_file)
    with replacing(output) as file:
        features, identity = read_unlabelled(table, model)
        decision = model.decide(features)
        write_classified(file, identity, model.classes, decision)
    sizes = zip(model.classes, np.bincount(decision.codes), strict=False)
    found = ", ".join(f"{name} {size:,}" for name, size in sizes if size)
    logging.getLogger(__name__).info("wrote %s: %s", counted(len(decision.codes), "row"), found)
