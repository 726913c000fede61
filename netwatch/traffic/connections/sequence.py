"""One direction of a TCP stream: which bytes are new, and why old ones came again."""

from netwatch.compiling import Record, inner

# The bits of a side's `sent`.
SENT_SYN, SENT_SYN_ACK, SENT_ACK, SENT_FIN, SENT_RST, SENT_DATA = (1 << bit for bit in range(6))
HAS_SEQUENCE, HAS_STRAY, FIXED_IP_ID, RECEIVED_DATA = (1 << bit for bit in range(6, 10))

NEW, RETRANSMITTED, REORDERED, REPEATED = range(4)  # REPEATED: a duplicated frame or a keep-alive

BELIEVABLE_GAP = 1 << 20
LARGEST_WINDOW = 1 << 26
RECENT_IP_IDS = RECENT_TICKS = 256
DUPLICATE_MICROSECONDS = 1000
REORDER_MICROSECONDS = 3000
LATEST_COPY_MICROSECONDS = 190_000  # just under the shortest usual retransmission timeout


@inner
def distance(later: int, earlier: int) -> int:
    """Between two 32-bit numbers that wrap."""
    return ((later - earlier + 2**31) & 0xFFFFFFFF) - 2**31


@inner
def begin_at(side: Record, sequence: int) -> None:
    side.next_sequence = side.inspected_sequence = side.hole_start = side.hole_end = sequence
    side.sent |= HAS_SEQUENCE


@inner
def place_segment(
    side: Record, peer: Record, packet: Record, start: int, length: int, now: int, round_trip: int
) -> int:
    """Count a segment's new bytes, and say what kind of segment it is. Times are in microseconds."""
    if not side.sent & HAS_SEQUENCE:
        begin_at(side, start)
    ahead = distance(start, side.next_sequence)
    if not -LARGEST_WINDOW <= ahead <= BELIEVABLE_GAP and not (ahead > 0 and peer_has_reached(peer, start)):
        return place_stray(side, start, length)
    kind = NEW if ahead >= 0 else why_old(side, packet, start, length, now, round_trip)
    if ahead > 0:
        if distance(side.hole_end, side.hole_start) <= 0:
            side.hole_start = side.next_sequence
        side.hole_end, side.hole_microseconds = start, now
    elif kind != REPEATED and not side.sent & (SENT_SYN | SENT_SYN_ACK):
        side.bytes = max(side.bytes, -ahead)  # from before the first segment seen
    if ahead + length > 0:
        side.bytes += ahead + length
        side.next_sequence = start + length
    if kind == RETRANSMITTED or (kind == NEW and not (length == 0 and side.sent & SENT_FIN)):
        note_newest(side, packet)
    side.last_sequence, side.last_microseconds = start, now
    return kind


@inner
def peer_has_reached(peer: Record, sequence: int) -> bool:
    return peer.sent & SENT_ACK != 0 and abs(distance(sequence, peer.acknowledged)) <= BELIEVABLE_GAP


@inner
def place_stray(side: Record, start: int, length: int) -> int:
    """A jump that nothing supports adds only the bytes seen. The stream follows it once a second segment does."""
    if length == 0 or (side.sent & HAS_STRAY and distance(start + length, side.stray_sequence) == 0):
        return REPEATED
    side.bytes += length
    if side.sent & HAS_STRAY and 0 <= distance(start, side.stray_sequence) <= BELIEVABLE_GAP:
        begin_at(side, start + length)
        side.inspected_sequence = start - 1  # what lay between was missed
    side.sent |= HAS_STRAY
    side.stray_sequence = start + length
    return NEW


@inner
def why_old(side: Record, packet: Record, start: int, length: int, now: int, round_trip: int) -> int:
    if length <= 1 and distance(side.next_sequence, start) == 1:
        return REPEATED  # a keep-alive
    in_hole = distance(start, side.hole_start) >= 0 and distance(side.hole_end, start) > 0
    if in_hole and distance(start, side.hole_start) == 0:
        side.hole_start = start + length
    if was_sent_earlier(side, packet, distance(now, side.last_microseconds)):
        return REORDERED if in_hole else REPEATED
    if in_hole:  # a sender cannot repair a loss in much less than a round trip
        soon = round_trip // 2 if round_trip else REORDER_MICROSECONDS
        return REORDERED if distance(now, side.hole_microseconds) < soon else RETRANSMITTED
    same_as_last = distance(start, side.last_sequence) == 0 and ticks_behind(side, packet) == 0
    if same_as_last and distance(now, side.last_microseconds) < DUPLICATE_MICROSECONDS:
        return REPEATED
    return RETRANSMITTED


@inner
def note_newest(side: Record, packet: Record) -> None:
    """For a segment that is known not to be a copy."""
    if side.sent & (SENT_SYN | SENT_SYN_ACK | SENT_DATA) and packet.ip_id == side.newest_ip_id:
        side.sent |= FIXED_IP_ID
    side.newest_ip_id, side.newest_timestamp = packet.ip_id, packet.timestamp


@inner
def ticks_behind(side: Record, packet: Record) -> int:
    """Of the sender's timestamp clock, in 16 bits that wrap. 0 without timestamps."""
    return (side.newest_timestamp - packet.timestamp) & 0xFFFF if packet.timestamp and side.newest_timestamp else 0


@inner
def was_sent_earlier(side: Record, packet: Record, since_last_segment: int) -> bool:
    """Whether IP id or timestamp show a segment to be no newer than one already seen. A retransmission renews both."""
    id_tells = packet.ip_id != 0 and not side.sent & FIXED_IP_ID
    has_old_id = id_tells and (side.newest_ip_id - packet.ip_id) & 0xFFFF < RECENT_IP_IDS
    return since_last_segment < LATEST_COPY_MICROSECONDS and (
        has_old_id or 0 < ticks_behind(side, packet) < RECENT_TICKS
    )
