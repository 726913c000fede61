"""An incident in a few words."""

from netwatch.detection.incident import Incident

SEVERITY_STYLES = {"high": "bold red", "medium": "bold yellow", "low": "bold"}
ACRONYMS = ("syn", "tcp", "udp", "icmp", "ip")


def kind_of(incident: Incident) -> str:
    return " ".join(word.upper() if word in ACRONYMS else word for word in incident.kind.split("_"))


def title(incident: Incident) -> str:
    return f"{kind_of(incident)} ({incident.severity})"


def parties(incident: Incident) -> str:
    return f"{incident.source or 'many sources'} -> {incident.target or 'many hosts'}"
