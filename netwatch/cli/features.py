"""`netwatch features`"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from netwatch.cli.reading import Files, FlowExports, SamplingRates, Timezone, input_files, reading
from netwatch.cli.tables import refuse_to_replace

PARQUET_SUFFIXES = (".parquet", ".pq")
CSV_SUFFIXES = (".csv", ".txt", "")


def require_csv(output: Path) -> None:
    if output.suffix.lower() not in CSV_SUFFIXES:
        raise typer.BadParameter(f"{output.name} does not end in .csv", param_hint="--output")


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

    from netwatch.outputs.feature_table import write_features
    from netwatch.outputs.files import replacing
    from netwatch.traffic.features.extractor import FEATURES, KDD_FEATURES
    from netwatch.traffic.observer import Observer
    from netwatch.wording import counted

    inputs = input_files(files, flow_exports, timezone, sampling_rates)
    observer = Observer(all_finals=True, features=KDD_FEATURES if kdd else FEATURES)
    refuse_to_replace(output, *inputs.paths)
    with replacing(output) as file, reading(inputs) as batches:
        rows = write_features(observer.observe(batches), file, output.suffix.lower() in PARQUET_SUFFIXES, kdd)
    logging.getLogger(__name__).info("wrote %s", counted(rows, "connection"))
