"""`netwatch feedback`"""

import logging
import time
from pathlib import Path
from typing import Annotated

import typer

from netwatch.cli.incidents import AsJson, StateDirectory, check_id, show
from netwatch.errors import InputError
lazy from netwatch.as_json import incidents_in, readable_fields
lazy from netwatch.detection.feedback.marks import Mark
lazy from netwatch.detection.incident import Incident
lazy from netwatch.outputs.feedback_file import changing_marks, read_marks
lazy from netwatch.outputs.incidents.mark_listing import effect, marks_table
lazy from netwatch.outputs.incidents.search import StoredIncidents, only_match
lazy from netwatch.state import is_owned, state_directory

LONGEST_NOTE = 1000


def feedback(
    prefix: Annotated[
        str | None, typer.Argument(metavar="ID", help="An incident. The id's start is enough. Without it, list all.")
    ] = None,
    false_alarm: Annotated[bool, typer.Option("--false-alarm", help="Silence it, and its like.")] = False,
    confirm: Annotated[bool, typer.Option("--confirm", help="Rank it higher, and its like.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take its mark back.")] = False,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the list.")] = "",
    result: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Find it in what `analyze --json` printed.")
    ] = None,
    as_json: AsJson = False,
    state_dir: StateDirectory = None,
) -> None:
    """Mark an incident as right or wrong, take a mark back, or list the marks."""
    check_id(prefix)
    if false_alarm + confirm + undo != (prefix is not None):
        raise typer.BadParameter("give an ID with one of --false-alarm, --confirm and --undo, or neither to list")
    if (note or result) and not (false_alarm or confirm):
        raise typer.BadParameter("--note and --from go with --false-alarm or --confirm")
    if len(note) > LONGEST_NOTE:
        raise typer.BadParameter(f"it may have {LONGEST_NOTE:,} characters", param_hint="--note")

    directory = state_directory(state_dir)
    if prefix is None:
        marks = read_marks(directory)
        show({"marks": marks} if as_json else marks_table(marks))
        return
    incident = None if undo else _incident(prefix, directory, result)
    with changing_marks(directory) as marks:
        by_id = {each.incident.id: each for each in marks}
        if incident:
            note = note.encode(errors="replace").decode()
            try:
                mark = Mark("confirmed" if confirm else "false_alarm", time.time_ns(), note, incident)
            except ValueError as error:
                raise InputError(f"the incident in {result or directory} is damaged: {error}") from error
        else:
            mark = by_id[only_match(list(by_id), prefix, f"marked incident in {directory}")]
        marks[:] = [each for each in marks if each.incident.id != mark.incident.id] + [mark] * (not undo)
    show(readable_fields(mark) if as_json else effect(mark, undo))
    if not result and not is_owned(directory):
        logging.getLogger(__name__).info("no daemon is running with %s; the next one will go by this", directory)


def _incident(prefix: str, directory: Path, result: Path | None) -> Incident:
    if not result:
        return StoredIncidents(directory).by_id(prefix)
    by_id = {each.id: each for each in incidents_in(result)}
    return by_id[only_match(list(by_id), prefix, f"incident in {result}")]
