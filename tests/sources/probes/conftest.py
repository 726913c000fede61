import os
import socket
import subprocess
import time
from pathlib import Path

import pytest
from scapy.utils import checksum

from netwatch.sources.probes.prober import Prober
from netwatch.sources.probes.targets import parse_target


@pytest.fixture
def network():
    """Moves the test, and what it starts, to a network that is loopback alone. Gives a way to run commands."""
    with Path("/proc/thread-self/ns/net").open() as home:
        try:
            os.unshare(os.CLONE_NEWNET)
        except PermissionError:
            pytest.skip("making a network namespace needs root")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield lambda command: subprocess.run(command, shell=True, check=True)
        finally:
            os.setns(home, os.CLONE_NEWNET)


@pytest.fixture(params=["ping", "raw"])
def socket_kind(request, network):
    if request.param == "ping":
        Path("/proc/sys/net/ipv4/ping_group_range").write_text(f"{os.getegid()} {os.getegid()}")
    return request.param


@pytest.fixture
def probe(network):
    started = []

    def start(*targets, interval=0.02, timeout=0.5, **options):
        started.append(Prober(map(parse_target, targets), interval, timeout, **options))
        started[-1].start()
        return started[-1]

    yield start
    for prober in started:
        prober.stop()


@pytest.fixture
def far_end(network):
    """Takes over from the kernel the answering of IPv4 echo requests."""
    Path("/proc/sys/net/ipv4/icmp_echo_ignore_all").write_text("1")
    with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP) as listener:
        listener.settimeout(10)
        yield FarEnd(listener)


class FarEnd:
    def __init__(self, listener):
        self._listener = listener

    def request(self):
        while (message := self._listener.recv(1500)[20:])[0] != 8:
            pass
        return message

    def answer(self, request, source="127.0.0.1"):
        reply = bytes(2) + checksum(request[4:]).to_bytes(2) + request[4:]
        with socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP) as sender:
            sender.bind((source, 0))
            sender.sendto(reply, ("127.0.0.1", 0))


@pytest.fixture
def clock(monkeypatch):
    """Lets a test pass time for the probes, and step their wall clock."""

    class Clock:
        ahead = 0
        stepped = 0

    for module in ("echo", "connect"):
        monkeypatch.setattr(f"netwatch.sources.probes.{module}.monotonic_ns", lambda: time.monotonic_ns() + Clock.ahead)
    monkeypatch.setattr("netwatch.sources.wall_clock.time_ns", lambda: time.time_ns() + Clock.stepped)
    return Clock
