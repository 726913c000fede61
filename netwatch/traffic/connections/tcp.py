"""What one TCP segment does to its connection."""

from netwatch.compiling import Array, Record, inner
from netwatch.traffic.connections.paths import report_round_trip
from netwatch.traffic.connections.sequence import (
    BELIEVABLE_GAP,
    DUPLICATE_MICROSECONDS,
    HAS_SEQUENCE,
    NEW,
    RECEIVED_DATA,
    REPEATED,
    RETRANSMITTED,
    SENT_ACK,
    SENT_DATA,
    SENT_FIN,
    SENT_RST,
    SENT_SYN,
    SENT_SYN_ACK,
    begin_at,
    distance,
    place_segment,
    was_sent_earlier,
)
from netwatch.traffic.connections.table import Output, Table
from netwatch.traffic.connections.timing import is_due, time_segment
from netwatch.traffic.content.session import inspect
from netwatch.traffic.protocols import ACK, FIN, RST, SYN, URG
from netwatch.units import MILLISECOND

NO_SYN, SYN_SEEN, SYN_ACK_SEEN, HANDSHAKE_OVER = range(4)
NOT_BEGUN, PAYLOAD_MISSING, INSPECTING, INSPECTED = range(4)
SOONEST_RETRY = 100 * MILLISECOND  # a SYN repeated sooner is a duplicated frame


@inner
def starts_anew(entry: Record, side: Record, packet: Record, moment: int) -> bool:
    """Whether a segment is the SYN of another connection between the same ports."""
    if packet.flags & (SYN | ACK | RST) == SYN | ACK:  # the SYN went unseen
        is_done = entry.closed or side.sent & SENT_FIN != 0
        return is_done and side.sent & SENT_SYN_ACK != 0 and packet.sequence != side.first_sequence
    if packet.flags & (SYN | ACK | RST) != SYN:
        return False
    if side.sent & SENT_SYN and packet.sequence == side.first_sequence:
        return entry.closed and moment - entry.syn_moment >= SOONEST_RETRY
    # A SYN that was only overtaken by its answer, or by its first data, finds its stream where it would begin.
    overtaken = not side.sent & HAS_SEQUENCE or distance(side.next_sequence, packet.sequence + 1) == side.bytes
    return entry.closed or side.sent & SENT_SYN != 0 or not overtaken


@inner
def follow_segment(table: Table, out: Output, slot: int, sender: int, packet: Record, moment: int, data: Array) -> None:
    entry, side, peer = table.entries[slot], table.sides[2 * slot + sender], table.sides[2 * slot + 1 - sender]
    flags, length = packet.flags, packet.payload_end - packet.payload_start
    start = packet.sequence + (1 if flags & SYN else 0)
    if flags & URG:
        entry.urgent_packets = min(entry.urgent_packets + 1, 255)
    if flags & RST:
        if not (side.sent & peer.sent & SENT_FIN):
            side.sent |= SENT_RST
        entry.closed = True
        return
    retransmitted = follow_syn(entry, side, peer, sender, packet, moment) if flags & SYN else False
    table.second[0].repeated_syns += retransmitted and not flags & ACK
    if flags & (SYN | ACK) == ACK:
        if side.sent & SENT_ACK and 0 < distance(packet.acknowledgement, side.acknowledged) <= BELIEVABLE_GAP:
            side.sent |= RECEIVED_DATA
        side.sent |= SENT_ACK
        side.acknowledged = packet.acknowledgement
    ends_handshake = flags & (SYN | ACK) == ACK and entry.handshake == SYN_ACK_SEEN and sender == entry.originator
    if ends_handshake:
        finish_handshake(table, out, slot, moment)
    kind, now = REPEATED, moment // 1000  # a bare ACK brings nothing new
    if length > 0 or flags & FIN:
        if flags & FIN and side.sent & SENT_FIN and length == 0:
            retransmitted = not is_copy(side, packet, now, DUPLICATE_MICROSECONDS)
        kind = place_segment(side, peer, packet, start, length, now, entry.round_trip_microseconds)
        if length > 0:
            side.sent |= SENT_DATA
            unanswered = min(entry.unanswered_segments + (kind == NEW), 255)
            entry.unanswered_segments = unanswered if sender == entry.originator else 0
            table.second[0].data_segments += kind != REPEATED
            table.second[0].retransmitted_segments += kind == RETRANSMITTED
            if entry.inspection != INSPECTED:
                inspect_payload(table, slot, sender, packet, start, data)
        retransmitted |= kind == RETRANSMITTED
    # The output is sure to have room for only one round trip.
    if is_due(entry, side, table.clock[0].now) and flags & (SYN | ACK) == ACK and not ends_handshake:
        time_segment(table, out, slot, sender, packet, kind, now)
    if retransmitted:
        entry.retransmissions += 1
        table.status[0].retransmissions += 1
    if flags & FIN:
        side.sent |= SENT_FIN
        entry.closed |= peer.sent & SENT_FIN != 0


