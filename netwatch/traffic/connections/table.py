"""The connection table's layout."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner
from netwatch.hashing import new_index
from netwatch.queues import LINKS, POOL, QUEUE
from netwatch.traffic.connections.clock import CLOCK
from netwatch.traffic.content.session import SESSION, build_tables
from netwatch.traffic.measurements import BUSY_SECOND
from netwatch.units import MINUTE, SECOND


@dataclass(frozen=True)
class TrackerLimits:
    connections: int = 400_000
    first_record: int = 2 * SECOND  # after the start
    interim_record: int = MINUTE
    linger: int = 5 * SECOND  # after a TCP close, to absorb stragglers
    idle: int = MINUTE  # UDP, ICMP, and TCP attempts that failed
    tcp_idle: int = 5 * MINUTE


# Every connection waits in one queue. Each queue has a fixed delay, so its head is the first to be due.
YOUNG, CLOSING, FAILING, ACTIVE = range(4)
QUEUE_NAMES = ("young", "closed", "unanswered", "active")

# The bits of an entry's `unknown`: what its flow records did not count.
NO_PACKETS, NO_IP_BYTES, NO_PAYLOAD, NO_SEGMENTS = (1 << bit for bit in range(4))

ENTRY = np.dtype(
    [
        ("key", "i8"),  # EMPTY once a later connection has taken over the addresses and ports
        ("first_sender_key", "i8"),
        ("last_clock", "i8"),
        ("protocol", "u1"),
        ("originator", "u1"),  # which side: 0 sent the first packet
        ("queue", "u1"),
        ("changed", "?"),
        ("closed", "?"),
        ("close_reported", "?"),
        ("announcement", "?"),
        ("odd_flags", "?"),
        ("inspection", "u1"),
        ("wrong_fragments", "u1"),
        ("urgent_packets", "u1"),
        ("handshake", "u1"),
        ("unknown", "u1"),
        ("unanswered_segments", "u1"),
        ("is_timed", "?"),  # its timers are in use
        ("sampled_second", "u1"),  # when its data last gave a round trip: the low bits of the clock's second
        ("retransmissions", "i4"),
        ("sampling", "i4"),
        ("round_trip_microseconds", "i4"),
        ("originator_half_microseconds", "i4"),  # from the SYN-ACK to its ACK; 0 if that is in doubt
        ("syn_moment", "i8"),
        ("start", "i8"),
        ("start_clock", "i8"),
        ("due", "i8"),
        *LINKS,
    ],
    align=True,
)

# Rows 2 * slot and 2 * slot + 1 are the two ends of the entry at `slot`.
SIDE = np.dtype(
    [
        ("high", "i8"),
        ("low", "i8"),
        ("packets", "i8"),
        ("ip_bytes", "i8"),
        ("bytes", "i8"),
        ("port", "u2"),
        ("sent", "u2"),  # kinds of TCP segment
        ("first_sequence", "i4"),
        ("next_sequence", "i4"),
        ("stray_sequence", "i4"),  # the end of the last segment that was too far off to believe
        ("acknowledged", "i4"),
        ("inspected_sequence", "i4"),
        ("hole_end", "i4"),  # of the latest gap in the data
        ("hole_microseconds", "i4"),
        ("hole_start", "i4"),
        ("last_sequence", "i4"),  # of the last segment with data
        ("last_microseconds", "i4"),
        ("newest_ip_id", "u2"),
        ("newest_timestamp", "u2"),  # its low bits
    ],
    align=True,
)

# One for each side, to time its packets. Only long connections touch theirs. Times are in microseconds.
TIMER = np.dtype(
    [
        ("began", "i4"),  # to gather answers for this sample
        ("timestamp", "i4"),  # the side's newest
        ("mark", "i4"),  # the sequence number or timestamp that the answer must reach
        ("started", "i4"),
        ("unanswered", "i4"),  # when the answer was last seen to be outstanding
        ("fastest", "i4"),
        ("answers", "i4"),
        ("awaits", "i4"),
    ]
)

SETTINGS = np.dtype([("delay", "i8", 4), ("linger", "i8"), ("idle", "i8"), ("tcp_idle", "i8"), ("all_finals", "?")])
STATUS = np.dtype(
    [
        ("next_due", "i8"),
        ("records", "i8"),  # rows of output used in this call
        ("seconds", "i8"),
        ("round_trips", "i8"),
        ("retransmissions", "i8"),
        ("evicted", "i8", 4),  # by queue
        ("opened", "i8", 256),  # by protocol
    ]
)


class Table(NamedTuple):
    cells: Array  # the hash index
    entries: Array
    sides: Array
    timers: Array
    sessions: Array
    content_tables: Array
    queues: Array
    # Each of these has one row.
    pool: Array
    clock: Array
    second: Array
    settings: Array
    status: Array


class Output(NamedTuple):
    records: Array
    seconds: Array
    round_trips: Array


def new_table(limits: TrackerLimits, all_finals: bool) -> Table:
    check = min(limits.interim_record, limits.idle, limits.tcp_idle)
    delays = [min(limits.first_record, check), limits.linger, check, check]
    rows = limits.connections + 1
    return Table(
        cells=new_index(limits.connections),
        entries=np.zeros(rows, ENTRY),
        sides=np.zeros(2 * rows, SIDE),
        timers=np.zeros(2 * rows, TIMER),
        sessions=np.zeros(rows, SESSION),
        content_tables=build_tables(),
        queues=np.zeros(len(QUEUE_NAMES), QUEUE),
        pool=np.zeros(1, POOL),
        clock=np.zeros(1, CLOCK),
        second=np.zeros(1, BUSY_SECOND),
        settings=np.array([(delays, limits.linger, limits.idle, limits.tcp_idle, all_finals)], SETTINGS),
        status=np.zeros(1, STATUS),
    )


@inner
def sender_side(entry: Record, packet: Record) -> int:
    return 0 if packet.sender_key == entry.first_sender_key else 1
