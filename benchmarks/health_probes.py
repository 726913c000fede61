"""Probes 1,000 lab targets once a second, with netwatch and with smokeping_prober. Needs root."""

import ipaddress
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from netwatch.sources.probes.prober import Prober
from netwatch.sources.probes.targets import parse_target
from training.lab.__main__ import ISOLATED
from training.lab.topology import Host, wait_until

TARGETS = [str(ipaddress.ip_address("198.18.4.1") + n) for n in range(1000)]
WARM_UP_SECONDS = 3
SECONDS = 30
PEER = "prometheus-smokeping-prober"
PEER_PORT = 9374


class Counts(NamedTuple):
    answered: float
    lost: float | None
    local_faults: float | None


def main() -> None:
    sys.stdout.flush()
    subprocess.run([*ISOLATED.split(), sys.executable, "-m", "benchmarks.health_probes", "isolated"], check=True)


def _in_the_lab() -> None:
    if os.getpid() != 1:
        sys.exit("This needs namespaces of its own: start it with python -m benchmarks.health")
    subprocess.run(["mount", "-t", "tmpfs", "lab", "/run"], check=True)
    monitor = Host(["198.18.0.1"])
    Host(TARGETS, monitor)  # one neighbour, however many addresses
    monitor.socket(socket.SOCK_DGRAM).close()  # moves this thread there
    print(f"\n{len(TARGETS):,} targets, each probed once a second for {SECONDS} s:\n")
    print("| Prober | Socket | Answers | Lost | Unsent or unmeasured | CPU, % of a core |")
    print("|---|---|---:|---:|---:|---:|")
    _allow_ping_sockets(True)
    _measure_netwatch("ping")
    _measure_peer()
    _allow_ping_sockets(False)
    _measure_netwatch("raw")


def _allow_ping_sockets(allow: bool) -> None:
    Path("/proc/sys/net/ipv4/ping_group_range").write_text("0 0" if allow else "1 0")


def _measure_netwatch(kind: str) -> None:
    prober = Prober(map(parse_target, TARGETS))

    def counts() -> Counts:
        statuses = prober.status().values()
        faults = sum(each.send_errors + each.unmeasured for each in statuses)
        return Counts(sum(each.answered for each in statuses), sum(each.lost for each in statuses), faults)

    prober.start()
    _report("netwatch", kind, time.process_time, counts, prober.drain)
    prober.stop()


def _measure_peer() -> None:
    command = [PEER, "--config.file=", f"--web.listen-address=127.0.0.1:{PEER_PORT}", "--no-privileged", *TARGETS]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as peer:

        def cpu_seconds() -> float:
            fields = Path(f"/proc/{peer.pid}/stat").read_text().split()
            return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

        try:
            wait_until(lambda: f":{PEER_PORT:04X} " in Path("/proc/thread-self/net/tcp").read_text(), PEER)
            _report("smokeping_prober", "ping", cpu_seconds, _peer_counts, lambda: None)
        finally:
            peer.kill()


def _peer_counts() -> Counts:
    """It has no count of loss."""
    with socket.create_connection(("127.0.0.1", PEER_PORT), timeout=60) as connection:
        connection.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        page = connection.makefile().read()
    lines = [line for line in page.splitlines() if line.startswith("smokeping_response_duration_seconds_count")]
    families = text_string_to_metric_families("\n".join(lines))
    return Counts(sum(sample.value for family in families for sample in family.samples), None, None)


def _report(
    name: str, kind: str, cpu_seconds: Callable[[], float], counts: Callable[[], Counts], collect: Callable[[], object]
) -> None:
    time.sleep(WARM_UP_SECONDS)
    before = counts()
    began, cpu_before = time.monotonic(), cpu_seconds()
    for second in range(1, SECONDS + 1):
        time.sleep(max(0, began + second - time.monotonic()))
        collect()
    share = (cpu_seconds() - cpu_before) / (time.monotonic() - began)
    after = counts()
    faults = " | ".join("not reported" if count is None else f"{count:,.0f}" for count in after[1:])
    print(f"| {name} | {kind} | {after.answered - before.answered:,.0f} | {faults} | {share * 100:.1f} |", flush=True)


if __name__ == "__main__":
    (_in_the_lab if sys.argv[1:] == ["isolated"] else main)()
