"""Sends TCP traffic and probes over a lab link while its conditions change, and captures at both ends."""

import contextlib
import pickle
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from netwatch.compiling import Array
from netwatch.sources.probes.prober import Prober
from netwatch.sources.probes.targets import parse_target
from training.lab.__main__ import ENVIRONMENT, ISOLATED
from training.lab.link import DEVICE, FAR, Conditions, Link
from training.lab.system import make_private
from training.lab.topology import Host, wait_until

ENDS = ("near", "far")  # the sender of the data, and its receiver
BULK_PORT, CONNECT_PORT = 5001, 5002
TARGETS = (FAR, f"{FAR}:{CONNECT_PORT}")
TRANSFERS = 2
SMALL_WINDOW, LARGE_WINDOW = 1 << 14, 1 << 20  # the first keeps the link's queue empty
CONNECT_SECONDS, PROBE_SECONDS, PROBE_TIMEOUT_SECONDS, DRAIN_SECONDS = 0.2, 0.05, 0.9, 0.25
MOST_PACKETS, MOST_BYTES, MOST_CONNECTS = 1_000_000, 1 << 29, 2000
SPARE_SECONDS = 120


class Phase(NamedTuple):
    seconds: int
    conditions: Conditions


class Trial(NamedTuple):
    phases: tuple[Phase, ...]
    window_bytes: int = SMALL_WINDOW


class Outcome(NamedTuple):
    trial: Trial
    captures: dict[str, Path]  # by end
    start: int  # of the first phase, on the captures' clock
    probe_start: int  # the same on the probes' clock
    drains: list[tuple[int, dict[str, Array]]]  # what the prober handed over, and when


def run_all(trials: list[Trial], folder: Path) -> list[Outcome]:
    """Side by side, each in namespaces of its own. Needs root."""
    with ThreadPoolExecutor(len(trials)) as pool:
        return list(pool.map(_run, trials, [folder / f"trial{number}" for number in range(len(trials))]))


def _run(trial: Trial, folder: Path) -> Outcome:
    folder.mkdir()
    command = [*ISOLATED.split(), sys.executable, "-c", f"import {__name__}; {__name__}.serve()"]
    seconds = sum(phase.seconds for phase in trial.phases) + SPARE_SECONDS
    request = pickle.dumps((trial, folder.resolve()))
    done = subprocess.run(command, input=request, stdout=subprocess.PIPE, env=ENVIRONMENT, timeout=seconds, check=True)
    return pickle.loads(done.stdout)


def serve() -> None:
    """The other side of `_run`. Threads and processes end with this one."""
    trial, folder = pickle.load(sys.stdin.buffer)
    make_private("link")
    link = Link(trial.phases[0].conditions)
    captures = {end: folder / f"{end}.pcap" for end in ENDS}
    tcpdumps = [_capture(link.near, captures["near"]), _capture(link.far, captures["far"])]
    _start_traffic(link, trial.window_bytes)
    link.near.socket(socket.SOCK_DGRAM).close()  # leaves this thread in that host, and so the prober's too
    prober = Prober(map(parse_target, TARGETS), PROBE_SECONDS, PROBE_TIMEOUT_SECONDS)
    prober.start()  # can take seconds on a first run
    outcome = Outcome(trial, captures, time.time_ns(), time.monotonic_ns(), [])
    end = time.monotonic()
    for phase in trial.phases:
        link.change(phase.conditions)
        end += phase.seconds
        while (left := end - time.monotonic()) > 0:
            time.sleep(min(left, DRAIN_SECONDS))
            outcome.drains.append((time.monotonic_ns(), prober.drain()))
    prober.stop()
    for tcpdump in tcpdumps:
        tcpdump.terminate()
        tcpdump.wait()
    pickle.dump(outcome, sys.stdout.buffer)


def _capture(host: Host, path: Path) -> subprocess.Popen[bytes]:
    """Without the TCP probes, which would lend the passive side their handshakes."""
    limits = f"-s 96 -c {MOST_PACKETS} -B 16384 --immediate-mode"
    tcpdump = host.start(f"tcpdump -n -Z root -i {DEVICE} {limits} -w {path} not port {CONNECT_PORT}")
    wait_until(path.exists, "tcpdump")
    return tcpdump


def _start_traffic(link: Link, window_bytes: int) -> None:
    """Transfers that send one way as fast as they may, and a short connection now and then."""

    def accept(port: int) -> None:
        while True:
            _in_thread(receive, listeners[port].accept()[0])

    def receive(connection: socket.socket) -> None:
        with connection, contextlib.suppress(ConnectionResetError):
            while connection.recv(1 << 16):
                pass

    def send(size: int) -> None:
        with link.near.socket(socket.SOCK_STREAM) as connection:
            connection.connect((link.far.address, BULK_PORT))
            for _ in range(size >> 16):
                connection.sendall(bytes(1 << 16))

    def connect_often(count: int) -> None:
        for _ in range(count):
            _in_thread(send, 0)
            time.sleep(CONNECT_SECONDS)

    listeners = {port: link.far.socket(socket.SOCK_STREAM, port=port) for port in (BULK_PORT, CONNECT_PORT)}
    for port, listener in listeners.items():
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window_bytes)
        listener.listen()
        _in_thread(accept, port)
    for _ in range(TRANSFERS):
        _in_thread(send, MOST_BYTES)
    _in_thread(connect_often, MOST_CONNECTS)


def _in_thread(work: Callable[..., None], argument: object) -> None:
    threading.Thread(target=work, args=[argument], daemon=True).start()
