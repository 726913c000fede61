"""Decoded packets: the innermost IP and transport headers of each frame."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array

# A packet's status. Only the first two belong to a connection.
DECODED = 0
BAD_FRAGMENT = 1  # malformed or overlapping, in a datagram that is not whole yet
HELD_FRAGMENT = 2
NOT_IP, TRUNCATED, MALFORMED, ENCRYPTED, TOO_DEEP = range(3, 8)
TICK = 8  # no packet: only the time moves
END_OF_INPUT = 9
STATUSES = 10
SKIP_REASONS = {
    NOT_IP: "not_ip",
    TRUNCATED: "truncated_header",
    MALFORMED: "malformed",
    ENCRYPTED: "encrypted_link",
    TOO_DEEP: "nested_too_deep",
}

# What an ICMP message is, kept in `flags`.
NOTICE, REQUEST, REPLY = range(3)

PACKET = np.dtype(
    [
        ("time", "i8"),
        ("wire_length", "i8"),
        ("source_high", "i8"),
        ("source_low", "i8"),
        ("destination_high", "i8"),
        ("destination_low", "i8"),
        ("connection_key", "i8"),  # the same in both directions
        ("sender_key", "i8"),
        # The payload in the batch's data. While a frame is being decoded, both count from the frame's start.
        ("payload_start", "i8"),
        ("payload_end", "i8"),  # on the wire: the capture may stop earlier
        ("payload_captured", "i4"),
        ("ip_length", "i4"),
        ("sequence", "i4"),
        ("acknowledgement", "i4"),
        ("timestamp", "i4"),  # TCP's option, with its echo; both 0 without it
        ("echo", "i4"),
        ("ip_id", "i4"),  # 0 in unfragmented IPv6
        ("fragment_offset", "i4"),
        ("source_port", "u2"),  # for ICMP the type
        ("destination_port", "u2"),  # for ICMP the type that answers or is answered, and for a notice the code
        ("protocol", "u1"),
        ("flags", "u1"),
        ("status", "u1"),
        ("more_fragments", "?"),
        ("wrong_fragment", "?"),
        ("link_broadcast", "?"),
        ("reassembled", "?"),  # the payload is in `reassembled`, not in `data`
    ],
    align=True,
)


class PacketBatch(NamedTuple):
    packets: Array
    data: Array
    reassembled: Array