@inner
def follow_syn(entry: Record, side: Record, peer: Record, sender: int, packet: Record, moment: int) -> bool:
    """Returns whether the SYN or SYN-ACK is a retransmission."""
    is_answer = packet.flags & ACK != 0
    again = side.sent & (SENT_SYN_ACK if is_answer else SENT_SYN) != 0
    if not side.sent & HAS_SEQUENCE:
        begin_at(side, packet.sequence + 1)
    if not again:
        side.first_sequence = packet.sequence
        if not peer.sent & (SENT_SYN | SENT_SYN_ACK):
            entry.originator = 1 - sender if is_answer else sender
    if again and is_copy(side, packet, moment // 1000, SOONEST_RETRY // 1000):
        return False
    side.newest_ip_id, side.last_microseconds = packet.ip_id, moment // 1000
    side.sent |= SENT_SYN_ACK if is_answer else SENT_SYN
    if not is_answer:
        entry.syn_moment = moment
        entry.handshake = max(entry.handshake, SYN_ACK_SEEN if peer.sent & SENT_SYN_ACK else SYN_SEEN)
    elif entry.handshake == SYN_SEEN:
        entry.handshake = SYN_ACK_SEEN
    return again


@inner
def is_copy(side: Record, packet: Record, now: int, soon: int) -> bool:
    """Whether a repeated SYN or FIN is the same frame seen twice. Times are in microseconds."""
    elapsed = abs(distance(now, side.last_microseconds))
    return elapsed < soon or was_sent_earlier(side, packet, elapsed)


@inner
def finish_handshake(table: Table, out: Output, slot: int, moment: int) -> None:
    entry = table.entries[slot]
    entry.handshake = HANDSHAKE_OVER
    round_trip = moment - entry.syn_moment
    if round_trip >= 0:
        entry.round_trip_microseconds = round_trip // 1000
        half = distance(moment // 1000, table.sides[2 * slot + 1 - entry.originator].last_microseconds)
        if entry.retransmissions == 0 and 0 <= half <= entry.round_trip_microseconds:
            entry.originator_half_microseconds = max(half, 1)
        report_round_trip(table, out, slot, round_trip, True)


@inner
def inspect_payload(table: Table, slot: int, sender: int, packet: Record, start: int, data: Array) -> None:
    """Pass on the bytes beyond the last ones inspected. Those that come late are not waited for."""
    entry, side = table.entries[slot], table.sides[2 * slot + sender]
    if distance(start + packet.payload_captured, side.next_sequence) > 0:  # a stray
        return
    if packet.payload_captured == 0:
        entry.inspection = max(entry.inspection, PAYLOAD_MISSING)
        return
    seen = distance(side.inspected_sequence, start)
    if seen >= packet.payload_captured:
        return
    if entry.inspection != INSPECTING:
        table.sessions[slot] = table.sessions[0]  # never used, so all zeros
    joined_late = not side.sent & (SENT_SYN | SENT_SYN_ACK) and side.bytes == distance(side.next_sequence, start)
    payload = data[packet.payload_start + max(seen, 0) : packet.payload_start + packet.payload_captured]
    side.inspected_sequence = start + packet.payload_captured
    port = table.sides[2 * slot + 1 - entry.originator].port
    from_originator, after_gap = sender == entry.originator, seen < 0 or joined_late
    more = inspect(table.sessions[slot], table.content_tables, payload, from_originator, port, after_gap)
    entry.inspection = INSPECTING if more else INSPECTED
