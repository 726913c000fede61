"""An incident's hosts and ports as a few ranges."""

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.episode import Episode
from netwatch.detection.incident import MOST_RANGES, HostRange, PortRange
from netwatch.traffic.addresses import address_text


def target_ranges(episode: Episode) -> tuple[HostRange, ...]:
    halves = np.concatenate([episode.targets.halves(), episode.pinged.halves()], axis=1).view(np.uint64)
    halves = halves[:, np.lexsort(halves[::-1])]
    halves = halves[:, np.r_[True, np.diff(halves).any(axis=0)]]
    signed = halves.view(np.int64)
    return tuple(
        HostRange(address_text(*signed[:, first]), address_text(*signed[:, last]), last - first + 1)
        for first, last in _groups(*halves)
    )


def port_ranges(episode: Episode) -> tuple[PortRange, ...]:
    return tuple(
        PortRange(protocol, int(ports[first]), int(ports[last]), last - first + 1)
        for protocol, ports in episode.ports.items()
        for first, last in _groups(np.zeros_like(ports), ports)
    )


def _groups(highs: Array, lows: Array) -> list[tuple[int, int]]:
    """The first and last index of each group of sorted numbers.

    Groups go by shared leading bits, so those of an attack's beginning lie within those of the whole.
    """
    if len(lows) == 1:
        return [(0, 0)]
    high_bits, low_bits = (np.frexp((half[1:] ^ half[:-1]).astype(float))[1] for half in (highs, lows))
    differing_bits = np.where(high_bits, high_bits + 64, low_bits)
    shared_within = np.sort(differing_bits)[-MOST_RANGES] if len(differing_bits) >= MOST_RANGES else 0
    are_neighbours = (np.diff(lows) == 1) & (high_bits == 0)
    lasts = np.flatnonzero((differing_bits > shared_within) & ~are_neighbours).tolist()
    return list(zip([0, *(last + 1 for last in lasts)], [*lasts, len(lows) - 1], strict=True))
