import dataclasses

import pytest
from scapy.layers.inet import ICMP, TCP
from scapy.layers.inet6 import ICMPv6EchoReply, ICMPv6EchoRequest
from scapy.layers.l2 import CookedLinuxV2

from netwatch.traffic.connections.table import TrackerLimits
from netwatch.traffic.connections.tracker import Tracker
from netwatch.traffic.decoding.decoder import Decoder
from netwatch.traffic.observer import Tick
from netwatch.traffic.records import CHANGED, FINAL, FIRST
from netwatch.units import SECOND
from tests.support import (
    A6,
    B6,
    SMALL,
    START,
    A,
    B,
    Dialogue,
    batch,
    connections,
    datagram,
    ether,
    ip,
    nanoseconds,
    observe,
    only_connection,
)

FLAGS = {"s": "S", "h": "SA", "a": "A", "d": "PA", "f": "FA", "r": "R", "n": "", "x": "FPU"}


def played(history):
    """In the manner of Zeek's history: capitals are the client's segments."""
    dialogue = Dialogue()
    for letter in history:
        dialogue.send(int(letter.islower()), FLAGS[letter.lower()], b"\x17data" * (letter in "Dd"))
    return dialogue


@pytest.mark.parametrize(
    ("history", "state", "flag", "outcome"),
    [
        pytest.param("S", "S0", "S0", "unanswered", id="b34_a_lone_syn"),
        pytest.param("Sr", "REJ", "REJ", "refused", id="b34_a_refused_syn"),
        ("Sh", "S1", "S1", "half_open"),
        ("ShR", "RSTO", "RSTO", "half_open"),
        ("ShADd", "S1", "S1", "completed"),
        ("ShADdF", "S2", "S2", "completed"),
        ("ShADdf", "S3", "S3", "completed"),
        ("ShADdFafA", "SF", "SF", "completed"),  # B06
        ("ShARR", "RSTO", "RSTO", "completed"),  # B06
        ("ShADdFfR", "SF", "SF", "completed"),
        ("ShADr", "RSTR", "RSTR", "completed"),
        ("SR", "RSTOS0", "RSTOS0", "unanswered"),
        ("SF", "SH", "SH", "completed"),
        ("SAD", "S0", "S0", "completed"),
        ("hdf", "SHR", "OTH", "reply_only"),
        ("r", "RSTRH", "OTH", "reply_only"),
        ("DdA", "OTH", "OTH", "midstream"),
        ("A", "OTH", "OTH", "unanswered"),
        ("Nr", "RSTRH", "OTH", "refused"),
        ("X", "SH", "SH", "unanswered"),
    ],
)
def test_one_connection_in_the_right_state(history, state, flag, outcome):
    found = only_connection(played(history))
    assert (found.originator, found.state, found.flag, found.outcome) == (A, state, flag, outcome)
    assert found.odd_flags == (history[0] in "NX")


def test_b01_a_long_connection_keeps_its_originator_and_counts_once():
    dialogue = Dialogue(sport=80, dport=40000).open()
    for _ in range(40):
        dialogue.server("PA", b"\x17" * 10, after=5)
    result = observe([batch(dialogue)])
    assert [(row.originator, row.dst_bytes) for row in result.records] == [(A, n) for n in (0, 120, 240, 360, 400)]
    assert [row.stage for row in result.records] == [FIRST | CHANGED, *[CHANGED] * 3, CHANGED | FINAL]
    assert result.connections["tcp"] == 1


def test_b02_with_the_syn_missed_the_syn_ack_tells_the_server():
    dialogue = Dialogue(sport=6669).client("S", captured=False).server("SA").client("A").client("PA", b"GET / ")
    found = only_connection(dialogue)
    assert (found.originator, found.service) == (A, "http")


@pytest.mark.parametrize("group", ["255.255.255.255", "192.168.1.255", "239.1.2.3", "ff02::fb"])
@pytest.mark.parametrize("sport", [44818, 53])
def test_b03_a_group_address_is_never_the_originator(group, sport):
    found = only_connection([datagram(A6 if ":" in group else A, group, sport, 54412)])
    assert (found.responder, found.outcome) == (group, "announcement")


@pytest.mark.parametrize(
    ("a", "b", "request_", "reply"), [(A, B, ICMP(), ICMP(type=0)), (A6, B6, ICMPv6EchoRequest(), ICMPv6EchoReply())]
)
def test_b04_icmp_roles_go_by_type(a, b, request_, reply):
    ping, pong = ether() / ip(a, b) / request_, ether() / ip(b, a) / reply
    found = only_connection([pong, ping, pong])
    assert (found.originator, found.src_packets, found.dst_packets, found.service) == (a, 1, 2, "eco_i")
    assert only_connection([pong]).service == "ecr_i"


def test_b05_a_side_that_sent_nothing_is_credited_with_nothing():
    found = only_connection(played("haf"))
    assert (found.originator, found.src_packets, found.src_ip_bytes, found.dst_packets) == (A, 0, 0, 3)


def test_b05_a_late_change_of_roles_moves_every_count():
    dialogue = Dialogue(sport=80, dport=40000).client("S", captured=False).server("SA").server("PA", b"\x17" * 7)
    found = only_connection([dialogue.packets[1], (0.04, dialogue.packets[0][1])])
    assert (found.originator, found.src_packets, found.src_bytes, found.dst_bytes) == (A, 0, 0, 7)


