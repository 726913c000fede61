"""The daemon's memory under constant churn: new connections, scanners, exporters and reloads. Needs root."""

import argparse
import random
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from netwatch.traffic.protocols import SYN, TCP
from training.lab.topology import leave_the_network

COLLECTOR = ("127.0.0.1", 2055)
CONNECTIONS_A_SECOND, RECORDS_A_DATAGRAM, SCANNED_PORTS = 600, 30, 60
REPORTS = 10
SHOWN = {
    "Connections": "netwatch_connections_total",
    "Incidents": "netwatch_incidents_total",
    "Dropped": "netwatch_input_dropped_total",
    "CPU seconds": "process_cpu_seconds_total",
}


def scrape() -> dict[str, float]:
    totals: dict[str, float] = {}
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open("http://127.0.0.1:19742/metrics") as page:
        for family in text_string_to_metric_families(page.read().decode()):
            for sample in family.samples:
                totals[sample.name] = totals.get(sample.name, 0) + sample.value
    return totals


def local_address() -> str:
    """All of 127/8 is this namespace's own."""
    return socket.inet_ntoa(struct.pack("!I", random.randrange(0x7F000002, 0x7FFFFFFF)))


def churn_for_a_second(server: socket.socket) -> None:
    for _ in range(CONNECTIONS_A_SECOND):
        with socket.create_connection(server.getsockname(), source_address=(local_address(), 0)) as client:
            client.sendall(b"question")
            with server.accept()[0] as answering:
                answering.sendall(answering.recv(100))
    scanner, target = local_address(), local_address()
    for port in random.sample(range(1, 1024), SCANNED_PORTS):
        with socket.socket() as probe:
            probe.bind((scanner, 0))
            probe.connect_ex((target, port))
    with socket.socket(type=socket.SOCK_DGRAM) as exporter:
        exporter.bind((local_address(), 0))
        for _ in range(CONNECTIONS_A_SECOND // RECORDS_A_DATAGRAM):
            exporter.sendto(netflow_v5(), COLLECTOR)


def netflow_v5() -> bytes:
    header = struct.pack("!HHIIIIBBH", 5, RECORDS_A_DATAGRAM, 10_000, int(time.time()), 0, 0, 0, 0, 0)
    rest = struct.pack("!8xIIIIHHxBB9x", 1, 60, 9000, 9000, 50000, 443, SYN, TCP)
    ends = (socket.inet_aton(local_address()) + socket.inet_aton(local_address()) for _ in range(RECORDS_A_DATAGRAM))
    return header + b"".join(each + rest for each in ends)


def measure(minutes: float, state: str) -> None:
    options = f"run -i lo --flows {COLLECTOR[1]} --ping 127.0.0.1 --state-dir {state}"
    daemon = subprocess.Popen([sys.executable, "-m", "netwatch", *options.split()], stderr=subprocess.PIPE, text=True)
    try:
        assert daemon.stderr and any("watching" in line for line in daemon.stderr), "the daemon did not start"
        subprocess.Popen(["cat"], stdin=daemon.stderr, stdout=subprocess.DEVNULL)
        print(f"| Minute | MB | {' | '.join(SHOWN)} |\n|{'---|' * (len(SHOWN) + 2)}", flush=True)
        server, began = socket.create_server(("127.0.0.1", 8080)), time.monotonic()
        for report in range(1, REPORTS + 1):
            while time.monotonic() < began + report * minutes * 60 / REPORTS:
                churn_for_a_second(server)
                metrics = scrape()
                time.sleep(1 - (time.monotonic() - began) % 1)
            daemon.send_signal(signal.SIGHUP)
            figures = metrics["process_resident_memory_bytes"] / 1e6, *(metrics[name] for name in SHOWN.values())
            print(f"| {report * minutes / REPORTS:g} | {' | '.join(f'{each:,.0f}' for each in figures)} |", flush=True)
    finally:
        daemon.terminate()
        daemon.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.daemon_churn", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    arguments = parser.parse_args()
    leave_the_network()
    with tempfile.TemporaryDirectory() as folder:
        measure(arguments.minutes, folder)
