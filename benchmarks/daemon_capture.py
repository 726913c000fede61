"""Drops and CPU of `netwatch run -i` and of nfpcapd, at the highest rate one core sends over a veth. Needs root."""

import contextlib
import ctypes
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from prometheus_client.parser import text_string_to_metric_families
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from benchmarks.timing import NETWATCH
from netwatch.sources.interfaces.ring import SOL_PACKET
from netwatch.sources.system import LIBC, checked
from training.lab.__main__ import ENVIRONMENT, ISOLATED
from training.lab.system import SCRATCH, make_private
from training.lab.topology import Host, wait_until

LOAD_SECONDS, IDLE_SECONDS, SETTLE_SECONDS, SCRAPE_SECONDS, LONGEST_RUN_SECONDS = 10, 30, 2, 0.5, 600
MOST_PACKETS = 100_000_000
FEW_FLOWS, SEGMENTS, BURST = 16, 64, 1024
PAYLOAD = bytes(18)
BUFFER_MEGABYTES = 64  # netwatch's default
PORTS_OFFSET = 34
PACKET_QDISC_BYPASS, UDP_SEGMENT = 20, 103
DAEMON = "http://127.0.0.1:19742"
DISCARD = "table netdev lab { chain in { type filter hook ingress device eth0 priority 0; policy drop; }; }"


class Result(NamedTuple):
    sent: int
    read: int
    dropped: int
    cpu_seconds: float
    slowest_scrape: float | None = None


class Lab:
    """Sends frames of the smallest size. Each load returns how many went out."""

    def __init__(self) -> None:
        sender = Host(["10.0.0.1"])
        self.receiver = receiver = Host(["10.0.0.2"], sender)
        receiver.run("nft -f -", text=DISCARD + "\n")  # after capture; the stack's work would slow the sender
        hardware_address = receiver.run("ip -brief link show eth0").split()[2]
        sender.run(f"ip neighbour replace fe80::2 lladdr {hardware_address} dev {receiver.name}")
        self._datagrams = sender.socket(socket.SOCK_DGRAM)
        self._datagrams.setsockopt(socket.IPPROTO_UDP, UDP_SEGMENT, len(PAYLOAD))
        self._frames = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self._frames.bind((receiver.name, 0))
        self._frames.setsockopt(SOL_PACKET, PACKET_QDISC_BYPASS, 1)
        ether = Ether(src=self._frames.getsockname()[4], dst=hardware_address)
        self._frame = bytes(ether / IP(src=sender.address, dst=receiver.address) / UDP(chksum=0) / PAYLOAD)
        receiver.socket(socket.SOCK_DGRAM).close()  # leaves this thread where the daemon listens

    def few_flows(self) -> int:
        """The kernel cuts each datagram into packets before the link, which is the fastest way to send."""
        sent, end = 0, time.monotonic() + LOAD_SECONDS
        while time.monotonic() < end and sent < MOST_PACKETS:
            for port in range(5000, 5000 + FEW_FLOWS):
                sent += self._datagrams.sendto(PAYLOAD * SEGMENTS, (self.receiver.address, port)) // len(PAYLOAD)
        return sent

    def new_ports(self) -> int:
        """Every packet is a new connection."""
        frames = np.tile(np.frombuffer(self._frame, np.uint8), (BURST, 1))
        ports = frames[:, PORTS_OFFSET : PORTS_OFFSET + 4].view(">u2")
        vectors = np.array([(frame.ctypes.data, len(frame)) for frame in frames], np.uintp)
        messages = np.zeros((BURST, 8), np.uintp)  # struct mmsghdr, each with one vector
        messages[:, 2], messages[:, 3] = [vector.ctypes.data for vector in vectors], 1
        sent, end = 0, time.monotonic() + LOAD_SECONDS
        while time.monotonic() < end and sent < MOST_PACKETS:
            high, low = np.divmod(np.arange(sent, sent + BURST), 60000)
            ports[:, 0], ports[:, 1] = 1024 + low, 5000 + high
            checked(count := LIBC.sendmmsg(self._frames.fileno(), ctypes.c_void_p(messages.ctypes.data), BURST, 0))
            sent += count
        return sent


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def cpu_once_quiet(process: subprocess.Popen[bytes]) -> float:
    """Work that the load left in buffers and queues counts too."""
    before = -1.0
    while (now := cpu_seconds(process)) - before > 0.2:
        before = now
        time.sleep(1)
    return now


