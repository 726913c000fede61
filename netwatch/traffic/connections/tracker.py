"""Follows packets through the connection table."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.hashing import EMPTY, likely_value, locate, prefetch_key
from netwatch.intrinsics import prefetch
from netwatch.traffic.connections import lifecycle, tcp
from netwatch.traffic.connections.clock import advance
from netwatch.traffic.connections.packing import PackedTable, pack, unpack
from netwatch.traffic.connections.table import (
    CLOSING,
    QUEUE_NAMES,
    Output,
    Table,
    TrackerLimits,
    new_table,
    sender_side,
)
from netwatch.traffic.measurements import BUSY_SECOND, ROUND_TRIP, Measurements
from netwatch.traffic.packets import BAD_FRAGMENT, DECODED, END_OF_INPUT, PACKET, TICK, PacketBatch
from netwatch.traffic.protocols import ICMP, ICMPV6, TCP, UDP
from netwatch.traffic.records import CONNECTION
from netwatch.units import SECOND

ROWS_PER_BATCH = 16_000  # not a power of two, whose columns would compete for the same lines of the cache
PACKETS_AHEAD = 8
_NO_BYTES = np.empty(0, np.uint8)


class Observations(NamedTuple):
    records: Array
    measurements: Measurements


class Tracker:
    """Gathers records and measurements until a batch is full or `drain` is called.

    Unless `all_finals` is set, a final record that would only repeat the one before it is left out.
    """

    def __init__(self, limits: TrackerLimits, all_finals: bool = False) -> None:
        self._table = new_table(limits, all_finals)
        self._status = self._table.status[0]
        self._out = _new_output()

    def track(self, batch: PacketBatch) -> Iterator[Observations]:
        return self.feed(track_packets, [batch.packets], batch.data, batch.reassembled)

    def feed(self, step: Callable[..., int], rows: list[Array], *constants: Array) -> Iterator[Observations]:
        """Run a kernel that takes the table, the output, rows and constants, and returns how many rows it took."""
        while (taken := step(self._table, self._out, *rows, *constants)) < len(rows[0]):
            rows = [each[taken:] for each in rows]
            yield self.drain()

    def tick(self, time: int) -> Iterator[Observations]:
        """Let time pass without a packet, and give all that is then ready."""
        return self._signal(TICK, time)

    def finish(self) -> Iterator[Observations]:
        """End every connection."""
        return self._signal(END_OF_INPUT, 0)

    def drain(self) -> Observations:
        records, seconds, round_trips = (rows[: self._status[name]] for name, rows in self._out._asdict().items())
        self._out = _new_output()
        for name in Output._fields:
            self._status[name] = 0
        return Observations(records, Measurements(seconds, round_trips))

    def save(self) -> PackedTable:
        """Once drained."""
        return pack(self._table)

    def restore(self, packed: PackedTable) -> None:
        """Go on where a tracker with the same limits has left off."""
        unpack(packed, self._table)

    def _signal(self, status: int, time: int) -> Iterator[Observations]:
        signal = np.zeros(1, PACKET)
        signal["status"], signal["time"] = status, time
        yield from self.track(PacketBatch(signal, _NO_BYTES, _NO_BYTES))
        yield self.drain()

    @property
    def connections(self) -> dict[str, int]:
        opened = self._status["opened"]
        named = {"tcp": int(opened[TCP]), "udp": int(opened[UDP]), "icmp": int(opened[ICMP] + opened[ICMPV6])}
        return named | {"other": int(opened.sum()) - sum(named.values())}

    @property
    def clock(self) -> int:
        return int(self._table.clock[0]["now"])

    @property
    def tracked(self) -> int:
        return int(self._table.queues["length"].sum())

    @property
    def retransmissions(self) -> int:
        return int(self._status["retransmissions"])

    @property
    def evicted(self) -> dict[str, int]:
        """Connections ended early because the table was full. Those already closed lose nothing, and are left out."""
        counts = enumerate(self._status["evicted"].tolist())
        return {f"{QUEUE_NAMES[queue]}_connections": count for queue, count in counts if queue != CLOSING}

    @property
    def time_steps(self) -> int:
        return int(self._table.clock[0]["steps"])


def _new_output() -> Output:
    return Output(*(np.empty(ROWS_PER_BATCH, dtype) for dtype in (CONNECTION, BUSY_SECOND, ROUND_TRIP)))


@kernel
def track_packets(table: Table, out: Output, packets: Array, data: Array, reassembled: Array) -> int:
    """Returns how many packets were taken: all of them, unless the output filled up."""
    for number in range(len(packets)):
        look_ahead(table, packets, number)
        packet, clock = packets[number], table.clock[0]
        moment = clock.now if packet.status == END_OF_INPUT else advance(clock, packet.time)
        if not lifecycle.make_way(table, out, packet.status != TICK, packet.status == END_OF_INPUT):
            return number
        count_in_second(table, out, packet)
        if packet.status in (DECODED, BAD_FRAGMENT):
            follow_packet(table, out, packet, moment, reassembled if packet.reassembled else data)
    return len(packets)


@inner
def look_ahead(table: Table, packets: Array, number: int) -> None:
    """Start three dependent loads from memory early: a packet, its index cell, and then its connection."""
    prefetch(packets, number + 4 * PACKETS_AHEAD)
    if number + 2 * PACKETS_AHEAD < len(packets):
        prefetch_key(table.cells, packets[number + 2 * PACKETS_AHEAD].connection_key)
        slot = likely_value(table.cells, packets[number + PACKETS_AHEAD].connection_key)
        lifecycle.prefetch_connection(table, slot)


@inner
def count_in_second(table: Table, out: Output, packet: Record) -> None:
    second, status, now = table.second[0], table.status[0], table.clock[0].now
    if second.packets and (now >= second.clock + SECOND or packet.status == END_OF_INPUT):
        out.seconds[status.seconds] = second
        status.seconds += 1
        second.packets = second.wire_bytes = second.data_segments = second.retransmitted_segments = 0
        second.repeated_syns = 0
    if packet.status in (TICK, END_OF_INPUT):
        return
    time = now - table.clock[0].offset  # the packet's own, unless it is a little late
    if second.packets == 0:
        second.clock, second.start = now - now % SECOND, time
    second.end = time
    second.packets += 1
    second.wire_bytes += packet.wire_length


@inner
def follow_packet(table: Table, out: Output, packet: Record, moment: int, data: Array) -> None:
    now = table.clock[0].now
    cell = table.cells[locate(table.cells, packet.connection_key)]
    if cell.key == EMPTY or packet_supersedes(table, cell.value, packet, moment):
        cell.key, cell.value = packet.connection_key, lifecycle.open_connection(table, packet, now)
    slot, entry = cell.value, table.entries[cell.value]
    sender = sender_side(entry, packet)
    side = table.sides[2 * slot + sender]
    entry.last_clock, entry.changed = now, True
    entry.wrong_fragments = min(entry.wrong_fragments + packet.wrong_fragment, 255)
    side.packets += 1
    side.ip_bytes += packet.ip_length
    if packet.protocol != TCP:
        side.bytes += packet.payload_end - packet.payload_start
    elif packet.status == DECODED:
        tcp.follow_segment(table, out, slot, sender, packet, moment, data)
        if entry.closed:
            lifecycle.hasten_close(table, slot, now)


@inner
def packet_supersedes(table: Table, slot: int, packet: Record, moment: int) -> bool:
    entry = table.entries[slot]
    side = table.sides[2 * slot + sender_side(entry, packet)]
    reused = packet.protocol == TCP and tcp.starts_anew(entry, side, packet, moment)
    return lifecycle.gives_way(table, slot, reused, table.clock[0].now)
