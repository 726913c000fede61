"""TCP, UDP, ICMP and SCTP."""

import numpy as np

from netwatch.compiling import Array, Record, inner
from netwatch.intrinsics import be16, be32, be64, u8
from netwatch.traffic.decoding.layers import DONE, Step
from netwatch.traffic.decoding.tunnels import udp_tunnel
from netwatch.traffic.packets import MALFORMED, NOTICE, REPLY, REQUEST, TRUNCATED
from netwatch.traffic.protocols import ICMP, ICMP_REPLIES, ICMPV6, ICMPV6_REPLIES, SCTP, TCP, UDP

TCP_THROUGH_FLAGS = 14
TIMESTAMPS_FIRST = 0x0101080A  # two bytes of padding, then the option's kind and length: the usual layout after a SYN


def _icmp_roles() -> Array:
    """For each version and type: its role, and the type of its counterpart."""
    roles = np.full((2, 256, 2), NOTICE, np.uint8)
    for version, replies in enumerate((ICMP_REPLIES, ICMPV6_REPLIES)):
        for request, reply in replies.items():
            roles[version, request] = REQUEST, reply
            roles[version, reply] = REPLY, request
    return roles


ICMP_ROLES = _icmp_roles()


@inner
def take_header(frame: Array, at: int, packet: Record, length: int, needed: int) -> bool:
    """Move the payload past a header whose first `needed` bytes must have been captured, or mark the packet."""
    if at + length > packet.payload_end:
        packet.status = MALFORMED
    elif at + needed > len(frame):
        packet.status = TRUNCATED
    else:
        packet.payload_start = at + length
        packet.source_port, packet.destination_port = be16(frame, at), be16(frame, at + 2)
        return True
    return False


@inner
def tcp(frame: Array, at: int, packet: Record) -> Step:
    length = 4 * (u8(frame, at + 12) >> 4)
    if take_header(frame, at, packet, max(length, 20), TCP_THROUGH_FLAGS):
        packet.sequence, packet.acknowledgement = be32(frame, at + 4), be32(frame, at + 8)
        packet.flags = u8(frame, at + 13)
        both = be64(frame, at + 24) if length >= 32 and be32(frame, at + 20) == TIMESTAMPS_FIRST else 0
        packet.timestamp, packet.echo = both >> 32, both
        if length < 20:
            packet.status = MALFORMED
    return DONE, at


@inner
def udp(frame: Array, at: int, packet: Record) -> Step:
    if not take_header(frame, at, packet, 8, 4):
        return DONE, at
    length = be16(frame, at + 4)
    if length >= 8:
        packet.payload_end = min(packet.payload_end, at + length)
    return udp_tunnel(frame, at + 8, packet)


@inner
def icmp(frame: Array, at: int, packet: Record) -> Step:
    if take_header(frame, at, packet, min(8, max(4, packet.payload_end - at)), 2):
        set_icmp_ports(packet, u8(frame, at), u8(frame, at + 1))
    return DONE, at


@inner
def set_icmp_ports(packet: Record, kind: int, code: int) -> None:
    version = int(packet.protocol == ICMPV6)
    packet.flags = ICMP_ROLES[version, kind, 0]
    packet.source_port = kind
    packet.destination_port = code if packet.flags == NOTICE else ICMP_ROLES[version, kind, 1]


@inner
def sctp(frame: Array, at: int, packet: Record) -> Step:
    take_header(frame, at, packet, 12, 4)
    return DONE, at


@inner
def ports_only(first_bytes: Array, packet: Record) -> None:
    if packet.protocol in (TCP, UDP, SCTP):
        packet.source_port, packet.destination_port = be16(first_bytes, 0), be16(first_bytes, 2)
    elif packet.protocol in (ICMP, ICMPV6) and len(first_bytes) > 0:
        set_icmp_ports(packet, u8(first_bytes, 0), u8(first_bytes, 1))
