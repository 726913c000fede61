"""What `netwatch incidents` prints for people. Nothing in it is read as markup."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from netwatch.detection.incident import Incident, Sample
from netwatch.outputs.eve import PORTED, protocol_name
from netwatch.outputs.incidents.words import SEVERITY_STYLES, parties, title
from netwatch.outputs.plain_text import printable
from netwatch.units import SECOND
from netwatch.wording import counted, duration, moment, percent

MOST_SOURCES_SHOWN = 10
LABEL_WIDTH = 10


def table(incidents: Sequence[Incident]) -> Iterator[Text]:
    if not incidents:
        yield Text("No stored incidents match")
        return
    rows = [("ID", "START (UTC)", "STATUS", "KIND", "WHO")]
    rows += [(each.id, _time(each.start), each.status, title(each), parties(each)) for each in incidents]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, style in zip(rows, ["", *(SEVERITY_STYLES[each.severity] for each in incidents)], strict=True):
        *first, kind, who = (printable(cell).ljust(width) for cell, width in zip(row, widths, strict=True))
        yield Text.assemble("  ".join(first), "  ", (kind, style), "  ", who.rstrip())


def details(incident: Incident) -> Iterator[Text]:
    port = "" if incident.port is None else f" port {incident.port}"
    yield Text.assemble(
        (title(incident), SEVERITY_STYLES[incident.severity]), f"  {printable(parties(incident))}{port}"
    )
    sources = [f"{each.address}, {counted(each.connections, 'connection')}" for each in incident.sources]
    if len(sources) > MOST_SOURCES_SHOWN:
        sources[MOST_SOURCES_SHOWN:] = [f"and {len(sources) - MOST_SOURCES_SHOWN:,} more; --json lists them"]
    lasted = duration((incident.end - incident.start) / SECOND)
    sections = {
        "id": [incident.id],
        "status": [incident.status],
        "time": [f"{_time(incident.start)} to {_time(incident.end)} UTC ({lasted})"],
        "category": [f"{incident.category}, ATT&CK {incident.technique}, confidence {percent(incident.confidence)}"],
        "size": [f"{counted(incident.connections, 'connection')}, {counted(incident.packets, 'packet')}"],
        "reasons": list(incident.reasons),
        "sources": sources,
        "samples": [_sample(each) for each in incident.samples],
        "filter": [incident.filter],
    }
    for label, lines in sections.items():
        for number, line in enumerate(lines):
            yield Text.assemble((f"  {'' if number else label:{LABEL_WIDTH}}", "dim"), printable(line))


def _time(time: int) -> str:
    return f"{moment(time):%Y-%m-%d %H:%M:%S}"


def _sample(sample: Sample) -> str:
    ends = ((sample.source, sample.source_port), (sample.target, sample.target_port))
    between = " -> ".join(f"{host} port {port}" if sample.protocol in PORTED else host for host, port in ends)
    return f"{_time(sample.start)}  {protocol_name(sample.protocol)} {between}  {sample.community_id or ''}".rstrip()
