"""What people are told."""

from dataclasses import dataclass

CATEGORIES = ("probe", "dos", "r2l", "u2r", "anomaly")
SEVERITIES = ("low", "medium", "high")
MOST_SOURCES_LISTED = 500
MOST_RANGES = 8


@dataclass(frozen=True)
class Source:
    address: str
    connections: int


@dataclass(frozen=True)
class HostRange:
    first: str
    last: str
    count: int  # of the hosts in it that were involved


@dataclass(frozen=True)
class PortRange:
    protocol: str
    first: int
    last: int
    count: int


@dataclass(frozen=True)
class Sample:
    """One of an incident's connections. For ICMP the ports are the type, and the answering type or the code."""

    start: int
    protocol: int
    source: str
    source_port: int
    target: str
    target_port: int
    community_id: str | None


@dataclass(frozen=True)
class Incident:
    id: str  # the same from when it opens
    category: str
    kind: str
    severity: str
    status: str  # "open", "closed" or "silenced"; live also "merged" or "suppressed"
    source: str | None  # None where there are many
    target: str | None
    port: int | None
    start: int  # capture time
    end: int
    connections: int
    packets: int  # from the sources
    confidence: float
    technique: str  # of MITRE ATT&CK
    reasons: tuple[str, ...]
    sources: tuple[Source, ...]  # the worst first
    samples: tuple[Sample, ...]
    filter: str  # for Wireshark's display
    targets: tuple[HostRange, ...] | None = None  # None in what 0.2 stored, and so are the ports
    ports: tuple[PortRange, ...] | None = None
    like: str | None = None  # the marked incident for whose sake it is silenced or raised


def gravity(incident: Incident) -> tuple[int, bool]:
    """Greater is worse."""
    return SEVERITIES.index(incident.severity), incident.like is not None


@dataclass(frozen=True)
class Findings:
    incidents: tuple[Incident, ...]  # in order of start
    silenced: tuple[Incident, ...]
    suppressed_incidents: int
    omitted_verdicts: int  # lost because there were too many incidents
