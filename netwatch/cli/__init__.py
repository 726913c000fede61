"""The command line. Commands import what they need when they run, so that `--help` is quick."""

import gc
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from netwatch.cli.access import access
from netwatch.cli.analyze import analyze
from netwatch.cli.classify import classify
from netwatch.cli.evaluate import evaluate
from netwatch.cli.features import features
from netwatch.cli.feedback import feedback
from netwatch.cli.health import health
from netwatch.cli.health_model import explain_health, train_health
from netwatch.cli.incidents import incidents
from netwatch.cli.messages import MessageHandler
from netwatch.cli.run import check, run
from netwatch.cli.train import train
from netwatch.errors import InputError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    analyze,
    run,
    check,
    incidents,
    feedback,
    features,
    train,
    evaluate,
    classify,
    health,
    train_health,
    explain_health,
    access,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("netwatch", version("netwatch"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Finds intrusions and scores network health."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin on the cores that we need
    log = logging.getLogger("netwatch")
    log.addHandler(MessageHandler())
    log.setLevel(logging.INFO)
    # Start-up makes a great many objects that all stay; searching them for garbage would take a fifth of a short run.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that partial files are removed
    try:
        app()
    except InputError as error:
        log.error("%s", error)
        sys.exit(1)
    except OSError as error:
        log.error("%s", error.strerror or error)
        os._exit(1)  # an ordinary exit would try again to write what could not be written
    finally:
        gc.freeze()
