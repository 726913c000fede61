import time

import pytest

from netwatch.health.probe_results import LOST
from netwatch.sources.probes import echo_socket
from netwatch.sources.probes.echo import EchoProbes
from netwatch.sources.probes.targets import parse_target
from netwatch.sources.probes.tracks import Track
from netwatch.units import HOUR, MILLISECOND, SECOND


class Pinger:
    def __init__(self, timeout):
        self.probes = EchoProbes(timeout)
        self.track = Track(parse_target("127.0.0.1"))
        self.status = self.track.status
        time.sleep(0.05)  # the kernel turns its timestamps on in the background

    def send(self):
        self.probes.send(self.track, "127.0.0.1")
        self.status.sent += 1

    def round_trips(self):
        self.probes.settle()
        return self.track.drain()["round_trip"].tolist()


@pytest.fixture
def pinger(socket_kind):
    made = []

    def make(timeout=10 * SECOND):
        made.append(Pinger(timeout))
        return made[-1]

    yield make
    for each in made:
        each.probes.close()


def test_b22_replies_count_across_the_wrap_of_the_sequence(pinger, far_end):
    ping = pinger()
    ping.status.sent = 65534
    sequences = []
    for _ in range(4):
        ping.send()
        request = far_end.request()
        sequences.append(int.from_bytes(request[6:8]))
        far_end.answer(request)
    assert sequences == [65534, 65535, 0, 1]
    assert len(ping.round_trips()) == 4
    assert (ping.status.answered, ping.status.lost) == (4, 0)


def test_b23_a_probe_in_flight_is_lost_only_after_its_timeout(pinger, far_end, monkeypatch):
    now = 0
    monkeypatch.setattr("netwatch.sources.probes.echo.monotonic_ns", lambda: now * MILLISECOND)
    ping = pinger(100 * MILLISECOND)
    for now in (0, 20, 40, 60):  # noqa: B007
        ping.send()
    now = 76
    assert ping.round_trips() == []
    now = 100
    assert (ping.round_trips(), ping.status.lost) == ([], 0)
    now = 121
    assert ping.round_trips() == [LOST, LOST]


def test_b24_duplicates_are_not_answers(pinger, far_end):
    ping = pinger()
    ping.send()
    request = far_end.request()
    for _ in range(3):
        far_end.answer(request)
    assert len(ping.round_trips()) == 1
    assert (ping.status.answered, ping.status.duplicates, ping.status.lost) == (1, 2, 0)


def test_a_reply_needs_the_right_token_and_sender(pinger, far_end):
    ping = pinger()
    ping.send()
    request = far_end.request()
    far_end.answer(request[:-1] + bytes([request[-1] ^ 1]))
    far_end.answer(request[:12])
    far_end.answer(request, source="127.0.0.2")
    assert ping.round_trips() == []
    far_end.answer(request)
    assert len(ping.round_trips()) == 1
    assert ping.status.duplicates == 0


@pytest.mark.parametrize("expired_first", [True, False])
def test_a_late_reply_leaves_the_probe_lost(pinger, far_end, expired_first):
    ping = pinger(10 * MILLISECOND)
    ping.send()
    time.sleep(0.02)
    if expired_first:
        ping.probes.settle()
    far_end.answer(far_end.request())
    assert ping.round_trips() == [LOST]
    assert (ping.status.answered, ping.status.late_replies) == (0, 1)


def test_an_old_probe_is_forgotten(pinger, far_end, clock):
    ping = pinger()
    ping.send()
    clock.ahead = HOUR
    assert ping.round_trips() == [LOST]
    far_end.answer(far_end.request())
    assert (ping.round_trips(), ping.status.late_replies) == ([], 0)


def test_the_round_trip_is_the_wait_for_the_reply_without_stalls(pinger, far_end, monkeypatch):
    ping = pinger()
    send, times = echo_socket.EchoSocket.send, []

    def stall_and_send(*arguments):
        time.sleep(0.02)
        times.append(time.monotonic_ns())
        send(*arguments)
        times.append(time.monotonic_ns())

    monkeypatch.setattr(echo_socket.EchoSocket, "send", stall_and_send)
    ping.send()
    time.sleep(0.02)
    times.append(time.monotonic_ns())
    far_end.answer(far_end.request())
    times.append(time.monotonic_ns())
    time.sleep(0.02)
    [round_trip] = ping.round_trips()
    assert times[2] - times[1] <= round_trip <= times[3] - times[0]


def test_a_reply_read_after_the_timeout_still_counts(pinger, clock):
    ping = pinger()
    ping.send()
    clock.ahead = HOUR
    ping.probes.settle()
    assert (ping.status.answered, ping.status.lost) == (1, 0)


@pytest.mark.parametrize("step", [HOUR, -HOUR, 5 * MILLISECOND])
def test_a_clock_step_costs_only_the_probes_in_flight(pinger, clock, step):
    ping = pinger()
    ping.send()
    clock.stepped = step
    assert (ping.round_trips(), ping.status.unmeasured) == ([], 1)
    ping.send()
    assert len(ping.round_trips()) == ping.status.answered == 1


def test_a_full_receive_buffer_is_not_loss(pinger, clock, monkeypatch):
    monkeypatch.setattr(echo_socket, "BUFFER_BYTES", 8192)
    ping = pinger()
    for _ in range(100):
        ping.send()
    clock.ahead = HOUR
    assert LOST not in ping.round_trips()
    assert 0 < ping.status.unmeasured == 100 - ping.status.answered


def test_an_icmp_error_about_one_target_does_not_touch_the_next(pinger, network, clock):
    network("nft 'table ip t { chain c { type filter hook input priority 0; ip daddr 127.0.0.2 reject; }; }'")
    ping, rejected = pinger(), Track(parse_target("127.0.0.2"))
    for _ in range(3):
        ping.probes.send(rejected, "127.0.0.2")
        ping.send()
    ping.probes.send(rejected, "127.0.0.2")
    clock.ahead = HOUR
    ping.probes.settle()
    assert (ping.status.answered, ping.status.lost) == (3, 0)
    assert (rejected.status.answered, rejected.status.lost) == (0, 4)


def test_a_target_that_this_hosts_firewall_cuts_off_is_lost(pinger, network):
    network("nft 'table ip t { chain c { type filter hook output priority 0; ip daddr 127.0.0.1 drop; }; }'")
    ping = pinger()
    with pytest.raises(PermissionError) as refusal:
        ping.send()
    (track := Track(parse_target("127.0.0.1"))).failed_to_send(0, refusal.value)
    assert (track.status.lost, track.status.send_errors) == (1, 0)
