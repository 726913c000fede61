"""Targets for captures, the packets in them and cleartext sessions. The packets are only ever written to files."""

import functools
import struct

from scapy.layers.inet import ICMP, TCP, UDP, fragment
from scapy.layers.inet6 import ICMPv6DestUnreach, ICMPv6EchoRequest

from netwatch.traffic.decoding.link import LINK_TYPES
from tests.fuzzing.commands import analyzed, written
from tests.fuzzing.mutations import damaged_bytes, damaged_text, number, packed, rearranged, some
from tests.sources.test_captures import block, interface, packet, section
from tests.support import A6, B6, SAMPLE, START, A, B, Dialogue, ether, ip, pcap_bytes
from tests.traffic import test_fragments
from tests.traffic.test_content import DIALOGUES
from tests.traffic.test_decoding import WRAPPINGS

PCAP_HEADER, RECORD_HEADER, ETHERNET_HEADER = 24, 16, 14


@functools.cache
def sample_frames():
    data, at, frames = SAMPLE.read_bytes(), PCAP_HEADER, []
    while at < len(data):
        size = struct.unpack_from("<I", data, at + 8)[0]
        frames.append(data[at + RECORD_HEADER : at + RECORD_HEADER + size])
        at += RECORD_HEADER + size
    return frames


def excerpt(rng, size):
    start = rng.randrange(len(sample_frames()) - size)
    return sample_frames()[start : start + size]


def with_times(rng, items):
    """Seconds that mostly creep, and in some cases leap past timeouts or run backwards."""
    steps, seconds = rng.choice([[0], [0.001], [0, 0.01, 0.3], [0.01] * 20 + [3, 70, 400, 4000, -5]]), 0
    return [(seconds := seconds + rng.choice(steps), item) for item in items]


def _pcap_parts(rng, frames):
    order, nano = rng.choice("<>"), rng.random() < 0.5
    records = [pcap_bytes([each], order=order, nano=nano)[PCAP_HEADER:] for each in with_times(rng, frames)]
    return [pcap_bytes([], order=order, nano=nano), *records]


def _pcapng_parts(rng, frames):
    order = rng.choice("<>")
    odd = interface(1, rng.choice([0, 9, 18, 19, 0x80, 0xA1, 0xBE, 0xFF]), number(rng) % 2**64 - 2**63, order)
    parts = [section(order), interface(order=order), rng.choice([odd, interface(1, 6, 0, order)])]
    for seconds, frame in with_times(rng, frames):
        enhanced = packet(rng.choice([0, 0, 1]), int((START + seconds) * 10**6), frame, order)
        simple = block(3, struct.pack(f"{order}I", len(frame)) + frame, order)
        parts.append(rng.choice([enhanced] * 6 + [simple, block(rng.choice([2, 4, 5, 10]), enhanced[8:-4], order)]))
    return parts


def _damaged_head(rng, part):
    return damaged_bytes(rng, part[:32]) + part[32:]


def capture(rng, folder):
    paths = []
    for index in range(rng.choice([1, 1, 1, 2, 3])):
        parts, others = (rng.choice([_pcap_parts, _pcapng_parts])(rng, excerpt(rng, size)) for size in (40, 2))
        parts = rearranged(rng, parts, others) if rng.random() < 0.5 else parts
        data = b"".join(some(rng, parts, _damaged_head, rng.choice([0.02, 0.05, 0.2])))
        data = damaged_bytes(rng, data, b"".join(others)) if rng.random() < 0.3 else data
        paths.append(written(folder / f"capture{index}", packed(rng, data, 0.3)))
    return analyzed(rng, folder, *paths)["totals"]["packets"] > 0


@functools.cache
def _packet_runs():
    """Each is a link type, and frames that belong together."""
    options = [("MSS", 1460), ("SAckOK", b""), ("Timestamp", (1, 2)), ("WScale", 7), ("SAck", (200, 300))]
    talk = Dialogue().open().client("PA", bytes(99)).client("PA", bytes(99), seq=101).server("PAU", b"x").close()
    ethernet = [
        test_fragments.V4,
        test_fragments.V6,
        [frame for _, frame in talk.packets],
        [ether() / each for each in fragment(WRAPPINGS["vxlan"][1].payload, 16)],
        [ether() / ip() / TCP(flags=flags, options=options) for flags in ("S", "A", "R")],
        [ether() / ip() / ICMP(), ether() / ip(B, A) / ICMP(type=3, code=3) / ip() / UDP()],
        [ether() / ip(A6, B6) / each for each in (ICMPv6EchoRequest(), ICMPv6DestUnreach() / ip(B6, A6) / TCP())],
    ]
    runs = [(link_type, [frame]) for link_type, frame in WRAPPINGS.values()] + [(1, run) for run in ethernet * 3]
    return [(link_type, [bytes(frame) for frame in run]) for link_type, run in runs]


