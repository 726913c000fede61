"""Bytes for each second, with a long record's bytes spread evenly over its duration."""

from collections.abc import Iterator

import numpy as np

from netwatch.compiling import Array, kernel
from netwatch.traffic.flows.flow import UNKNOWN, scaled
from netwatch.traffic.flows.ordering import OrderedFlows
from netwatch.traffic.measurements import BUSY_SECOND
from netwatch.units import HOUR, SECOND

SECONDS_PER_BATCH = 1 << 16
MOST_CHANGES = 1 << 20
LONGEST_STEADY = 24 * HOUR // SECOND  # seconds


class Bandwidth:
    """Keeps the changes in rate that lie ahead. A second is given once no later record can start in it.

    Of a longer time at one rate only LONGEST_STEADY seconds are given, and their clock passes over the rest. So the
    work does not grow with what a record claims to last, and every rate stays true.
    """

    def __init__(self) -> None:
        self._seconds = self._changes = np.empty(0, np.int64)
        self._rate = 0  # just before the first of those
        self._offset = 0  # of the clock from the records' own times
        self._first: int | None = None
        self._last = 0
        self._passed_over = 0  # seconds
        self._packets = np.zeros(256)  # by protocol; floating point, so that no claim can overflow
        self.bytes = 0

    @property
    def packets(self) -> int:
        return int(self._packets.sum())

    def packets_of(self, protocol: int) -> int:
        return int(self._packets[protocol])

    def add(self, ordered: OrderedFlows) -> Iterator[Array]:
        flows, clocks = ordered
        return self.add_ahead(flows, clocks, int(clocks[-1]), int(clocks[-1] - flows["start"][-1]))

    def add_ahead(self, flows: Array, clocks: Array, now: int, offset: int) -> Iterator[Array]:
        """Any number of records, of which none later will start before `now`. The clock is `offset` past the time."""
        seconds, changes = np.empty((2, 6 * len(flows)), np.int64)
        count, size, last = list_changes(flows, clocks, seconds, changes, self._packets)
        self.bytes, self._last = self.bytes + int(size), max(self._last, last)
        if self._first is None and len(clocks):
            self._first = int(clocks.min())
        self._offset, horizon = offset, now // SECOND
        seconds = np.concatenate([self._seconds, seconds[:count], [horizon]])
        self._seconds, which = _distinct(seconds)
        changes, self._changes = np.concatenate([self._changes, changes[:count], [0]]), np.zeros_like(self._seconds)
        np.add.at(self._changes, which, changes)
        if len(self._seconds) > MOST_CHANGES:  # the furthest records end early
            self._changes[MOST_CHANGES - 1] = self._changes[MOST_CHANGES - 1 :].sum()
            self._seconds, self._changes = self._seconds[:MOST_CHANGES], self._changes[:MOST_CHANGES]
        return self._give(int(np.searchsorted(self._seconds, horizon)))

    def finish(self) -> Iterator[Array]:
        return self._give(max(len(self._seconds) - 1, 0))

    def _give(self, count: int) -> Iterator[Array]:
        """The busy seconds before change number `count`."""
        if count == 0:
            return
        rates, starts = self._rate + np.cumsum(self._changes[:count]), self._seconds[:count]
        lengths = np.diff(self._seconds[: count + 1])
        excess = np.maximum(lengths - LONGEST_STEADY, 0)
        lengths, passed_over = (lengths - excess) * (rates > 0), self._passed_over + np.cumsum(excess) - excess
        self._passed_over += int(excess.sum())
        self._seconds, self._changes, self._rate = self._seconds[count:], self._changes[count:], rates[-1]
        ends = np.cumsum(lengths)
        for first in range(0, ends[-1], SECONDS_PER_BATCH):
            numbers = np.arange(first, min(first + SECONDS_PER_BATCH, ends[-1]))
            run = np.searchsorted(ends, numbers, "right")
            rows = np.zeros(len(numbers), BUSY_SECOND)
            rows["clock"], rows["wire_bytes"] = (starts[run] + numbers - (ends - lengths)[run]) * SECOND, rates[run]
            rows["start"] = np.maximum(rows["clock"], self._first or 0) - self._offset
            rows["end"] = np.minimum(rows["clock"] + SECOND, self._last) - self._offset
            rows["clock"] -= passed_over[run] * SECOND
            yield rows


def _distinct(seconds: Array) -> tuple[Array, Array]:
    """In order, and the place of each second among them. Many that lie close together need no sorting."""
    first = seconds.min()
    if seconds.max() - first > len(seconds):
        return np.unique(seconds, return_inverse=True)
    seconds = seconds - first
    is_there = np.bincount(seconds) > 0
    return first + np.flatnonzero(is_there), (np.cumsum(is_there) - 1).take(seconds)


@kernel
def list_changes(flows: Array, clocks: Array, seconds: Array, changes: Array, packets: Array) -> tuple[int, float, int]:
    """Returns the number of changes in bytes per second, the bytes in all, and the latest end."""
    count = last = 0
    total = 0.0
    for number in range(len(flows)):
        flow, start = flows[number], clocks[number]
        # Firewalls count only payload.
        size = scaled(flow.payload_bytes if flow.ip_bytes == UNKNOWN else flow.ip_bytes, flow)
        size += scaled(flow.reverse_payload_bytes if flow.ip_bytes == UNKNOWN else flow.reverse_ip_bytes, flow)
        packets[flow.protocol] += scaled(flow.packets, flow) + scaled(flow.reverse_packets, flow)
        total += size
        duration = flow.end - flow.start
        last = max(last, start + duration)
        first_second, last_second = start // SECOND, (start + max(duration - 1, 0)) // SECOND
        if first_second == last_second and count and seconds[count - 2] == first_second == seconds[count - 1] - 1:
            changes[count - 2] += size
            changes[count - 1] -= size
            continue
        if last_second > first_second:
            rate = int(size * (SECOND / duration)) if last_second > first_second + 1 else 0
            head = int(size * ((SECOND - start % SECOND) / duration))
            tail = size - head - rate * (last_second - first_second - 1)
            # Rounding leaves up to a byte for each second. That goes at one byte a second, not all at the end.
            extra = min(max(tail - rate, 0), last_second - first_second - 1)
            for second, change in (
                (first_second + 1, rate + 1),
                (first_second + 1 + extra, -1),
                (last_second, tail - extra - rate),
                (last_second + 1, extra - tail),
            ):
                seconds[count], changes[count] = second, change
                count += 1
            size = head
        seconds[count], changes[count] = first_second, size
        seconds[count + 1], changes[count + 1] = first_second + 1, -size
        count += 2
    return count, total, last
