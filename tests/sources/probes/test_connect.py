import ctypes
import os
import socket
import time

import pytest

from netwatch.health.probe_results import LOST
from netwatch.sources.probes.connect import ConnectProbes
from netwatch.sources.probes.targets import parse_target
from netwatch.sources.probes.tracks import Track
from netwatch.units import HOUR, MILLISECOND, SECOND
from training.lab.topology import wait_until

DROP = "nft 'table ip t { chain c { type filter hook input priority 0; tcp dport 80 drop; }; }'"


@pytest.fixture
def probes(network):
    made = ConnectProbes(10 * SECOND)
    yield made
    made.close()


@pytest.fixture
def track():
    return Track(parse_target("127.0.0.1:80"))


def settled(probes, track):
    wait_until(lambda: probes.settle() or track.status.answered + track.status.lost + track.status.unmeasured, "an end")
    return track.drain()["round_trip"].tolist()


def test_a_refusal_is_timed_while_another_call_holds_the_gil(probes, track):
    for _ in range(20):  # a machine so busy that the refusal cannot be timed gives no row
        track.status.unmeasured = 0
        probes.send(track, "127.0.0.1")
        ctypes.PyDLL(None).usleep(100_000)
        if round_trips := settled(probes, track):
            break
    assert 0 < round_trips[0] < 100 * MILLISECOND


def test_a_refusal_noticed_after_a_stall_is_unmeasured(probes, track, clock):
    clock.ahead = -SECOND
    probes._stopwatch.notes = lambda notes=probes._stopwatch.notes: [(n, a - SECOND, b) for n, a, b in notes()]
    probes.send(track, "127.0.0.1")
    assert (settled(probes, track), track.status.unmeasured) == ([], 1)


def test_a_handshake_read_after_the_timeout_keeps_its_round_trip(probes, track, clock):
    with socket.create_server(("127.0.0.1", 80)):
        before = time.monotonic_ns()
        probes.send(track, "127.0.0.1")
        after = time.monotonic_ns()
        clock.ahead = HOUR
        assert 0 < settled(probes, track)[0] <= after - before


def test_silence_is_loss_after_the_timeout_and_frees_the_socket(probes, track, network, clock):
    network(DROP)
    files = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    probes.send(track, "127.0.0.1")
    probes.settle()
    assert track.status.lost == 0
    clock.ahead = HOUR
    assert settled(probes, track) == [LOST]
    assert len(os.listdir("/proc/self/fd")) <= files  # noqa: PTH208


@pytest.mark.parametrize("port", [80, 81], ids=["accepted", "refused"])
def test_an_answer_to_a_repeated_syn_is_loss(probes, track, network, port):
    network(DROP)
    with socket.create_server(("127.0.0.1", port)):
        probes.send(track, "127.0.0.1")
        network("nft delete table ip t")
        assert settled(probes, track) == [LOST]


def test_a_connect_that_the_machine_slept_through_is_unmeasured(probes, track, network, clock):
    network(DROP)
    probes.send(track, "127.0.0.1")
    clock.stepped = clock.ahead = HOUR
    assert (settled(probes, track), track.status.unmeasured) == ([], 1)