def _nested(rng, frame):
    """Inside a tunnel, or inside many."""
    for _ in range(rng.choice([1, 2, 5, 40])):
        protocol, payload = rng.choice([(47, b"\0\0\x65\x58" + frame), (4, frame[ETHERNET_HEADER:])])
        frame = over_ipv4(bytes(4), b"\1" * 4, protocol, payload)
    return frame


def over_ipv4(source, target, protocol, payload):
    header = struct.pack("!BxH4xBB2x", 0x45, min(20 + len(payload), 0xFFFF), 64, protocol)
    return bytes(12) + b"\x08\0" + header + source + target + payload


def _damaged_frame(rng, frame):
    return damaged_bytes(rng, frame[:128], rng.choice(_packet_runs())[1][0][:128]) + frame[128:]


def packets(rng, folder):
    link_types, frames = sorted(LINK_TYPES), []
    for _ in range(250):
        link_type, run = rng.choice(_packet_runs()) if rng.random() < 0.95 else (1, excerpt(rng, 30))
        run = some(rng, rearranged(rng, run)[:50], _nested, 0.05 * (link_type == 1))
        link_type = link_type if rng.random() < 0.9 else rng.choice(link_types)
        frames += [(link_types.index(link_type), frame) for frame in some(rng, run, _damaged_frame, 0.6)]
    parts = [section(), *map(interface, link_types)]
    for seconds, (index, frame) in with_times(rng, frames):
        wire = rng.choice([len(frame)] * 20 + [0, len(frame) // 2, len(frame) + 1000, 200_000])
        ticks = divmod(int((START + seconds) * 10**6), 2**32)
        parts.append(block(6, struct.pack("<5I", index, *ticks, len(frame), wire) + frame))
    totals = analyzed(rng, folder, written(folder / "packets.pcapng", b"".join(parts)))["totals"]
    return 1 - sum(totals["skipped"].values()) / totals["packets"]


def _session(rng, client_port):
    (port, turns, _), (_, others, _) = rng.choices(list(DIALOGUES.values()), k=2)
    segments = [(0, 0x02, b""), (1, 0x12, b""), (0, 0x10, b"")][: rng.choice([0, 3, 3, 3])]
    for turn in (rearranged(rng, turns[:80], others) if rng.random() < 0.5 else turns)[:80]:
        direction, text = turn.lstrip("?")[0], turn.lstrip("?")[1:].encode("latin-1")
        text = damaged_text(rng, text, rng.choice(others).encode("latin-1")) if rng.random() < 0.25 else text
        size = max(rng.choice([1, 7, 1460, 1460, 60_000]), len(text) // 50)
        segments += [(direction == "<", 0x18, text[at : at + size]) for at in range(0, len(text), size)]
    ends = [(bytes([192, 0, 2, 1]), client_port), (bytes([198, 51, 100, 2]), port)]
    sequences, frames = [rng.choice([100, 2**32 - 20]), 5000], []
    for side, flags, payload in segments:
        (source, sport), (target, dport) = ends[side], ends[1 - side]
        numbers = sequences[side] % 2**32, sequences[1 - side] % 2**32
        header = struct.pack("!HHIIBBH4x", sport, dport, *numbers, 0x50, flags, 8192)
        frames.append(over_ipv4(source, target, 6, header + payload))
        sequences[side] += len(payload) + (flags & 0x02 > 0)
    return rearranged(rng, frames) if rng.random() < 0.2 else frames


def content(rng, folder):
    frames = [frame for port in range(40_000, 40_100) for frame in _session(rng, port)]
    path = written(folder / "sessions.pcap", pcap_bytes(with_times(rng, frames)))
    return analyzed(rng, folder, path)["connections"]["tcp"] > 0
