"""Traffic that is hard to cut, and the two ways of analysing it."""

import dataclasses
import functools
import itertools
import random
import struct

from scapy.layers.inet import IP, UDP, fragment

from netwatch.cluster.source import on_cluster
from netwatch.sources.files import InputFiles
from tests.support import SAMPLE, SMALL, Dialogue, analyze, ether

SECOND = 10**9


@functools.cache
def traffic():
    """(time, frame) pairs: the sample's attacks, and across them long connections and datagrams in slow fragments."""
    rng = random.Random(1)
    packets = [
        (time, data[offset : offset + captured].tobytes())
        for data, frames in InputFiles([SAMPLE]).batches()
        for time, offset, _, captured, _ in frames.tolist()
    ]
    first, last = packets[0][0], packets[-1][0]
    for number in range(40):
        whole = IP(src="192.0.2.8", dst="192.0.2.9", id=number % 30) / UDP(sport=number, dport=9) / rng.randbytes(900)
        parts, start = fragment(whole, 304), rng.randrange(first, last)
        parts = rng.choice([parts, parts, parts[1:], parts + fragment(whole, 200)[1:2]])
        packets += [(start + rng.randrange(25 * SECOND), bytes(ether() / part)) for part in parts]
    login = Dialogue(dport=21).open().server(payload=b"220 ready\r\n")
    for _ in range(40):
        login.client(payload=b"USER root\r\nPA", after=100).client(payload=b"SS guess\r\n", after=70)
        login.server(payload=b"530 Login incorrect\r\n")
    packets += [(first + round(seconds * SECOND), bytes(frame)) for seconds, frame in login.close().packets]
    return sorted(packets, key=lambda packet: packet[0])


def pcap(packets, link_type=1):
    records = (struct.pack("<4I", *divmod(time, SECOND), len(frame), len(frame)) + frame for time, frame in packets)
    return struct.pack("<IHH8xII", 0xA1B23C4D, 2, 4, 1 << 18, link_type) + b"".join(records)


def pcapng(packets, rng):
    """With new sections, new interfaces of other resolutions, and runs of packets without a time."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    blocks, digits, timeless = [], [], 0
    for number, (time, frame) in enumerate(packets):
        if number % 5000 == 0:
            blocks, digits = [*blocks, block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))], []
        if number % 2500 == 0:
            digits.append(rng.choice([3, 6, 9]))
            blocks.append(block(1, struct.pack("<H2xIHHB3x", 1, 0, 9, 1, digits[-1])))
        timeless = 700 if number % 3000 == 1000 else max(timeless - 1, 0)
        interface = rng.randrange(len(digits))
        ticks = divmod(time // 10 ** (9 - digits[interface]), 1 << 32)
        if timeless:
            blocks.append(block(3, struct.pack("<I", len(frame)) + frame))
        else:
            blocks.append(block(6, struct.pack("<5I", interface, *ticks, len(frame), len(frame)) + frame))
    return b"".join(blocks)


def parts(packets, count, rng):
    cuts = [0, *sorted(rng.sample(range(1, len(packets)), count - 1)), len(packets)]
    return [packets[start:stop] for start, stop in itertools.pairwise(cuts)]


def outcome(files, limits=SMALL, batches=None):
    analysis = analyze(files.batches() if batches is None else batches, limits=limits)
    return dataclasses.asdict(analysis) | dataclasses.asdict(files.notes)


def compare(cluster, paths, piece_bytes, limits=SMALL, **options):
    """What both found."""
    expected = outcome(InputFiles(paths, **options), limits)
    with on_cluster(InputFiles(paths, **options), cluster.address, limits, piece_bytes) as files:
        assert outcome(files, limits) == expected
    return expected
