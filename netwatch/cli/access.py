"""`netwatch access`"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from netwatch.cli.writing import refuse_to_replace, require_csv, show
lazy from netwatch.cli.access_run import review_log
lazy from netwatch.outputs.access import summary_json, summary_text
lazy from netwatch.sources.access.columns import Choice

MOST_LISTED = 1000
_MANY = "With commas between, or repeated."


def access(
    log: Annotated[
        Path,
        typer.Argument(
            metavar="LOG",
            help="CSV, JSON lines or Parquet, plain or compressed with gzip, xz or zstd; "
            "- for standard input, where each row is answered as it arrives.",
        ),
    ],
    label: Annotated[str, typer.Option(metavar="COLUMN", help="The column that says granted or denied.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .csv file for the scores, or - for standard output.")
    ] = None,
    state: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Go on from what this file holds, and keep what is learned.")
    ] = None,
    granted: Annotated[
        list[str] | None, typer.Option(metavar="WORDS", help=f"Labels that mean granted, such as 2*. {_MANY}")
    ] = None,
    denied: Annotated[list[str] | None, typer.Option(metavar="WORDS", help="Labels that mean denied.")] = None,
    attributes: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help=f"Judge by these alone. {_MANY}")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COLUMNS", help="Do not judge by these, such as the time.")
    ] = None,
    top: Annotated[
        int, typer.Option(metavar="N", min=0, max=MOST_LISTED, help="How many of the least legitimate to list.")
    ] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Score how legitimate each request in an access log looks, learning as it goes."""
    table_is_printed = str(output) in ("-", "/dev/stdout")
    if as_json and table_is_printed:
        raise typer.BadParameter("the scores and the JSON cannot share standard output", param_hint="--json")
    if output:
        refuse_to_replace(output, log)
        require_csv(output)
    if state:
        refuse_to_replace(state, log, option="--state")
        if str(state) == "-" or (output and os.path.realpath(output) == os.path.realpath(state)):
            raise typer.BadParameter("the state needs a file of its own", param_hint="--state")

    review = review_log(log, Choice(label, *map(_each, (granted, denied, attributes, ignore))), output, state, top)
    if table_is_printed:
        print(summary_text(review), file=sys.stderr)
    else:
        show(summary_json(review) if as_json else summary_text(review))


def _each(options: list[str] | None) -> list[str]:
    return [word for option in options or () for word in option.split(",") if word.strip()]
