"""`netwatch incidents`"""

import ipaddress
import json
import logging
import re
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich.console import Console
lazy from rich.text import Text

from netwatch.detection.incident import CATEGORIES, SEVERITIES
from netwatch.units import HOUR, LATEST_TIME, MINUTE, SECOND
from netwatch.wording import time_of
lazy from netwatch.as_json import readable_fields
lazy from netwatch.detection.rules import load_rules
lazy from netwatch.outputs.incidents.listing import details, table
lazy from netwatch.outputs.incidents.search import StoredIncidents, Wanted
lazy from netwatch.state import state_directory

USUAL_LIMIT = 50
_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|d|w)")
_UNITS = {"s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": 24 * HOUR, "w": 7 * 24 * HOUR}

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
StateDirectory = Annotated[Path | None, typer.Option(metavar="DIR", help="The daemon's state directory.")]

_log = logging.getLogger(__name__)


def _since(text: str) -> int:
    if age := _AGE.fullmatch(text):
        return max(time.time_ns() - int(float(age[1]) * _UNITS[age[2]]), 0)
    try:
        when = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is neither an age such as 2h nor a time such as 2025-03-01T14:00") from None
    return min(max(time_of(when), 0), LATEST_TIME)


def _check(option: str, given: Sequence[str], choices: Sequence[str]) -> None:
    """A misspelt filter must not read as "no incidents"."""
    for each in given:
        if each not in choices:
            raise typer.BadParameter(f"{each!r} is not one of {', '.join(choices)}", param_hint=option)


def check_id(prefix: str | None) -> None:
    if prefix is not None and not (prefix.isascii() and prefix.isalnum()):
        raise typer.BadParameter(f"{prefix!r} is not the start of an id", param_hint="ID")


def show(result: dict[str, Any] | Iterable[Text]) -> None:
    """A JSON object, which may hold dataclasses, or lines for people."""
    if isinstance(result, dict):
        print(json.dumps(result, indent=2, default=readable_fields), flush=True)
    elif (console := Console(soft_wrap=True)).is_terminal:
        for line in result:
            console.print(line)
    else:  # many times as fast
        print("\n".join(line.plain for line in result), flush=True)


def incidents(
    prefix: Annotated[
        str | None, typer.Argument(metavar="ID", help="Show this incident in full. The id's start is enough.")
    ] = None,
    since: Annotated[
        int | None,
        typer.Option(parser=_since, metavar="WHEN", help="Active since an age (30m, 2h, 7d), or a date or time (UTC)."),
    ] = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those that have not closed.")] = False,
    severity: Annotated[str, typer.Option(metavar="LEVEL", help="At least this: low, medium or high.")] = "low",
    category: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Such as dos. May be repeated.")] = None,
    kind: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Such as port_scan. May be repeated.")] = None,
    host: Annotated[str | None, typer.Option(metavar="ADDRESS", help="An address or network, at either end.")] = None,
    silenced: Annotated[bool, typer.Option("--silenced", help="Only those that feedback has silenced.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="Also those silenced, merged or suppressed.")] = False,
    limit: Annotated[int, typer.Option(metavar="N", min=0, max=10**9, help="The newest N; 0 for all.")] = USUAL_LIMIT,
    as_json: AsJson = False,
    state_dir: StateDirectory = None,
) -> None:
    """List the incidents that the daemon has stored, or show one."""
    _check("--severity", [severity], SEVERITIES)
    _check("--category", category or (), CATEGORIES)
    if kind:
        _check("--kind", kind, list(load_rules(None).kinds))
    try:
        network = None if host is None else ipaddress.ip_network(host, strict=False)
    except ValueError:
        raise typer.BadParameter(f"{host!r} is not an address or a network", param_hint="--host") from None
    check_id(prefix)

    directory = state_directory(state_dir)
    stored = StoredIncidents(directory)
    if not stored.is_watched:
        _log.warning("no daemon is running with %s, so nothing is being watched", directory)
    if prefix:
        incident = stored.by_id(prefix)
        document, lines = readable_fields(incident), details(incident)
    else:
        statuses = ["silenced"] if silenced else ["open"] if only_open else [] if everything else ["open", "closed"]
        wanted = Wanted(statuses, category or (), kind or (), severity, since or 0, network=network)
        newest = stored.newest(wanted, limit + 1 if limit else None)
        found = newest[: limit or None][::-1]
        if len(newest) > len(found):
            _log.info("these are the newest %s; --limit 0 lists them all", f"{limit:,}")
        document = {"incidents": found, "watched": stored.is_watched}
        lines = table(found)
    show(document if as_json else lines)
