"""Walks each frame's layers down to its innermost transport header."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel
from netwatch.hashing import hash_pair, new_secret
from netwatch.intrinsics import prefetch
from netwatch.traffic.decoding import ip, layers, link, transport, tunnels
from netwatch.traffic.decoding.fragments import (
    LARGEST_PAYLOAD,
    Reassembly,
    add_fragment,
    new_reassembly,
    packed,
    unpacked,
)
from netwatch.traffic.decoding.layers import CUT, DONE, FRAGMENT, IP_PROTOCOL, LINK_TYPE, STOP, Step
from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.packets import (
    BAD_FRAGMENT,
    DECODED,
    HELD_FRAGMENT,
    NOT_IP,
    PACKET,
    SKIP_REASONS,
    STATUSES,
    TOO_DEEP,
    PacketBatch,
)
from netwatch.traffic.protocols import ICMP, ICMPV6, SCTP, TCP, UDP

MOST_LAYERS = 48
REASSEMBLED_BYTES_PER_BATCH = 1 << 20
FRAMES_AHEAD = 8


class DecoderState(NamedTuple):
    secret: Array
    reassembly: Reassembly
    by_status: Array
    by_protocol: Array
    wire_bytes: int


class Draft(NamedTuple):
    """Frames decoded without knowing those before them, which leaves the fragments among them in doubt."""

    packets: Array
    data: Array
    doubtful: Array  # their numbers
    doubtful_frames: Array
    # Of all others.
    by_status: Array
    by_protocol: Array
    wire_bytes: int


class Decoder:
    def __init__(self, secret: Array | None = None) -> None:
        self._secret = new_secret() if secret is None else secret
        self._reassembly = new_reassembly()
        self._by_status = np.zeros(STATUSES, np.int64)
        self._by_protocol = np.zeros(256, np.int64)
        self.wire_bytes = 0

    def decode(self, batch: FrameBatch) -> Iterator[PacketBatch]:
        """One packet for each frame."""
        frames = batch.frames
        self.wire_bytes += int(frames["wire_length"].sum())
        while len(frames):
            packets, reassembled = np.empty(len(frames), PACKET), np.empty(REASSEMBLED_BYTES_PER_BATCH, np.uint8)
            counts = self._by_status, self._by_protocol
            done = decode_frames(batch.data, frames, packets, reassembled, self._reassembly, self._secret, *counts)
            yield PacketBatch(packets[:done], batch.data, reassembled)
            frames = frames[done:]

    def draft(self, batch: FrameBatch) -> Draft:
        """For another decoder with the same secret to `complete`. This one is then good for nothing but drafts."""
        self._by_status, self._by_protocol, self.wire_bytes = np.zeros(STATUSES, np.int64), np.zeros(256, np.int64), 0
        parts = [each.packets for each in self.decode(batch)]
        packets = parts[0] if len(parts) == 1 else np.concatenate(parts, dtype=PACKET)
        doubtful = np.flatnonzero((packets["status"] == HELD_FRAGMENT) | packets["reassembled"])
        status, protocol = packets["status"][doubtful], packets["protocol"][doubtful]
        frames = batch.frames.take(doubtful)
        by_status = self._by_status - np.bincount(status, minlength=STATUSES)
        by_protocol = self._by_protocol - np.bincount(protocol[status == DECODED], minlength=256)
        wire_bytes = self.wire_bytes - int(frames["wire_length"].sum())
        return Draft(packets, batch.data, doubtful, frames, by_status, by_protocol, wire_bytes)

    def complete(self, draft: Draft) -> Iterator[PacketBatch]:
        """What `decode` would give. The doubtful packets are overwritten in the draft."""
        self._by_status += draft.by_status
        self._by_protocol += draft.by_protocol
        self.wire_bytes += draft.wire_bytes
        start, doubtful = 0, draft.doubtful
        if not len(doubtful):
            yield PacketBatch(draft.packets, draft.data, np.empty(0, np.uint8))
        for packets, data, reassembled in self.decode(FrameBatch(draft.data, draft.doubtful_frames)):
            draft.packets[doubtful[: len(packets)]], doubtful = packets, doubtful[len(packets) :]
            end = doubtful[0] if len(doubtful) else len(draft.packets)
            yield PacketBatch(draft.packets[start:end], data, reassembled)
            start = end

    def save(self) -> DecoderState:
        """After this decoder's last use."""
        return DecoderState(self._secret, packed(self._reassembly), self._by_status, self._by_protocol, self.wire_bytes)

    def restore(self, state: DecoderState) -> None:
        self._secret, self._reassembly, self.wire_bytes = state.secret, unpacked(state.reassembly), state.wire_bytes
        self._by_status, self._by_protocol = state.by_status.copy(), state.by_protocol.copy()

    @property
    def packets(self) -> int:
        return int(self._by_status.sum())

    def packets_of(self, protocol: int) -> int:
        return int(self._by_protocol[protocol])

    @property
    def skipped(self) -> dict[str, int]:
        """Packets that belong to no connection, by reason."""
        progress = self._reassembly.progress[0]
        incomplete = int(progress["fragments"] - progress["fragments_reassembled"])
        counts = {reason: int(self._by_status[status]) for status, reason in SKIP_REASONS.items()}
        return counts | {"incomplete_fragments": incomplete}