def fetch(path: str) -> str:
    with urllib.request.urlopen(DAEMON + path, timeout=30) as answer:
        return answer.read().decode()


def is_ready() -> bool:
    with contextlib.suppress(OSError):
        return fetch("/-/ready") is not None
    return False


@contextlib.contextmanager
def running(lab: Lab, command: str, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    process = lab.receiver.start(f"sh -c 'exec {command} >{log} 2>&1'")
    try:
        yield process
    except BaseException:
        print(log.read_text(), file=sys.stderr)
        raise
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def daemon(lab: Lab, name: str) -> Iterator[subprocess.Popen[bytes]]:
    with running(lab, f"{NETWATCH} run -i eth0 --state-dir {SCRATCH / name}", SCRATCH / f"{name}.log") as process:
        cpu_once_quiet(process)  # a first run compiles
        wait_until(is_ready, "netwatch")
        time.sleep(SETTLE_SECONDS)
        yield process


def measure_netwatch(lab: Lab, send: Callable[[], int]) -> Result:
    with daemon(lab, f"netwatch-{send.__name__}") as process, ThreadPoolExecutor(1) as pool:
        before, scrapes = cpu_once_quiet(process), []
        sending = pool.submit(send)
        while not sending.done():
            began = time.perf_counter()
            fetch("/metrics")
            scrapes.append(time.perf_counter() - began)
            time.sleep(SCRAPE_SECONDS)
        cpu = cpu_once_quiet(process) - before
        families = text_string_to_metric_families(fetch("/metrics"))
        values = {sample.name: sample.value for family in families for sample in family.samples}
    read, dropped = (int(values[f"netwatch_input_{name}_total"]) for name in ("received", "dropped"))
    return Result(sending.result(), read, dropped, cpu, max(scrapes))


def measure_nfpcapd(lab: Lab, send: Callable[[], int]) -> Result:
    folder, log = SCRATCH / f"nfpcapd-{send.__name__}", SCRATCH / f"nfpcapd-{send.__name__}.log"
    folder.mkdir()
    with running(lab, f"nfpcapd -i eth0 -b {BUFFER_MEGABYTES} -w {folder}", log) as process:
        time.sleep(SETTLE_SECONDS)
        before = cpu_once_quiet(process)
        sent = send()
        cpu = cpu_once_quiet(process) - before
    report = log.read_text()
    (read,) = re.findall(r"Total: Processed: (\d+)", report)
    return Result(sent, int(read), sum(map(int, re.findall(r"dropped by OS/Buffer: (\d+)", report))), cpu)


def idle_share(lab: Lab) -> float:
    with daemon(lab, "idle") as process:
        before = cpu_once_quiet(process)
        time.sleep(IDLE_SECONDS)
        return (cpu_seconds(process) - before) / IDLE_SECONDS


def report() -> None:
    """Runs as the first process of its own namespaces."""
    make_private("capture")
    lab = Lab()
    print("| Load | Program | Sent a second | Read | Dropped | CPU | CPU a packet read | Slowest scrape |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for load, send in ((f"{FEW_FLOWS} flows", lab.few_flows), ("Ever-new ports", lab.new_ports)):
        for program, measure in (("netwatch", measure_netwatch), ("nfpcapd", measure_nfpcapd)):
            sent, read, dropped, cpu, scrape = measure(lab, send)
            print(
                f"| {load} | {program} | {sent // LOAD_SECONDS:,} | {read:,} | {dropped:,} ({dropped / sent:.1%}) "
                f"| {cpu:.1f} s | {1e6 * cpu / read:.2f} µs | {f'{1000 * scrape:.0f} ms' if scrape else ''} |",
                flush=True,
            )
    print(f"\nIdle for {IDLE_SECONDS} s, netwatch takes {idle_share(lab):.1%} of a core.")


if __name__ == "__main__":
    inside = [*ISOLATED.split(), sys.executable, "-c", "from benchmarks.daemon_capture import report; report()"]
    sys.exit(subprocess.run(inside, env=ENVIRONMENT, timeout=LONGEST_RUN_SECONDS).returncode)
