"""From packets to incidents, on traffic that scapy builds and the training scenes had no part in."""

import random
import re

import numpy as np
import pytest
from scapy.layers.inet import ICMP, TCP

from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.learning.ensemble import Ensemble
from netwatch.sources.files import InputFiles
from netwatch.traffic.connections.table import TrackerLimits
from netwatch.traffic.frames import FrameBatch
from tests.support import A6, B6, SAMPLE, SMALL, A, B, Dialogue, analyze, batch, cut, datagram, ether, ip
from training.detector.as_flows import exported


def found(packets, classifier=None):
    analysis = analyze([batch(sorted(packets, key=lambda each: each[0]))], classifier, limits=SMALL)
    return [(each.category, each.kind, each.source, each.target) for each in analysis.incidents]


def port_scan(flags="S", refused=True, gap=0.002, ends=(A, B), count=100):
    for number, port in enumerate(random.Random(1).sample(range(1, 10000), count)):
        dialogue = Dialogue(*ends, dport=port, time=number * gap).client(flags)
        yield from (dialogue.server("RA", after=0.0003) if refused else dialogue).packets


@pytest.mark.parametrize("flags", ["S", "F", "", "FPU"])
@pytest.mark.parametrize("refused", [True, False])
def test_port_scans(flags, refused):
    assert found(port_scan(flags, refused)) == [("probe", "port_scan", A, B)]


def test_a_slow_scan_over_ipv6():
    assert found(port_scan(gap=10, ends=(A6, B6))) == [("probe", "port_scan", A6, B6)]


def test_a_udp_scan():
    assert found((port / 100, datagram(dport=port, payload=b"")) for port in range(1, 200)) == [
        ("probe", "port_scan", A, B)
    ]


@pytest.mark.parametrize(("probe", "kind"), [(TCP(sport=40000, dport=445), "host_sweep"), (ICMP(), "ping_sweep")])
def test_sweeps(probe, kind):
    assert found((n / 100, ether() / ip(A, f"10.1.1.{n}") / probe) for n in range(1, 255)) == [("probe", kind, A, None)]


@pytest.mark.parametrize("spoofed", [True, False])
def test_a_syn_flood(spoofed):
    sources = [f"10.{n % 250}.{n // 250}.7" if spoofed else A for n in range(800)]
    packets = [(n / 2000, ether() / ip(source, B) / TCP(sport=2000 + n, dport=80)) for n, source in enumerate(sources)]
    assert found(packets) == [("dos", "syn_flood", None if spoofed else A, B)]


@pytest.mark.parametrize(
    ("frame", "kind"), [(datagram(dport=7777), "udp_flood"), (ether() / ip() / ICMP(), "icmp_flood")]
)
def test_a_flood_in_one_flow(frame, kind):
    data = bytes(frame)
    assert found((n / 20000, data) for n in range(60000)) == [("dos", kind, A, B)]


def test_a_flood_in_a_rare_protocol():
    data = bytes(ether() / ip(proto=253) / bytes(500))
    assert found((n / 20000, data) for n in range(60000)) == [("dos", "ip_flood", A, B)]


def test_a_flood_of_ntp_from_sources_that_keep_their_port():
    frames = [bytes(datagram(f"10.0.{n}.7", dport=123, payload=bytes(400))) for n in range(200)]
    assert found((n / 3000, frames[n % 200]) for n in range(30000)) == [("dos", "udp_flood", None, B)]


def test_pinging_servers_all_over_the_internet_is_no_sweep():
    rng, packets = random.Random(1), []
    for number in range(80):
        server = ".".join(str(rng.randrange(11, 120)) for _ in range(4))
        packets.append((number * 3, ether() / ip(A, server) / ICMP()))
        packets += [(number * 3 + 0.03, ether() / ip(server, A) / ICMP(type=0))] * (number % 4 != 3)
    assert found(packets) == []


def ftp_guessing():
    packets = []
    for number in range(50):
        session = Dialogue(sport=40000 + number, dport=21, time=2 * number).open().server("PA", b"220 hello\r\n")
        session.client("PA", b"USER root\r\n").server("PA", b"331 Go on\r\n").client("PA", b"PASS 1234\r\n")
        packets += session.server("PA", b"530 Login incorrect.\r\n").close().packets
    return packets


def test_guessing_ftp_passwords():
    assert found(ftp_guessing()) == [("r2l", "password_guessing", A, B)]


def test_a_scan_does_not_hide_the_guessing_that_follows():
    guessing = [(time + 60, frame) for time, frame in ftp_guessing()]
    assert [kind for _, kind, *_ in found([*port_scan(count=1000), *guessing])] == ["port_scan", "password_guessing"]


