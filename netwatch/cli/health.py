"""`netwatch health`"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from netwatch.cli.writing import refuse_to_replace, require_csv
lazy from netwatch.health.forecast.history import assess
lazy from netwatch.health.scorer import SHIPPED_MODEL, Scorer
lazy from netwatch.outputs.files import replacing
lazy from netwatch.outputs.health_table import summary_lines, write_health
lazy from netwatch.sources.tables.measurements import read_measurements

LONGEST_HORIZON = 100_000


def health(
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE",
            help="CSV or Parquet with time and any of rtt_seconds, loss_ratio and utilization_ratio; "
            "- for standard input.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .csv file, or - for standard output.")],
    horizon: Annotated[
        int, typer.Option(metavar="N", min=1, max=LONGEST_HORIZON, help="How many rows ahead to forecast.")
    ] = 1,
    model_file: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="A model that `netwatch train-health` wrote.")
    ] = None,
) -> None:
    """Score and forecast a table of round trips, loss and utilisation."""
    refuse_to_replace(output, table, model_file or table)
    require_csv(output)

    scorer = Scorer.load(model_file or SHIPPED_MODEL)
    with replacing(output) as file:
        measured = read_measurements(table)
        scores, costs, forecasts, accuracy = assess(scorer, measured.clocks, measured.conditions, horizon)
        write_health(file, measured.times, measured.places, scores, costs, forecasts)
    for line in summary_lines(scores, horizon, accuracy):
        logging.getLogger(__name__).info("%s", line)
