"""How far one incident goes beyond another. Falling short counts for nothing, since every incident begins small."""

import math

import numpy as np
import numpy.typing as npt

from netwatch.detection.incident import Incident
from netwatch.detection.reach import host_number
from netwatch.traffic.protocols import UDP
from netwatch.units import MINUTE

# What is usual between two runs of one job. The first two are shares, and the others factors.
TOLERANCES = {
    "new_targets": 0.1,
    "new_ports": 0.1,
    "targets": 2,
    "ports": 2,
    "connections": 3,
    "packets": 3,
    "duration": 10,
}
SHARES = 2
TOLERATED = 0.25  # where a tolerance lies on the scale from 0 to 1
LEAST_SHARE_OF_SOURCES = 0.9
SHORTEST_DURATION = MINUTE
_UDP_OFFSET = 1 << 16

Span = tuple[int, int, int]  # the first, the last, and how many of them were used
_UNITS = np.array([*list(TOLERANCES.values())[:SHARES], *np.log(list(TOLERANCES.values())[SHARES:])]) / TOLERATED


def family(incident: Incident) -> str:
    """A probe's kind changes as it grows."""
    return incident.category if incident.category == "probe" else incident.kind


def actors(incident: Incident) -> list[str | None]:
    """Who did it. None stands for a multitude that is not listed."""
    if incident.source:
        return [incident.source]
    listed: list[str | None] = [each.address for each in incident.sources]
    is_whole = _connections_from(incident, set(listed)) >= LEAST_SHARE_OF_SOURCES * incident.connections
    return listed if is_whole else [*listed, None]


def excess(incident: Incident, model: Incident) -> npt.NDArray[np.float64] | None:
    """From 0 to 1 for each of TOLERANCES. None if it is another's doing, or too much larger for any likeness."""
    if family(incident) != family(model) or not (share := _share_of_its_sources(incident, model)):
        return None
    lasted, model_lasted = (max(each.end - each.start, SHORTEST_DURATION) for each in (incident, model))
    longer = max(lasted / model_lasted, 1)
    new_targets, more_targets = _beyond(_targets(incident), _targets(model))
    new_ports, more_ports = _beyond(_ports(incident), _ports(model))
    factors = [
        more_targets,
        more_ports,
        incident.connections / max(model.connections * share * longer, 1),
        incident.packets / max(model.packets * share * longer, 1),
        1 if incident.id == model.id else longer,
    ]
    scaled = np.array([new_targets, new_ports, *(math.log(max(factor, 1)) for factor in factors)]) / _UNITS
    return None if scaled[SHARES:].max() > 1 else np.minimum(scaled, 1)


def _connections_from(incident: Incident, addresses: set[str | None]) -> int:
    return sum(each.connections for each in incident.sources if each.address in addresses)


def _share_of_its_sources(incident: Incident, model: Incident) -> float:
    """How much of the model came from the incident's sources; 0 if those are mostly strangers to it."""
    if incident.source or model.source:
        if model.source:
            return float(incident.source == model.source)
        return _connections_from(model, {incident.source}) / model.connections
    known = set(actors(model))
    return float(None in known or _connections_from(incident, known) >= LEAST_SHARE_OF_SOURCES * incident.connections)


def _beyond(spans: list[Span] | None, known: list[Span] | None) -> tuple[float, float]:
    """The share of `spans` that lies outside `known`, and how many times as many they are."""
    if not spans or known is None:
        return 0, 1
    inside = sum(
        count * max(min(last, known_last) - max(first, known_first) + 1, 0) / (last - first + 1)
        for first, last, count in spans
        for known_first, known_last, _ in known
    )
    total = sum(span[2] for span in spans)
    return max(1 - inside / total, 0), total / max(sum(span[2] for span in known), 1)


def _targets(incident: Incident) -> list[Span] | None:
    if incident.targets is None:
        return [(host_number(incident.target), host_number(incident.target), 1)] if incident.target else None
    return [(host_number(each.first), host_number(each.last), each.count) for each in incident.targets]


def _ports(incident: Incident) -> list[Span] | None:
    if incident.ports is None:
        if incident.port is None:
            return None
        port = incident.port + _UDP_OFFSET * any(sample.protocol == UDP for sample in incident.samples)
        return [(port, port, 1)]
    offsets = [_UDP_OFFSET * (each.protocol == "UDP") for each in incident.ports]
    return [(each.first + at, each.last + at, each.count) for each, at in zip(incident.ports, offsets, strict=True)]
