"""Joins flow records into connections, in the table that packets use, as if each were one very large packet."""

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.hashing import EMPTY, locate
from netwatch.traffic.connections import lifecycle
from netwatch.traffic.connections.sequence import SENT_FIN, SENT_RST, SENT_SYN, SENT_SYN_ACK
from netwatch.traffic.connections.table import (
    NO_IP_BYTES,
    NO_PACKETS,
    NO_PAYLOAD,
    NO_SEGMENTS,
    YOUNG,
    Output,
    Table,
    sender_side,
)
from netwatch.traffic.decoding.decoder import set_keys
from netwatch.traffic.flows.flags import segments_sent, with_role_changed
from netwatch.traffic.flows.flow import LARGEST_COUNT, ONE_WAY, UNKNOWN, WHOLE, scaled
from netwatch.traffic.flows.whole import as_packet, packets_seen, record_whole
from netwatch.traffic.protocols import ACK, SYN, TCP


@kernel
def track_flows(table: Table, out: Output, flows: Array, clocks: Array, secrets: Array, scratch: Array) -> int:
    """Returns how many flows were taken: all of them, unless the output filled up. `scratch` is one packet."""
    packet, status = scratch[0], table.status[0]
    for number in range(len(flows)):
        flow, now = flows[number], clocks[number]
        table.clock[0].now = now
        if not lifecycle.make_way(table, out, flow.coverage != WHOLE, False):
            return number
        as_packet(flow, packet)
        status.opened[flow.protocol] += flow.coverage == WHOLE
        if flow.coverage == WHOLE:
            record_whole(flow, packet, now, out.records[status.records])
            status.records += 1
        else:
            set_keys(packet, secrets[0])
            join(table, flow, packet, now)
    return len(flows)


@kernel
def settle(table: Table, out: Output, clocks: Array) -> int:
    """Move to the one time in `clocks`, and give every first record without waiting. Returns 1 once that is done."""
    now = table.clock[0].now = clocks[0]
    while lifecycle.make_way(table, out, False, False):
        if table.queues[YOUNG].length == 0:
            return 1
        lifecycle.review_head(table, out, YOUNG, now, False)
    return 0


@inner
def join(table: Table, flow: Record, packet: Record, now: int) -> None:
    cell = table.cells[locate(table.cells, packet.connection_key)]
    if cell.key == EMPTY or flow_supersedes(table, cell.value, flow, packet, now):
        cell.key, cell.value = packet.connection_key, lifecycle.open_connection(table, packet, now)
    slot, entry = cell.value, table.entries[cell.value]
    sender = sender_side(entry, packet)
    side, peer = table.sides[2 * slot + sender], table.sides[2 * slot + 1 - sender]
    if flow.protocol == TCP and sender != entry.originator and opened_it(flow, peer):
        entry.originator = sender
        side.sent, peer.sent = with_role_changed(side.sent), with_role_changed(peer.sent)
    add_counts(side, flow, False, sender == entry.originator)
    add_counts(peer, flow, True, sender != entry.originator)
    entry.last_clock, entry.changed = max(entry.last_clock, now + flow.end - flow.start), True
    entry.sampling = max(entry.sampling, flow.sampling)
    entry.unknown |= (
        NO_SEGMENTS
        | NO_PACKETS * (flow.packets == UNKNOWN)
        | NO_IP_BYTES * (flow.ip_bytes == UNKNOWN)
        | NO_PAYLOAD * (flow.payload_bytes == UNKNOWN)
    )
    if side.sent & peer.sent & SENT_FIN:  # a reset after that changes nothing
        side.sent &= ~SENT_RST
        peer.sent &= ~SENT_RST
    entry.closed = (side.sent & peer.sent & SENT_FIN) | ((side.sent | peer.sent) & SENT_RST) != 0


@inner
def opened_it(flow: Record, peer: Record) -> bool:
    """Both ends of a handshake show SYN and ACK; only a SYN without any ACK, or the exporter, tells them apart."""
    says_so = flow.coverage != ONE_WAY and peer.packets == 0 and flow.flags & flow.reverse_flags & SYN != 0
    return says_so or flow.flags & (SYN | ACK) == SYN


@inner
def add_counts(side: Record, flow: Record, reverse: bool, is_originator: bool) -> None:
    seen = packets_seen(flow, reverse)
    side.packets = min(side.packets + scaled(seen, flow), LARGEST_COUNT)
    side.ip_bytes = min(
        side.ip_bytes + scaled(flow.reverse_ip_bytes if reverse else flow.ip_bytes, flow), LARGEST_COUNT
    )
    payload = flow.reverse_payload_bytes if reverse else flow.payload_bytes
    side.bytes = min(side.bytes + scaled(payload, flow), LARGEST_COUNT)
    if flow.protocol == TCP and seen:
        side.sent |= segments_sent(flow.reverse_flags if reverse else flow.flags, seen, is_originator)


@inner
def flow_supersedes(table: Table, slot: int, flow: Record, packet: Record, now: int) -> bool:
    entry = table.entries[slot]
    opened_before = table.sides[2 * slot + sender_side(entry, packet)].sent & (SENT_SYN | SENT_SYN_ACK) != 0
    reused = entry.closed and opened_before and flow.flags & SYN != 0 and now > entry.last_clock
    return lifecycle.gives_way(table, slot, reused, now)