@pytest.mark.parametrize("sequence", [100, 777_777])
def test_b06_a_fresh_syn_starts_a_new_connection(sequence):
    first, second = played("ShADdFafA"), Dialogue(time=0.5, sequences=(sequence, 9)).open()
    assert [each.state for each in connections(first.packets + second.packets)] == ["SF", "S1"]


def test_b07_a_repeated_syn_ack_with_another_sequence_number_adds_no_bytes():
    dialogue = Dialogue(sequences=(1, 1000)).open().server("SA", seq=2_000_000_000)
    assert only_connection(dialogue).dst_bytes == 0


def test_b08_time_passes_without_packets():
    tracker = Tracker(TrackerLimits(connections=10, idle=SECOND))
    (packets,) = Decoder().decode(batch([ether() / ip() / ICMP()]))
    assert not list(tracker.track(packets))
    given = [[each.records["stage"].tolist() for each in tracker.tick(nanoseconds(time))] for time in (0.9, 1.1)]
    assert given == [[[]], [[FIRST | CHANGED | FINAL]]]


def test_b09_a_capture_from_any_interface():
    assert only_connection([CookedLinuxV2() / ip() / ICMP()], link_type=276).service == "eco_i"


def test_ticks_change_nothing_but_when_records_are_given():
    early, late = batch(played("ShADd")), batch([(400, datagram())])
    ticks = [Tick(nanoseconds(time)) for time in range(1, 400, 7)]
    assert observe([early, *ticks, late]).records == observe([early, late]).records


def test_a_udp_answer_seen_first_does_not_make_the_server_the_originator():
    assert only_connection([datagram(B, A, 53, 40000)]).originator == A


def test_udp_ends_after_a_minute_of_silence_and_tcp_after_five():
    assert [each.src_packets for each in connections([(time, datagram()) for time in (0, 59, 118, 179)])] == [3, 1]
    dialogue = Dialogue().open().client("A", after=299).client("A", after=301)
    assert [each.src_packets for each in connections(dialogue)] == [3, 1]


def test_a_syn_repeated_without_an_answer_is_one_connection_but_after_a_refusal_another():
    assert only_connection(Dialogue().client("S").client("S", seq=100, after=1)).retransmissions == 1
    refused = Dialogue().client("S").server("RA").client("S", seq=100, after=0.5).server("RA")
    assert [each.state for each in connections(refused)] == ["REJ", "REJ"]


def test_land_and_urgent():
    land = only_connection([ether() / ip(A, A) / TCP(sport=139, dport=139)])
    urgent = only_connection(Dialogue(A, A).open().client("PAU", b"x").client("PAU", b"y"))
    assert (land.land, land.urgent, urgent.land, urgent.urgent) == (1, 0, 0, 2)


def test_a_flood_evicts_its_own_connections_and_not_a_working_one():
    session = Dialogue().open().client("PA", b"\x17one").client("PA", b"\x17two", after=20).close()
    flood = [(5 + n / 1000, datagram(sport=1024 + n, dport=9)) for n in range(500)]
    result = observe([batch(sorted(session.packets + flood, key=lambda each: each[0]))], TrackerLimits(connections=64))
    assert (result.finals[0].state, result.finals[0].src_bytes) == ("SF", 8)
    assert len(result.finals) == 501
    assert 500 - 64 <= sum(result.totals.evicted.values()) <= 500 - 60


class TestTime:
    @staticmethod
    def counts(times):
        result = observe([batch([(time, datagram(sport=1024 + n)) for n, time in enumerate(times)])])
        return [row.count for row in result.records if row.stage & FIRST], result.totals.time_steps

    def test_windows_keep_moving_after_the_clock_is_set_back(self):
        assert self.counts([1000, 1001, 0, 10, 20, 21]) == ([1, 2, 3, 1, 1, 2], 1)

    def test_a_little_reordering_is_no_step(self):
        assert self.counts([10, 9.5, 10.5, 13]) == ([1, 2, 3, 1], 0)

    def test_two_interfaces_with_different_clocks_expire_nothing(self):
        assert self.counts([5000, 0, 5000.1, 0.1, 5000.2, 0.2]) == ([1, 2, 3, 4, 5, 6], 1)

    def test_a_device_that_learns_the_date_keeps_its_connections(self):
        assert only_connection([(5 - START, datagram()), (0, datagram())]).duration == 0

    def test_wild_times_cannot_overflow_the_clock(self):
        times = [(2**32 - 1 - START, 4e7 - START)[n % 2] - n * 100 for n in range(200)]
        result = observe([batch([(time, datagram()) for time in times])], dataclasses.replace(SMALL, connections=8))
        assert sum(row.src_packets for row in result.finals) == 200
        assert (result.seconds["clock"][1:] > result.seconds["clock"][:-1]).all()


def test_acknowledgements_that_advance_are_a_download_and_not_a_probe():
    dialogue = Dialogue().client("A").server("A", bytes(1000), captured=False).client("A")
    assert only_connection(dialogue).outcome == "midstream"


def test_port_reuse_shows_from_the_servers_side_alone():
    first, second = played("hdf"), Dialogue(time=3, sequences=(7, 99)).server("SA").server("PA", b"\x17").server("FA")
    assert [(each.dst_bytes, each.retransmissions) for each in connections(first.packets + second.packets)] == [
        (5, 0),
        (1, 0),
    ]