def test_a_monitor_that_reads_the_ssh_banner_is_no_guesser():
    checks = [Dialogue(sport=40000 + n, dport=22, time=60 * n).open() for n in range(60)]
    packets = [
        p for each in checks for p in each.server("PA", b"SSH-2.0-a\r\n").client("PA", b"SSH-2.0-b\r\n").close().packets
    ]
    flows = exported([batch(packets)], 1, np.random.default_rng(0))
    assert (found(packets), analyze([flows], limits=SMALL).incidents) == ([], ())


def test_a_reflected_flood_from_a_few_hundred_servers():
    frames = [bytes(datagram(f"10.{n // 200}.{n % 200}.7", B, 123, 40000, bytes(440))) for n in range(300)]
    assert found((n / 4000, frames[n % 300]) for n in range(20000)) == [("dos", "udp_flood", None, B)]


def test_b27_a_recursive_download_and_a_client_retrying_a_dead_port_are_no_attacks():
    packets = []
    for number in range(500):
        fetch = Dialogue(sport=40000 + number, time=number / 250).open().client("PA", b"GET / HTTP/1.0\r\n\r\n")
        packets += fetch.server("PA", b"HTTP/1.0 200 OK\r\n\r\n" + bytes(500)).close().packets
        packets += Dialogue(sport=50000 + number, dport=5432, time=number).client("S").server("RA").packets
    assert found(packets) == []


@pytest.mark.parametrize("network", ["elm", "mlp"])
def test_each_network_takes_part_in_the_verdict(network):
    shipped, changed = Ensemble.load(SHIPPED_MODEL), Ensemble.load(SHIPPED_MODEL)
    changed.networks[network].output[:] = 0
    changed.networks[network].output[shipped.classes.index("normal"), -1] = np.float32(50)
    assert found(port_scan(), shipped)
    assert not found(port_scan(), changed)


def test_a_long_flood_in_one_flow_is_counted_to_its_end():
    data = bytes(datagram(dport=7777))
    (flood,) = analyze([batch([(n / 5000, data) for n in range(450_000)])], limits=SMALL).incidents
    assert (flood.packets, round((flood.end - flood.start) / 1e9)) == (450_000, 90)


def test_large_datagrams_to_many_ports_are_a_flood_and_no_scan():
    data, rng = bytes(datagram(payload=bytes(1024))), random.Random(1)
    assert found((n / 5000, data[:36] + rng.randbytes(2) + data[38:]) for n in range(5000)) == [
        ("dos", "udp_flood", A, B)
    ]


def test_the_same_syn_again_and_again_is_a_flood():
    data = bytes(ether() / ip() / TCP(sport=40000))
    assert found((n / 5000, data) for n in range(30000)) == [("dos", "syn_flood", A, B)]


def test_a_load_balancers_health_checks_are_no_sweep():
    checks = [Dialogue(A, f"10.0.0.{n % 20 + 1}", 40000 + n, time=n / 10) for n in range(600)]
    assert found(packet for check in checks for packet in check.client("S").server("SA").client("RA").packets) == []


def test_a_ping_sweep_and_the_scan_that_follows_are_told_apart_in_the_reasons():
    pings = [(n / 100 - 5, ether() / ip(A, f"10.1.1.{n}") / ICMP()) for n in range(1, 255)]
    (incident,) = analyze([batch([*pings, *sorted(port_scan(), key=lambda each: each[0])])], limits=SMALL).incidents
    assert (incident.kind, incident.target) == ("port_scan", B)
    assert re.match(r"pinged 254 hosts and tried (9\d|100) TCP ports in ", incident.reasons[0])


def test_b32_a_thousand_port_scan():
    assert found(port_scan(count=1000)) == [("probe", "port_scan", A, B)]


def test_b28_twenty_refusals_of_one_port_are_no_scan():
    tries = [Dialogue(sport=40000 + n, dport=8080, time=n / 20).client("S").server("RA") for n in range(20)]
    assert found(packet for each in tries for packet in each.packets) == []


