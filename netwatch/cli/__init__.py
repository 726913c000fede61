"""The command line. Commands import lazily what they need to run, so that `--help` is quick."""

import logging
from typing import Annotated
lazy from importlib.metadata import version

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
        print("netwatch", version("netwatch"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Finds intrusions and scores network health."""


def run_command() -> None:
    log = logging.getLogger("netwatch")
    log.addHandler(MessageHandler())
    log.setLevel(logging.INFO)
    app()
