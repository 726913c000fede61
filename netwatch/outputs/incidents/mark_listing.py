"""What `netwatch feedback` prints for people. Nothing in it is read as markup."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from netwatch.detection.feedback.likeness import actors
from netwatch.detection.feedback.marks import Mark
from netwatch.outputs.incidents.listing import aligned
from netwatch.outputs.incidents.words import parties, title
from netwatch.outputs.plain_text import printable
from netwatch.wording import counted, utc


def marks_table(marks: Sequence[Mark]) -> Iterator[Text]:
    if not marks:
        yield Text("No incident is marked")
        return
    rows = [("ID", "MARKED (UTC)", "AS", "KIND", "WHO", "NOTE")]
    rows += [
        (m.incident.id, utc(m.time), m.verdict.replace("_", " "), title(m.incident), parties(m.incident), m.note)
        for m in marks
    ]
    yield from (Text("  ".join(row).rstrip()) for row in aligned(rows))


def effect(mark: Mark, is_undone: bool) -> Iterator[Text]:
    incident = mark.incident
    state = (
        "is no longer marked" if is_undone else "is confirmed" if mark.verdict == "confirmed" else "is a false alarm"
    )
    yield Text(printable(f"{incident.id} {state}: {title(incident)} {parties(incident)}"))
    if not is_undone:
        sources = actors(incident)
        who = (
            "ANY multitude of sources"
            if None in sources
            else incident.source or f"its {counted(len(sources), 'source')}"
        )
        fate = "ranks higher" if mark.verdict == "confirmed" else "is silenced, unless it is much larger"
        yield Text(printable(f"The same from {who}, on the same hosts and ports, {fate}."))
        yield Text(printable(f"To take this back: netwatch feedback {incident.id} --undo"), "dim")
