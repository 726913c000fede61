"""Runs netwatch's commands inside this process, on files in the case's folder."""

import contextlib
import functools
import io
import json

import typer

from netwatch.cli import app


@functools.cache
def _command_line():
    return typer.main.get_command(app)


def netwatch(*arguments):
    """What it prints. A refusal is raised as InputError."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(printed):
        _command_line().main([str(each) for each in arguments], "netwatch", standalone_mode=False)
    return printed.buffer.getvalue().decode()


def written(path, content):
    path.write_bytes(content)
    return path


def analyzed(rng, folder, *arguments, judging=()):
    """The result as JSON. Some cases also go to each of the other outputs."""
    result = json.loads(netwatch("analyze", *arguments, *judging, "--json"))
    match rng.randrange(12):
        case 0 | 1:
            netwatch("analyze", *arguments, *judging, "--metrics", folder / "out.prom", "--eve", folder / "out.json")
        case 3:
            netwatch("analyze", *arguments, *judging, "--report", folder / "out.html")
        case 2 if not judging:
            netwatch("features", *arguments, "-o", folder / rng.choice(["out.csv", "out.parquet"]))
    return result
