"""What people are told."""

from dataclasses import dataclass

CATEGORIES = ("probe", "dos", "r2l", "u2r", "anomaly")
SEVERITIES = ("low", "medium", "high")
MOST_SOURCES_LISTED = 500


@dataclass(frozen=True)
class Source:
    address: str
    connections: int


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
    status: str  # "open" or "closed"; live also "merged" or "suppressed"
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


@dataclass(frozen=True)
class Findings:
    incidents: tuple[Incident, ...]  # in order of start
    suppressed_incidents: int
    omitted_verdicts: int  # lost because there were too many incidents
