"""What `netwatch incidents` prints for people. Nothing in it is read as markup."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from netwatch.detection.incident import Incident, Sample
from netwatch.outputs.eve import PORTED, protocol_name
from netwatch.outputs.incidents.words import SEVERITY_STYLES, parties, title
from netwatch.outputs.plain_text import printable
from netwatch.units import SECOND
from netwatch.wording import counted, duration, percent, utc

MOST_SOURCES_SHOWN = 10
LABEL_WIDTH = 10


def table(incidents: Sequence[Incident]) -> Iterator[Text]:
    if not incidents:
        yield Text("No stored incidents match")
        return
    rows = [("ID", "START (UTC)", "STATUS", "KIND", "WHO")]
    rows += [(each.id, utc(each.start), each.status, title(each), parties(each)) for each in incidents]
    styles = ["", *(SEVERITY_STYLES[each.severity] for each in incidents)]
    for (*first, kind, who), style in zip(aligned(rows), styles, strict=True):
        yield Text.assemble("  ".join(first), "  ", (kind, style), "  ", who.rstrip())


def aligned(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in cells]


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
        "time": [f"{utc(incident.start)} to {utc(incident.end)} UTC ({lasted})"],
        "category": [f"{incident.category}, ATT&CK {incident.technique}, confidence {percent(incident.confidence)}"],
        "size": [f"{counted(incident.connections, 'connection')}, {counted(incident.packets, 'packet')}"],
        "reasons": list(incident.reasons),
        "sources": sources,
        "targets": [_range(each.first, each.last, each.count) for each in incident.targets or ()],
        "ports": [f"{each.protocol} {_range(each.first, each.last, each.count)}" for each in incident.ports or ()],
        "samples": [_sample(each) for each in incident.samples],
        "filter": [incident.filter],
    }
    for label, lines in sections.items():
        for number, line in enumerate(lines):
            yield Text.assemble((f"  {'' if number else label:{LABEL_WIDTH}}", "dim"), printable(line))


def _range(first: object, last: object, count: int) -> str:
    return f"{count:,} from {first} to {last}" if count > 1 else str(first)


def _sample(sample: Sample) -> str:
    ends = ((sample.source, sample.source_port), (sample.target, sample.target_port))
    between = " -> ".join(f"{host} port {port}" if sample.protocol in PORTED else host for host, port in ends)
    return f"{utc(sample.start)}  {protocol_name(sample.protocol)} {between}  {sample.community_id or ''}".rstrip()
