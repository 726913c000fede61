"""What the commands share to check their outputs and print their results."""

import contextlib
import os
import sys
from pathlib import Path
lazy import tempfile

import typer

from netwatch.errors import InputError

CSV_SUFFIXES = (".csv", ".txt", "")


def require_csv(output: Path) -> None:
    if output.suffix.lower() not in CSV_SUFFIXES:
        raise typer.BadParameter(f"{output.name} does not end in .csv", param_hint="--output")


def refuse_to_replace(output: Path, *inputs: Path, option: str = "--output") -> None:
    """Also where the input is a file that the shell redirected."""
    for path in inputs:
        with contextlib.suppress(OSError):  # a missing input is reported when it is read
            if output.is_file() and os.path.samestat(output.stat(), os.fstat(0) if str(path) == "-" else path.stat()):
                raise typer.BadParameter(f"{output} is one of the inputs", param_hint=option)


def writable_model_path(output: Path) -> Path:
    """Tried first, so that a wrong path does not cost a long training."""
    target = Path(os.path.realpath(output))
    try:
        if str(output) == "-" or (output.exists() and not output.is_file()):
            raise typer.BadParameter(f"a model needs a file of its own, which {output} is not", param_hint="--output")
        tempfile.TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error
    return target


def show(result: str) -> None:
    """A class may have a name that the terminal's encoding lacks."""
    print(result.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), flush=True)
