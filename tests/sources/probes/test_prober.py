import os
import resource
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from netwatch.errors import InputError
from netwatch.health.probe_results import LOST, PROBE_RESULT
from netwatch.sources.probes.prober import Prober
from netwatch.sources.probes.rounds import Rounds
from netwatch.sources.probes.targets import parse_target
from netwatch.sources.probes.tracks import Track
from netwatch.units import SECOND
from training.lab.topology import wait_until


def wait_for(prober, counter, count=3):
    wait_until(lambda: all(getattr(each, counter) >= count for each in prober.status().values()), counter)


def open_files():
    return {path.name for path in Path("/proc/self/fd").iterdir() if path.exists()}


def test_every_kind_of_target_is_answered(probe, socket_kind, network):
    network("ip address add fe80::1/64 dev lo nodad")
    targets = "127.0.0.1", "::1", "fe80::1%lo", "localhost", "127.0.0.1:80", "127.0.0.1:81", "[::1]:81"
    began = time.monotonic_ns()
    with socket.create_server(("127.0.0.1", 80)):
        prober = probe(*targets, interval=0.1)
        wait_for(prober, "answered")
        assert prober.is_alive()
        prober.stop()
    results = prober.drain()
    for name in targets:
        assert results[name].dtype == PROBE_RESULT
        assert len(results[name]) == prober.status()[name].answered
        assert (results[name]["round_trip"] > 0).all()
        assert (np.diff([began, *results[name]["sent"], time.monotonic_ns()]) > 0).all()
    assert not prober.is_alive()
    assert prober.drain() == {}


def test_no_route_is_loss(probe, socket_kind, network):
    network("ip route add unreachable 127.0.0.9 table local")
    prober = probe("127.0.0.9", "127.0.0.9:80", interval=0.1)
    wait_for(prober, "lost")
    assert [set(rows["round_trip"]) for rows in prober.drain().values()] == [{LOST}, {LOST}]
    assert [each.send_errors for each in prober.status().values()] == [0, 0]


def test_no_room_to_send_is_not_loss(probe, socket_kind, network):
    network("tc qdisc add dev lo root pfifo limit 0")
    # Linux does not tell an IPv6 ping socket of the drop.
    prober = probe("127.0.0.1", *["::1"] * (socket_kind == "raw"), timeout=0.01)
    wait_for(prober, "send_errors")
    assert prober.drain() == {}


def test_running_out_of_files_is_not_loss(probe):
    prober = probe("127.0.0.1:81")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        wait_for(prober, "send_errors")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    wait_for(prober, "answered", prober.status()["127.0.0.1:81"].answered + 1)
    assert prober.status()["127.0.0.1:81"].lost == 0


def test_targets_can_be_replaced_and_none_need_no_socket(probe):
    files = open_files()
    prober = probe()
    assert prober.is_alive()
    assert open_files() <= files
    prober.set_targets(map(parse_target, ["127.0.0.1", "127.0.0.2"]))
    wait_for(prober, "answered")
    prober.set_targets(map(parse_target, ["127.0.0.1", "127.0.0.1:81"]))
    assert list(prober.status()) == ["127.0.0.1", "127.0.0.1:81"]
    assert len(prober.drain()["127.0.0.1"]) >= 3
    wait_for(prober, "answered")
    prober.set_targets([])
    wait_until(lambda: open_files() <= files, "the sockets to close")
    assert prober.is_alive()


@pytest.mark.parametrize("count", [20, 100, 1000])
def test_probes_are_spread_over_the_interval(count):
    rounds = Rounds(None, SECOND)
    rounds.set_tracks(Track(parse_target("127.0.0.1")) for _ in range(count))
    assert all(abs(len(step) - count / 20) <= 2 for step in rounds._steps)


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        ([f"h{n}" for n in range(5001)], {"interval_seconds": 10}, "is 5000"),
        ([f"h{n}" for n in range(501)], {"interval_seconds": 0.1}, "is 500"),
        ([f"h{n}:80" for n in range(201)], {}, "is 200"),
        ([], {"interval_seconds": 0}, "interval"),
        ([], {"timeout_seconds": float("nan")}, "timeout"),
    ],
)
def test_limits(targets, options, message):
    with pytest.raises(InputError, match=message):
        Prober(map(parse_target, targets), **options)


def test_without_privileges_the_error_names_the_fix_and_the_fix_works(network):
    script = """
from netwatch.sources.probes.prober import Prober
from netwatch.sources.probes.targets import parse_target
Prober([parse_target("127.0.0.1")]).start()
"""
    command = ["setpriv", "--bounding-set=-net_raw", sys.executable, "-c", script]
    message = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "InputError" in message
    assert f'net.ipv4.ping_group_range="{os.getegid()} {os.getegid()}"' in message
    network(message.split("`")[1])
    assert subprocess.run(command).returncode == 0
