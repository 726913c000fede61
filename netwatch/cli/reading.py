"""What the commands that read traffic or tables share."""

import contextlib
import logging
import signal
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from netwatch.errors import InputError
from netwatch.reading import Reading, sampling_rate, zone
lazy from netwatch.sources.files import InputFiles

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE",
        help="Captures or flow logs, plain or compressed with gzip, xz or zstd; folders of them; - for standard input.",
    ),
]
TableFile = Annotated[
    Path,
    typer.Argument(
        metavar="TABLE",
        help="CSV, Parquet or a KDD file, plain or compressed with gzip, xz or zstd; - for standard input.",
    ),
]
FlowExports = Annotated[
    bool, typer.Option("--flow-exports", help="The captures hold NetFlow, IPFIX or sFlow datagrams: read their flows.")
]
Timezone = Annotated[
    str, typer.Option(metavar="ZONE", help="For times in logs that carry no zone: Europe/Prague, +02:00 or UTC.")
]
SamplingRates = Annotated[
    list[str] | None,
    typer.Option(
        "--sampling-rate", metavar="[EXPORTER=]N", help="Flows count one packet in N, whatever the exporter announces."
    ),
]
SECONDS_BEFORE_PROGRESS = 1.0


def reading_options(flow_exports: bool, timezone: str, sampling_rates: list[str] | None) -> Reading:
    with _as_usage_error("--timezone"):
        chosen_zone = zone(timezone)
    with _as_usage_error("--sampling-rate"):
        rates = dict(sampling_rate(*text.rpartition("=")[::2]) for text in sampling_rates or [])
    return Reading(flow_exports=flow_exports, timezone=chosen_zone, sampling_rate=rates)


@contextlib.contextmanager
def _as_usage_error(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


@contextlib.contextmanager
def watching(files: InputFiles) -> Iterator[Reading]:
    """The option for a progress bar, which shows if the files take long and a terminal is watching."""
    if files.size is None:
        signal.signal(signal.SIGINT, _wait_for_the_pipe)
    with contextlib.ExitStack() as stack:
        yield Reading(progress=_progress_bar(files.size, stack) if sys.stderr.isatty() else None)


def _wait_for_the_pipe(*_: object) -> None:
    """Ctrl-C is how `tcpdump -w - | netwatch analyze -` ends: tcpdump closes the pipe, and the report follows."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    logging.getLogger(__name__).info("finishing once the input ends; interrupt again to give up")


def _progress_bar(size: int | None, stack: contextlib.ExitStack) -> Callable[[int], None]:
    columns = "Reading", BarColumn(), DownloadColumn(), TimeRemainingColumn()
    progress = Progress(*columns, console=Console(file=sys.stderr), transient=True, redirect_stdout=False)
    task, began = progress.add_task("", total=size), time.monotonic()

    def show(bytes_read: int) -> None:
        if not progress.live.is_started and time.monotonic() - began > SECONDS_BEFORE_PROGRESS:
            stack.enter_context(progress)
        progress.update(task, completed=bytes_read)

    return show
