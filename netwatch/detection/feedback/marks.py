"""An operator's word on one incident."""

from dataclasses import dataclass
from typing import Literal

from netwatch.detection.incident import SEVERITIES, Incident
from netwatch.detection.reach import host_number

Verdict = Literal["false_alarm", "confirmed"]
_LARGEST = 2**63 - 1


@dataclass(frozen=True)
class Mark:
    verdict: Verdict
    time: int
    note: str
    incident: Incident  # as it was then, so that later traffic cannot widen the mark

    def __post_init__(self) -> None:
        """Marks come from files that people can edit, so all that is computed with is checked. Raises ValueError."""
        incident, hosts, ports = self.incident, self.incident.targets or (), self.incident.ports or ()
        if incident.severity not in SEVERITIES:
            raise ValueError(f"a severity is one of {', '.join(SEVERITIES)}")
        addresses = [incident.source, incident.target, *(each.address for each in incident.sources)]
        for address in addresses:
            if address is not None:
                host_number(address)
        spans = [(host_number(each.first), host_number(each.last)) for each in hosts]
        if any(first > last for first, last in [*spans, *((each.first, each.last) for each in ports)]):
            raise ValueError("a range ends before it begins")
        counts = [incident.connections, *(each.count for each in hosts), *(each.count for each in ports)]
        numbers = [self.time, incident.start, incident.end, incident.packets, incident.port or 0, *counts]
        numbers += [each.connections for each in incident.sources]
        numbers += [end for each in ports for end in (each.first, each.last)]
        if min(counts) < 1 or not all(0 <= each <= _LARGEST for each in numbers):
            raise ValueError("a count, port or time is out of range")