def test_b20_a_sweep_of_a_million_addresses_is_one_small_incident():
    syn, count = np.frombuffer(bytes(ether() / ip() / TCP(sport=40000, dport=23)), np.uint8), 1_000_000
    data, frames = np.tile(syn, (count, 1)), np.repeat(batch([bytes(syn)]).frames, count)
    data[:, 30:34] = (0x0B000000 + np.arange(count, dtype=">u4")).astype(">u4").view(np.uint8).reshape(-1, 4)
    frames["offset"], frames["time"] = np.arange(count) * len(syn), frames["time"] + np.arange(count) * 50_000
    analysis = analyze(cut([FrameBatch(data.ravel(), frames)], 20_000), limits=TrackerLimits(connections=100_000))
    (sweep,) = analysis.incidents
    assert (sweep.kind, sweep.connections, len(sweep.samples)) == ("host_sweep", count, 3)
    assert analysis.totals.evicted["unanswered_connections"] >= count - 100_000


def test_connections_held_open():
    held = [
        Dialogue(sport=40000 + n, time=n / 50).open().client("PA", b"GET / HTTP/1.1\r\n").server("A")
        for n in range(300)
    ]
    assert found(packet for each in held for packet in each.packets) == [("dos", "slow_exhaustion", A, B)]


def test_unasked_answers_from_many_servers_are_a_flood_on_their_receiver():
    answers = [(n / 5000, datagram(f"10.{n % 200}.{n // 200}.9", B, 123, 44444, bytes(468))) for n in range(1500)]
    assert found(answers) == [("dos", "udp_flood", None, B)]


def test_the_victims_own_replies_are_no_attack():
    replies = [
        (n / 2000, ether() / ip(B, f"10.{n % 200}.{n // 200}.9") / TCP(sport=80, dport=2000 + n, flags="SA"))
        for n in range(1000)
    ]
    assert found(replies + list(port_scan(count=300))[1::2]) == []


def test_a_lasting_tunnel_through_ping_is_a_low_anomaly():
    ping, pong = (
        bytes(ether() / ip(*ends) / ICMP(type=kind) / bytes(1300)) for ends, kind in (((A, B), 8), ((B, A), 0))
    )
    packets = [(n / 20, (ping, pong)[n % 2]) for n in range(20 * 900)]
    assert [(each.category, each.severity) for each in analyze([batch(packets)], limits=SMALL).incidents] == [
        ("anomaly", "low")
    ]


def telnet(account):
    session = (
        Dialogue(dport=23).open().server("PA", b"login: ").client("PA", account + b"\r\n").server("PA", b"Password: ")
    )
    session.client("PA", b"x\r\n").server("PA", b"\r\nLast login: today\r\n" + account + b"@host:~$ ").client(
        "PA", b"su\r\n"
    )
    return session.server("PA", b"Password: ").client("PA", b"y\r\n").server("PA", b"\r\nroot@host:~# ").close().packets


def test_a_guest_who_becomes_root_is_reported_and_an_administrator_is_not():
    assert found(telnet(b"guest")) == [("u2r", "privilege_escalation", A, B)]
    assert found(telnet(b"amy")) == []


def test_with_the_networks_silenced_only_what_holds_by_definition_is_left():
    silenced = Ensemble.load(SHIPPED_MODEL)
    for network in silenced.networks.values():
        network.output[:] = 0
        network.output[silenced.classes.index("normal"), -1] = 50
    assert analyze(InputFiles([SAMPLE]).batches(), silenced).incidents == ()
    assert found(ftp_guessing(), silenced) == []
    land = ether() / ip(B, B) / TCP(sport=139, dport=139)
    teardrop = [ether() / ip(proto=17, flags="MF") / bytes(36), ether() / ip(proto=17, frag=3) / bytes(4)]
    assert found(enumerate([land, *teardrop]), silenced) == [("dos", "land", B, B), ("dos", "bad_fragments", A, B)]


def test_a_hundred_hosts_logging_to_one_server_are_no_flood():
    rng = random.Random(1)
    times = [(second + 5 * rng.random(), f"10.0.2.{host}") for host in range(1, 101) for second in range(0, 60, 5)]
    assert found((time, datagram(host, B, rng.randrange(32768, 61000), 514, bytes(180))) for time, host in times) == []


@pytest.mark.parametrize("sampling", [2, 1000])
def test_a_flood_in_one_flow_shows_in_samples(sampling):
    data = bytes(datagram(dport=7777, payload=bytes(500)))
    flows = exported([batch([(n * sampling / 50_000, data) for n in range(2000)])], 1, np.random.default_rng(1))
    flows.flows["sampling"] = sampling
    assert [each.kind for each in analyze([flows], limits=SMALL).incidents] == ["udp_flood"]


def test_answers_whose_questions_went_another_way_are_no_flood():
    answers = [(n / 20, datagram(f"10.{n % 200}.0.9", B, 53, 33000 + n, bytes(200))) for n in range(1200)]
    assert found(answers) == []
