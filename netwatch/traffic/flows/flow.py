"""Flow records: what every exporter and log hands to the pipeline, in any order."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner
from netwatch.traffic import records
from netwatch.traffic.content.session import CONTENT
from netwatch.units import HOUR

UNKNOWN = records.UNKNOWN  # here also for a state or outcome
LONGEST_FLOW = 366 * 24 * HOUR
LARGEST_COUNT = 1 << 50  # after scaling for sampling

# How much of its connection a record covers.
ONE_WAY = 0  # one direction, for some of the time
TWO_WAY = 1  # both directions, for some of the time; the source is the originator as far as the exporter knows
WHOLE = 2  # everything; the source is the originator

FLOW = np.dtype(
    [
        ("start", "i8"),  # nanoseconds since 1970, before the year 2106
        ("end", "i8"),  # not before the start, and at most LONGEST_FLOW after it
        ("source_high", "i8"),
        ("source_low", "i8"),
        ("destination_high", "i8"),
        ("destination_low", "i8"),
        # As exported, not scaled for sampling. The reverse ones are 0 in a one-way record.
        ("packets", "i8"),
        ("reverse_packets", "i8"),
        ("ip_bytes", "i8"),  # with the link header, where the format counts that
        ("reverse_ip_bytes", "i8"),
        ("payload_bytes", "i8"),
        ("reverse_payload_bytes", "i8"),
        ("sampling", "i4"),  # one packet in this many was counted
        ("retransmissions", "i4"),
        ("source_port", "u2"),  # for ICMP the type
        ("destination_port", "u2"),  # for ICMP the code
        ("exporter", "u2"),  # a small number for each, since each has its own clock and rhythm
        ("protocol", "u1"),
        ("flags", "u1"),  # every TCP flag that was sent; 0 if not told
        ("reverse_flags", "u1"),
        ("coverage", "u1"),
        ("state", "i1"),  # of a whole connection, if the source says
        # The rest is known only to netwatch's own tables.
        ("outcome", "i1"),
        ("wrong_fragments", "i2"),
        ("urgent_packets", "i2"),
        ("odd_flags", "?"),
        ("content_known", "?"),
        ("content", CONTENT),
    ],
    align=True,
)


def blank_flow(coverage: int) -> Array:
    """One row in which all that can be unknown is. A source copies it, and fills in what it knows."""
    flow = np.zeros(1, FLOW)
    flow["coverage"], flow["sampling"] = coverage, 1
    reverse = () if coverage == ONE_WAY else ("reverse_packets", "reverse_ip_bytes")
    counts = ("packets", "ip_bytes", "payload_bytes", "reverse_payload_bytes", "retransmissions", *reverse)
    for name in (*counts, "state", "outcome", "wrong_fragments", "urgent_packets"):
        flow[name] = UNKNOWN
    return flow


class FlowBatch(NamedTuple):
    flows: Array
    records: int  # flow records read for this batch, those without addresses included
    exported_bytes: int  # their bytes in both directions, not scaled
    skipped: Mapping[str, int]  # what gave no flow, by reason


@inner
def scaled(count: int, flow: Record) -> int:
    """What a count stands for, given the sampling. An unknown one gives 0."""
    return int(min(max(count, 0) * float(flow.sampling), LARGEST_COUNT))
