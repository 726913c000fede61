"""Round trips from the data of a long connection.

A round trip has two halves, each from the sensor to one end and back. A half is timed from a segment to the ACK that
covers it or, towards an end that only sends, from an ACK to the segment that echoes its timestamp.

An end may sit on its answer: it delays an ACK, or has nothing to say. But what it sent just before the answer shows
that the timed packet had not reached it yet, so it waited no longer than the gap between the two. Only answers with a
short gap count. Times are in microseconds.
"""

from netwatch.compiling import Record, inner
from netwatch.traffic.connections.paths import report_round_trip
from netwatch.traffic.connections.sequence import NEW, REPEATED, distance
from netwatch.traffic.connections.table import Output, Table
from netwatch.units import SECOND

NOTHING, AN_ACK, AN_ECHO = range(3)  # what a timer waits for

FEWEST_PACKETS = 24
ANSWERS_PER_HALF = 3  # of which the fastest counts
LONGEST_SAMPLE = 10_000_000  # to gather its answers
SHORT_GAP, GAPS_PER_ROUND_TRIP = 1000, 8  # a gap may be this long, plus this part of the round trip
PROXY_SPEEDUP = 50  # data this much faster than its handshake is acknowledged by a proxy, not by the far end
_GOLDEN_STEP = 40503  # of 2**16


@inner
def is_due(entry: Record, side: Record, now: int) -> bool:
    """From a connection's second second on, until it has given the sample of this second of the clock."""
    is_long = side.packets >= FEWEST_PACKETS and now - entry.start_clock >= SECOND
    return is_long and entry.sampled_second != now // SECOND & 0xFF


@inner
def time_segment(table: Table, out: Output, slot: int, sender: int, packet: Record, kind: int, now: int) -> None:
    entry = table.entries[slot]
    # `outward` times this end's packets, and `inward` its answers.
    outward, inward = table.timers[2 * slot + sender], table.timers[2 * slot + 1 - sender]
    if not entry.is_timed or abs(distance(now, outward.began)) > LONGEST_SAMPLE:
        table.timers[2 * slot] = table.timers[2 * slot + 1] = table.timers[0]  # never used, so all zeros
        entry.is_timed, outward.began, inward.began = True, now, now
    start_timer(outward, table.sides[2 * slot + sender], table.sides[2 * slot + 1 - sender], packet, kind, now)
    if not take_answer(inward, packet, now, outward.fastest) or inward.answers < ANSWERS_PER_HALF:
        return
    other_half = outward.fastest
    if outward.answers < ANSWERS_PER_HALF:
        other_half = handshake_half(entry, 1 - sender)
        can_be_timed = packet.timestamp != 0 or outward.awaits != NOTHING
        if can_be_timed or not 0 < other_half <= inward.fastest:  # an old figure must not be most of a sample
            return
    entry.is_timed, entry.sampled_second = False, table.clock[0].now // SECOND & 0xFF
    round_trip = inward.fastest + other_half
    if round_trip * PROXY_SPEEDUP >= entry.round_trip_microseconds:
        report_round_trip(table, out, slot, 1000 * round_trip, False)


@inner
def handshake_half(entry: Record, end: int) -> int:
    """To that end and back, or 0 if the handshake did not show it."""
    half = entry.originator_half_microseconds
    return half if half == 0 or end == entry.originator else entry.round_trip_microseconds - half


@inner
def start_timer(timer: Record, side: Record, peer: Record, packet: Record, kind: int, now: int) -> None:
    length = packet.payload_end - packet.payload_start
    is_new_timestamp = timer.timestamp != 0 and distance(packet.timestamp, timer.timestamp) > 0
    if is_new_timestamp or timer.timestamp == 0:
        timer.timestamp = packet.timestamp
    # After a repair nobody can tell which copy is answered. And while data waits for its ACK, echoes stand still.
    if kind != REPEATED and (kind != NEW or timer.awaits == AN_ECHO):
        timer.awaits = NOTHING
    # One packet in four, in no rhythm. The next one after each answer would always be the first of its burst.
    if timer.awaits != NOTHING or side.packets * _GOLDEN_STEP & 0xC000:
        return
    if kind == NEW and length > 1:  # one byte may be a probe of a closed window
        timer.awaits, timer.mark = AN_ACK, packet.sequence + length
    elif length == 0 and is_new_timestamp and packet.sequence == peer.acknowledged:
        timer.awaits, timer.mark = AN_ECHO, packet.timestamp
    timer.started = timer.unanswered = now


@inner
def take_answer(timer: Record, packet: Record, now: int, other_half: int) -> bool:
    """Returns whether the packet is an answer that counts."""
    if timer.awaits == NOTHING:
        return False
    beyond = distance(packet.acknowledgement if timer.awaits == AN_ACK else packet.echo, timer.mark)
    if beyond < 0:
        timer.unanswered = now
        return False
    maybe_lost = timer.awaits == AN_ECHO and beyond > 0
    timer.awaits = NOTHING
    half, gap = distance(now, timer.started), distance(now, timer.unanswered)
    if maybe_lost or half < 0 or gap > SHORT_GAP + (half + other_half) // GAPS_PER_ROUND_TRIP:
        return False
    timer.fastest = min(timer.fastest, half) if timer.answers else half
    timer.answers = min(timer.answers + 1, ANSWERS_PER_HALF)
    return True
