"""`netwatch features`"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from netwatch.cli.reading import Files, FlowExports, SamplingRates, Timezone, reading_options, watching
from netwatch.cli.writing import CSV_SUFFIXES, refuse_to_replace
lazy from netwatch.api import feature_tables
lazy from netwatch.outputs.feature_table import write_features
lazy from netwatch.outputs.files import replacing
lazy from netwatch.sources.files import InputFiles
lazy from netwatch.wording import counted

PARQUET_SUFFIXES = (".parquet", ".pq")


def features(
    files: Files,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .csv or .parquet file, or - for CSV on standard output.")
    ],
    kdd: Annotated[bool, typer.Option("--kdd", help="Exactly the 41 KDD columns.")] = False,
    flow_exports: FlowExports = False,
    timezone: Timezone = "UTC",
    sampling_rates: SamplingRates = None,
) -> None:
    """Write a row of features for each connection."""
    if output.suffix.lower() not in PARQUET_SUFFIXES + CSV_SUFFIXES:
        raise typer.BadParameter(f"{output.name} ends in neither .csv nor .parquet", param_hint="--output")

    reading = reading_options(flow_exports, timezone, sampling_rates)

    inputs = InputFiles(files)
    refuse_to_replace(output, *inputs.paths)
    with replacing(output) as file, watching(inputs) as progress:
        tables = feature_tables(files, kdd, reading | progress)
        rows = write_features(tables, file, output.suffix.lower() in PARQUET_SUFFIXES, kdd)
    logging.getLogger(__name__).info("wrote %s", counted(rows, "connection"))
