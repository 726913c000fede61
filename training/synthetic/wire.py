"""Builds Ethernet frames, some hundred times faster than a general packet library."""

import struct
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netwatch.traffic.decoding.link import LINK_ETHERNET
from netwatch.traffic.frames import FRAME, FrameBatch
from netwatch.traffic.protocols import ACK, ICMP, ICMPV6, RST, SYN, TCP, UDP

type Address = IPv4Address | IPv6Address
EPOCH_MICROSECONDS = 1_767_268_800 * 10**6  # 2026-01-01 12:00 UTC
CHECKSUM_OFFSETS = {TCP: 16, UDP: 6, ICMP: 2, ICMPV6: 2}
SNAP_LENGTH = 128


class Endpoint(NamedTuple):
    address: Address
    port: int


class Frame(NamedTuple):
    time: float
    is_answer: bool  # a SYN-ACK or a refusal
    data: bytes
    wire_length: int


def _with_checksum(message: bytes, offset: int, pseudo_header: bytes = b"") -> bytes:
    total = int.from_bytes(pseudo_header + message + bytes(len(message) % 2)) % 0xFFFF
    return message[:offset] + (0xFFFF - total).to_bytes(2) + message[offset + 2 :]


class Wire:
    """Frames as a sensor would capture them. Times are seconds; `zeros` lengthens a payload with zero bytes."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self._ip_ids: dict[bytes, int] = {}

    def tcp(
        self,
        time: float,
        source: Endpoint,
        target: Endpoint,
        flags: int,
        numbers: tuple[int, int],
        payload: bytes = b"",
        zeros: int = 0,
    ) -> None:
        sequence, acknowledgement = (number % 2**32 for number in numbers)
        header = struct.pack("!HHIIBBH4x", source.port, target.port, sequence, acknowledgement, 0x50, flags, 64240)
        self.ip(time, source.address, target.address, TCP, header + payload, zeros)

    def udp(self, time: float, source: Endpoint, target: Endpoint, zeros: int, payload: bytes = b"") -> None:
        header = struct.pack("!HHH2x", source.port, target.port, 8 + len(payload) + zeros)
        self.ip(time, source.address, target.address, UDP, header + payload, zeros)

    def echo(self, time: float, source: Address, target: Address, zeros: int, reply: bool = False) -> None:
        kind = (0 if reply else 8) if source.version == 4 else (129 if reply else 128)
        self._icmp(time, source, target, kind, 0, zeros)

    def unreachable(self, time: float, source: Address, target: Address) -> None:
        self._icmp(time, source, target, *((3, 3) if source.version == 4 else (1, 4)), zeros=48)

    def _icmp(self, time: float, source: Address, target: Address, kind: int, code: int, zeros: int) -> None:
        self.ip(time, source, target, ICMP if source.version == 4 else ICMPV6, bytes([kind, code, *[0] * 6]), zeros)

    def ip(self, time: float, source: Address, target: Address, protocol: int, message: bytes, zeros: int) -> None:
        sender, receiver, length = source.packed, target.packed, len(message) + zeros
        pseudo_header = b"" if protocol == ICMP else sender + receiver + struct.pack("!HH", protocol, length)
        if protocol in CHECKSUM_OFFSETS:
            message = _with_checksum(message, CHECKSUM_OFFSETS[protocol], pseudo_header)
        if len(sender) == 4:
            ip_id = self._ip_ids[sender] = self._ip_ids.get(sender, 0) % 0xFFFF + 1
            header = struct.pack("!HHHHBB2x", 0x4500, 20 + length, ip_id, 0x4000, 64, protocol) + sender + receiver
            header = b"\x08\x00" + _with_checksum(header, 10)
        else:
            header = struct.pack("!HIHBB", 0x86DD, 6 << 28, length, protocol, 64) + sender + receiver
        head = b"\2\0" + receiver[-4:] + b"\2\0" + sender[-4:] + header + message
        data = head + bytes(max(0, min(zeros, SNAP_LENGTH - len(head))))
        self.frames.append(
            Frame(time, protocol == TCP and message[13] in (SYN | ACK, RST | ACK), data, len(head) + zeros)
        )

    def _in_order(self) -> list[tuple[int, Frame]]:
        ordered = sorted(self.frames, key=lambda frame: frame.time)
        return [(EPOCH_MICROSECONDS + round(frame.time * 10**6), frame) for frame in ordered]

    def batch(self) -> FrameBatch:
        ordered = self._in_order()
        rows = [(1000 * time, 0, frame.wire_length, len(frame.data), LINK_ETHERNET) for time, frame in ordered]
        frames = np.array(rows, FRAME)
        frames["offset"] = np.cumsum(frames["captured_length"]) - frames["captured_length"]
        return FrameBatch(np.frombuffer(bytearray().join(frame.data for _, frame in ordered), np.uint8), frames)

    def write_pcap(self, path: Path) -> None:
        snap_length = max(len(frame.data) for frame in self.frames)
        parts = [struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, snap_length, LINK_ETHERNET)]
        for time, frame in self._in_order():
            parts += [struct.pack("<4I", *divmod(time, 10**6), len(frame.data), frame.wire_length), frame.data]
        path.write_bytes(b"".join(parts))
