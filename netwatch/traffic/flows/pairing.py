"""Finds the records that belong to one connection, among those that arrived at about the same time."""

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.hashing import hash_pair
from netwatch.traffic.protocols import ICMP, ICMPV6
from netwatch.units import SECOND

TOGETHER = 2 * SECOND  # the most by which the starts of two directions differ

# What is needed to place a record.
ARRIVAL = np.dtype([("time", "i8"), ("key", "i8"), ("start", "i8"), ("end", "i8"), ("exporter", "i8")])


@kernel
def describe(flows: Array, time: int, secrets: Array, arrivals: Array) -> None:
    for number in range(len(flows)):
        flow, arrival = flows[number], arrivals[number]
        arrival.time, arrival.start, arrival.end, arrival.exporter = time, flow.start, flow.end, flow.exporter
        source = end_key(secrets[0], flow, flow.source_high, flow.source_low, flow.source_port)
        destination = end_key(secrets[0], flow, flow.destination_high, flow.destination_low, flow.destination_port)
        arrival.key = source + destination


@inner
def end_key(secret: Record, flow: Record, high: int, low: int, port: int) -> int:
    has_ports = flow.protocol not in (ICMP, ICMPV6)
    return hash_pair(secret, hash_pair(secret, high, low), port * has_ports << 8 | flow.protocol)


@kernel
def find_leaders(arrivals: Array, cells: Array, leaders: Array) -> None:
    """For each record, the first to arrive of its connection. `cells` are zeros: a power of two, and more than it."""
    for number in range(len(arrivals)):
        arrival = arrivals[number]
        at = arrival.key & len(cells) - 1
        while cells[at] and arrivals[cells[at] - 1].key != arrival.key:
            at = at + 1 & len(cells) - 1
        leader = arrivals[cells[at] - 1]
        # Two exporters may each see one direction, and their clocks need not agree.
        if not cells[at] or (leader.exporter == arrival.exporter and abs(arrival.start - leader.start) > TOGETHER):
            cells[at] = number + 1
        leaders[number] = cells[at] - 1


def leaders_of(arrivals: Array) -> Array:
    leaders = np.empty(len(arrivals), np.int64)
    find_leaders(arrivals, np.zeros(2 << len(arrivals).bit_length(), np.int32), leaders)
    return leaders
