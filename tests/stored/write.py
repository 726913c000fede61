"""Has a release write its files, from its own sample. Needs root, for a network namespace with loopback alone.

unshare -n python tests/stored/write.py CHECKOUT tests/stored/VERSION KIND...
"""

import csv
import gzip
import json
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

SCANNER, FLOODED = "203.0.113.66", "192.168.1.20"
COLUMNS = [
    "port_class",
    "src_packets",
    "pair_ports",
    "pair_failure_rate",
    "target_count",
]  # few, to keep the model small
PROBES_KEPT = 150
TEMPLATE = struct.pack("!HH16xHHHH10H", 9, 1, 0, 28, 256, 5, 8, 4, 12, 4, 4, 1, 1, 4, 2, 4)
COMMAND = [sys.executable, "-m", "netwatch"]


def run(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], cwd=checkout, check=True, stdout=subprocess.PIPE).stdout


def sample_lines():
    return run("features", "samples/office.pcap", "-o", "-").decode().splitlines(keepends=True)


def features():
    """The first of the scan's probes, and as many harmless connections."""
    header, *lines = sample_lines()
    scan = [line for line in lines if SCANNER in line][:PROBES_KEPT]
    others = [line for line in lines if SCANNER not in line and FLOODED not in line][:PROBES_KEPT]
    (out / "features.csv.gz").write_bytes(gzip.compress("".join([header, *others, *scan]).encode(), mtime=0))


def classifier():
    with (scratch / "labelled.csv").open("w") as file:
        table = csv.writer(file)
        table.writerow([*COLUMNS, "label"])
        for row in csv.DictReader(sample_lines()):
            is_flood = row["dst_ip"] == FLOODED and row["outcome"] != "completed"
            label = "probe" if row["src_ip"] == SCANNER else "dos" if is_flood else "normal"
            table.writerow([*(row[name] for name in COLUMNS), label])
    run("train", scratch / "labelled.csv", "-o", out / "classifier.npz")


def health():
    """For an operator to whom 50 ms halves the score."""
    ratings = [f"{ms / 1000},0,{100 / (1 + (ms / 50) ** 2):.0f}\n" for ms in range(2, 100, 3)]
    (scratch / "rated.csv").write_text("".join(["rtt_seconds,loss_ratio,score\n", *ratings]))
    run("train-health", scratch / "rated.csv", "-o", out / "health.npz")


def state():
    """The daemon reads the sample's scan from a log, pings and captures loopback, and gets a NetFlow template."""
    scan = [row for row in csv.DictReader(sample_lines()) if row["src_ip"] == SCANNER]
    ends = {"id.orig_h": "src_ip", "id.orig_p": "src_port", "id.resp_h": "dst_ip", "id.resp_p": "dst_port"}
    events = [
        {"ts": datetime.fromisoformat(row["time"]).timestamp(), "proto": "tcp", "conn_state": row["state"]}
        | {key: int(row[name]) if key.endswith("_p") else row[name] for key, name in ends.items()}
        | {"orig_pkts": 1, "resp_pkts": 1, "orig_ip_bytes": 44, "resp_ip_bytes": 40}
        for row in scan
    ]
    (scratch / "netwatch.yaml").write_text("logs: [conn.log]\nflows: {listen: [2055]}\nstate_dir: state\n")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    arguments = ["run", "-c", scratch / "netwatch.yaml", "-i", "lo", "--ping", "127.0.0.1"]
    with subprocess.Popen([*COMMAND, *arguments], cwd=checkout, stderr=subprocess.PIPE) as daemon:
        next(line for line in daemon.stderr if b"watching" in line)
        (scratch / "conn.log").write_text("".join(json.dumps(each) + "\n" for each in events))
        with socket.socket(type=socket.SOCK_DGRAM) as exporter:
            exporter.sendto(TEMPLATE, ("127.0.0.1", 2055))
        for _ in range(15):
            socket.create_connection(("127.0.0.1", 19742)).close()
            time.sleep(1)
        daemon.terminate()
    for file in (scratch / "state").glob("[is]*"):
        shutil.copy(file, out)


def feedback():
    (scratch / "found.json").write_bytes(found := run("analyze", "samples/office.pcap", "--json"))
    scan = json.loads(found)["incidents"][0]["id"]
    run("feedback", scan, "--false-alarm", "--note", "inventory", "--from", scratch / "found.json", "--state-dir", out)


def access():
    lines = (checkout / "samples" / "access.csv").read_text().splitlines(keepends=True)
    (scratch / "access.csv").write_text("".join(lines[:501]))
    options = "--label", "action", "--attributes", "department,resource", "--state", scratch / "access.npz"
    run("access", scratch / "access.csv", *options)
    shutil.copy(scratch / "access.npz", out)


if __name__ == "__main__":
    checkout, out = (Path(each).absolute() for each in sys.argv[1:3])
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for kind in sys.argv[3:]:
            {each.__name__: each for each in (features, classifier, health, state, feedback, access)}[kind]()
