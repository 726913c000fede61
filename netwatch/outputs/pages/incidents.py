"""Incidents by severity and kind, worst first, and no more of them than a page can hold."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from netwatch.detection.incident import Incident, gravity
from netwatch.outputs.incidents.words import kind_of

MOST_LISTED = 1000


@dataclass(frozen=True)
class Group:
    id: str
    incidents: list[Incident]  # worst first
    listed: int  # how many of them the page shows

    @property
    def severity(self) -> str:
        return self.incidents[0].severity

    @property
    def kind(self) -> str:
        return kind_of(self.incidents[0])

    def anchor(self, rank: int) -> str:
        """An incident's own, or the group's for one that is not listed."""
        return f"incident-{self.incidents[rank].id}" if rank < self.listed else self.id


def grouped(incidents: Iterable[Incident], name: str = "kind", most: int = MOST_LISTED) -> list[Group]:
    """The groups take turns at the room, so that thousands of one kind cannot hide the only one of another."""
    members: dict[tuple[str, str], list[Incident]] = {}
    for incident in sorted(incidents, key=lambda each: (gravity(each), each.packets), reverse=True):
        members.setdefault((incident.severity, incident.kind), []).append(incident)
    turns = sorted((rank, number) for number, each in enumerate(members.values()) for rank in range(len(each)))
    listed = Counter(number for _, number in turns[:most])
    return [Group(f"{name}-{number + 1}", each, listed[number]) for number, each in enumerate(members.values())]


def headline(incident: Incident) -> str:
    return f"{kind_of(incident)} from {incident.source or 'many sources'} on {incident.target or 'many hosts'}"
