"""Builds test packets with scapy, and runs them through netwatch."""

import json
import os
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from netwatch import pipeline
from netwatch.columns import Categorical
from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.detection.rules import load_rules
from netwatch.health.scorer import Scorer
from netwatch.learning.ensemble import Ensemble
from netwatch.traffic.addresses import address_text
from netwatch.traffic.connections.table import TrackerLimits
from netwatch.traffic.frames import FRAME, FrameBatch
from netwatch.traffic.observer import Observer
from netwatch.traffic.records import FINAL

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "samples" / "office.pcap"
A, B, A6, B6 = "192.0.2.1", "198.51.100.2", "2001:db8::1", "2001:db8::2"
START = 1_700_000_000
WITHOUT_PRIVILEGES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
SMALL = TrackerLimits(connections=20_000)


def ether():
    """With both addresses given, so that scapy asks the network for nothing."""
    return Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")


def ip(source=A, target=B, **fields):
    return IPv6(src=source, dst=target) if ":" in source else IP(src=source, dst=target, **fields)


def datagram(source=A, target=B, sport=40000, dport=53, payload=b"query"):
    return ether() / ip(source, target) / UDP(sport=sport, dport=dport) / payload


class Dialogue:
    """A TCP connection, one segment a call. `packets` holds (seconds, frame) pairs."""

    def __init__(self, client=A, server=B, sport=40000, dport=80, time=0.0, sequences=(100, 5000)):
        self.ends, self.time, self.packets = [(client, sport), (server, dport)], time, []
        self.sequences, self.ids = list(sequences), [1000, 20000]

    def send(self, side, flags, payload=b"", after=0.01, seq=None, captured=True, ip_id=None):
        (source, sport), (target, dport) = self.ends[side], self.ends[1 - side]
        self.time += after
        self.ids[side] += 1
        number = (self.sequences[side] if seq is None else seq) % 2**32
        tcp = TCP(sport=sport, dport=dport, flags=flags, seq=number, ack=self.sequences[1 - side] % 2**32)
        if seq is None:
            self.sequences[side] += len(payload) + ("S" in flags) + ("F" in flags)
        if captured:
            frame = ether() / ip(source, target, id=self.ids[side] if ip_id is None else ip_id) / tcp / payload
            self.packets.append((self.time, frame))
        return self

    def client(self, flags="PA", payload=b"", **options):
        return self.send(0, flags, payload, **options)

    def server(self, flags="PA", payload=b"", **options):
        return self.send(1, flags, payload, **options)

    def open(self):
        return self.client("S").server("SA").client("A")

    def close(self):
        return self.client("FA").server("A").server("FA").client("A")


def timed(packets):
    """Packets without a time come a millisecond apart."""
    packets = packets.packets if isinstance(packets, Dialogue) else packets
    return [each if isinstance(each, tuple) else (number / 1000, each) for number, each in enumerate(packets)]


def nanoseconds(seconds):
    return START * 10**9 + round(seconds * 10**6) * 1000


def batch(packets, link_type=1, snap=None):
    data, rows = bytearray(), []
    for seconds, packet in timed(packets):
        whole = bytes(packet)
        rows.append((nanoseconds(seconds), len(data), len(whole), len(whole[:snap]), link_type))
        data += whole[:snap]
    return FrameBatch(np.frombuffer(data, np.uint8), np.array(rows, FRAME))


def cut(batches, size):
    return [FrameBatch(data, frames[at : at + size]) for data, frames in batches for at in range(0, len(frames), size)]


def pcap_bytes(packets, link_type=1, order="<", nano=False):
    parts = [struct.pack(f"{order}IHH8xII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 262144, link_type)]
    for seconds, packet in timed(packets):
        whole, fraction = divmod(nanoseconds(seconds), 10**9)
        data = bytes(packet)
        parts += [struct.pack(f"{order}4I", whole, fraction if nano else fraction // 1000, len(data), len(data)), data]
    return b"".join(parts)


def rows_of(observed):
    for records, features, *_ in observed:
        columns = {
            name: [column.names[code] for code in column.codes] if isinstance(column, Categorical) else column.tolist()
            for name, column in features.items()
        }
        for number, record in enumerate(records):
            ends = {
                end: address_text(record[f"{end}_high"], record[f"{end}_low"]) for end in ("originator", "responder")
            }
            fields = {name: record[name].item() for name in ("start", "stage", "protocol")}
            ports = {"sport": int(record["originator_port"]), "dport": int(record["responder_port"])}
            # Unknown values become None, which equals itself.
            values = {name: each[number] if each[number] == each[number] else None for name, each in columns.items()}
            yield SimpleNamespace(**ends, **fields, **ports, **values)


def observe(batches, limits=SMALL):
    """Every record with its features, the final ones among them in order of start, and the measurements."""
    observer = Observer(limits, all_finals=True)
    observed = list(observer.observe(batches))
    records = list(rows_of(observed))
    samples = np.concatenate([each.measurements.round_trips for each in observed])
    return SimpleNamespace(
        records=records,
        finals=sorted((row for row in records if row.stage & FINAL), key=lambda row: row.start),
        totals=observer.totals,
        connections=observer.connections,
        seconds=np.concatenate([each.measurements.seconds for each in observed]),
        round_trips=(samples["round_trip"][samples["is_handshake"]] / 1e9).tolist(),
        data_round_trips=(samples["round_trip"][~samples["is_handshake"]] / 1e9).tolist(),
    )


def connections(packets, **options):
    return observe([batch(packets, **options)]).finals


def only_connection(packets, **options):
    (connection,) = connections(packets, **options)
    return connection


def analyze(batches, classifier=None, rules=None, **options):
    return pipeline.analyze(
        batches, classifier or Ensemble.load(SHIPPED_MODEL), Scorer.load(), load_rules(rules), **options
    )


def netwatch(*arguments, stdin=b"", under=()):
    command = [*under, sys.executable, "-m", "netwatch", *map(str, arguments)]
    run = subprocess.run(command, input=stdin, capture_output=True)
    assert b"Traceback" not in run.stderr, run.stderr.decode()
    return SimpleNamespace(status=run.returncode, out=run.stdout.decode(), err=run.stderr.decode())


def expected_captures(folder):
    answers = json.loads((folder / "expected.json").read_text())
    return {folder / name: answer for name, answer in answers.items() if "expect_error" not in answer}