@kernel
def decode_frames(
    data: Array,
    frames: Array,
    packets: Array,
    reassembled: Array,
    reassembly: Reassembly,
    secrets: Array,
    by_status: Array,
    by_protocol: Array,
) -> int:
    """Returns how many frames were decoded: all of them, unless `reassembled` filled up."""
    used = 0
    for number in range(len(frames)):
        if used + LARGEST_PAYLOAD > len(reassembled):
            return number
        prefetch(data, frames[min(number + FRAMES_AHEAD, len(frames) - 1)].offset + 32)
        frame, packet = frames[number], packets[number]
        packet.time, packet.wire_length = frame.time, frame.wire_length
        packet.payload_start, packet.payload_end = 0, max(frame.wire_length, frame.captured_length)
        content = data[frame.offset : frame.offset + frame.captured_length]
        captured = walk_layers(frame.link_type, content, packet, reassembly, secrets[0], reassembled[used:])
        packet.payload_captured = max(0, min(captured, packet.payload_end) - packet.payload_start)
        base = used if packet.reassembled else frame.offset
        packet.payload_start += base
        packet.payload_end += base
        used += captured if packet.reassembled else 0
        set_keys(packet, secrets[0])
        by_status[packet.status] += 1
        by_protocol[packet.protocol] += packet.status == DECODED
    return len(frames)


@inner
def walk_layers(
    link_type: int, frame: Array, packet: Record, reassembly: Reassembly, secret: Record, out: Array
) -> int:
    """Fill in the packet. Returns the captured length of its frame, or of its datagram if that was put in `out`."""
    packet.status, packet.protocol = NOT_IP, 0
    packet.wrong_fragment = packet.link_broadcast = packet.reassembled = False
    layer, at = layers.ETHERNET if link_type == link.LINK_ETHERNET else LINK_TYPE + link_type, 0
    whole = True
    for _ in range(MOST_LAYERS):
        layer, at = next_layer(layer, frame, at, packet)
        if layer == FRAGMENT:
            whole, size = add_fragment(reassembly, secret, frame, packet, out)
            if not (whole or packet.wrong_fragment):
                packet.status = HELD_FRAGMENT
                return 0
            packet.reassembled = True
            layer, at, frame = IP_PROTOCOL + packet.protocol, 0, out[:size]
            if not whole:
                return mark_bad_fragment(frame, packet)
        elif layer >= STOP:
            if packet.status == NOT_IP and layer != DONE:
                packet.status = layer - STOP
            return len(frame)
    packet.status = TOO_DEEP
    return 0


@inner
def next_layer(layer: int, frame: Array, at: int, packet: Record) -> Step:
    if layer == IP_PROTOCOL + TCP:
        return transport.tcp(frame, at, packet)
    if layer == IP_PROTOCOL + UDP:
        return transport.udp(frame, at, packet)
    if layer - IP_PROTOCOL in (ICMP, ICMPV6):
        return transport.icmp(frame, at, packet)
    if layer == IP_PROTOCOL + SCTP:
        return transport.sctp(frame, at, packet)
    if at > len(frame):
        return CUT, at
    if layer == layers.ETHERNET:
        return link.ethernet(frame, at, packet)
    if layer == layers.IPV4:
        return ip.ipv4(frame, at, packet)
    if layer == layers.IPV6:
        return ip.ipv6(frame, at, packet)
    if layer in (layers.VLAN, layers.QINQ, layers.OLD_QINQ):
        return link.vlan(frame, at)
    if layer - IP_PROTOCOL in ip.EXTENSION_HEADERS:
        return ip.extension_header(layer - IP_PROTOCOL, frame, at, packet)
    if layer & ~0xFFFF == IP_PROTOCOL:
        return tunnels.ip_tunnel(layer, frame, at)
    if layer & ~0xFFFF == LINK_TYPE:
        return link.link_header(layer - LINK_TYPE, frame, at, packet)
    return link.tag(layer, frame, at)


@inner
def mark_bad_fragment(first_bytes: Array, packet: Record) -> int:
    """Its datagram may never be whole, so it is charged to its connection now, by whatever ports are known."""
    packet.status = BAD_FRAGMENT
    transport.ports_only(first_bytes, packet)
    packet.payload_start = packet.payload_end = 0
    return 0


@inner
def set_keys(packet: Record, secret: Record) -> None:
    sender = hash_pair(secret, packet.source_high, packet.source_low) + 2 * packet.source_port
    receiver = hash_pair(secret, packet.destination_high, packet.destination_low) + 2 * packet.destination_port
    packet.sender_key = sender
    packet.connection_key = hash_pair(secret, min(sender, receiver), max(sender, receiver) + packet.protocol * 2**20)
