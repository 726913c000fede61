"""Many sources doing the same thing to one service are one incident."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from netwatch.detection.incident import MOST_SOURCES_LISTED, Incident, Source
from netwatch.detection.pointers import display_filter
from netwatch.detection.reach import with_reach_of
from netwatch.detection.rules import Crowd
from netwatch.units import SECOND
from netwatch.wording import counted, duration

MERGED_CATEGORIES = ("probe", "r2l")
SOURCES_NAMED = 3


def can_join_a_crowd(incident: Incident) -> bool:
    has_one_aim = bool(incident.target or incident.kind.endswith("sweep"))
    return incident.category in MERGED_CATEGORIES and has_one_aim and incident.status != "silenced"


def runs_of_alike(incidents: Iterable[Incident], crowd: Crowd) -> list[list[Incident]]:
    alike: dict[object, list[Incident]] = defaultdict(list)
    for each in in_order(incidents):
        aim = each.kind, each.severity, each.target, each.port, each.like
        alike[aim if can_join_a_crowd(each) else (each.id, each.status)].append(each)
    return [run for group in alike.values() for run in _runs(group, crowd.gap_seconds * SECOND)]


def joined(run: list[Incident], crowd: Crowd) -> list[Incident]:
    """One incident if the run has enough sources, and otherwise its own."""
    is_crowd = len(run) > 1 and len({source.address for each in run for source in each.sources}) >= crowd.sources
    return [merged(run)] if is_crowd else run


def in_order(incidents: Iterable[Incident]) -> tuple[Incident, ...]:
    return tuple(sorted(incidents, key=lambda each: (each.start, each.id)))


def _runs(incidents: list[Incident], gap: float) -> Iterator[list[Incident]]:
    run, end = [incidents[0]], incidents[0].end
    for each in incidents[1:]:
        if each.start - end > gap:
            yield run
            run = []
        run.append(each)
        end = max(end, each.end)
    yield run


def merged(members: list[Incident]) -> Incident:
    """A member may itself be merged."""
    first, worst = members[0], max(members, key=lambda each: each.connections)
    by_source: Counter[str] = Counter()
    for source in (source for each in members for source in each.sources):
        by_source[source.address] += source.connections
    end, connections = max(each.end for each in members), sum(each.connections for each in members)
    named = ", ".join(f"{address} ({count:,})" for address, count in by_source.most_common(SOURCES_NAMED))
    made = f"made {counted(connections, 'connection')} in {duration((end - first.start) / SECOND)}"
    over = "over " * any(len(each.sources) == MOST_SOURCES_LISTED for each in members)
    protocols = sorted({sample.protocol for each in members for sample in each.samples})
    return dataclasses.replace(
        with_reach_of(members, first),
        status="open" if any(each.status == "open" for each in members) else "closed",
        source=None,
        end=end,
        connections=connections,
        packets=sum(each.packets for each in members),
        confidence=round(sum(each.confidence * each.connections for each in members) / connections, 3),
        reasons=(
            f"{over}{counted(len(by_source), 'source')} {made}, most from {named}",
            *([f"{worst.source}: {worst.reasons[0]}"] if worst.source else []),
            *worst.reasons[1:],
        ),
        sources=tuple(Source(*each) for each in by_source.most_common(MOST_SOURCES_LISTED)),
        samples=worst.samples,
        filter=display_filter([first.target], protocols, first.port, first.start, end),
    )
