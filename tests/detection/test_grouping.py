"""Verdicts in, incidents out. The verdicts are given, so that no model is under test."""

import random

import numpy as np
import pytest

from netwatch.detection import grouping
from netwatch.detection.detector import Detector
from netwatch.detection.rules import load_rules
from netwatch.traffic import records
from netwatch.traffic.addresses import IPV4_PREFIX
from netwatch.units import SECOND
from training.detector.baselines import Thresholds


class GivenVerdicts(Thresholds):
    features = ()

    def probabilities(self, table):
        return np.eye(4, dtype=np.float32)[table["verdict"]]


def attempt(time, verdict, source=1, target=2, port=80, packets=1):
    return time, GivenVerdicts.classes.index(verdict), source, target, port, packets


def judged(attempts, size=10_000, detector=None, stage=records.FIRST):
    times, verdicts, sources, targets, ports, packets = map(np.array, zip(*sorted(attempts), strict=True))
    rows = np.zeros(len(times), records.CONNECTION)
    rows["start"] = rows["clock"] = times * SECOND
    rows["originator_low"], rows["responder_low"] = IPV4_PREFIX + sources, IPV4_PREFIX + targets
    rows["responder_port"], rows["originator_packets"], rows["state"] = ports, packets, records.REJ
    rows["protocol"], rows["outcome"], rows["stage"] = 6, records.REFUSED, stage
    detector = detector or Detector(GivenVerdicts(), load_rules(), slots=1)
    for part, given in zip(*(np.split(each, range(size, len(rows), size)) for each in (rows, verdicts)), strict=True):
        detector.judge(
            part, {"verdict": given, "land": given < 0} | dict.fromkeys(["source_hosts", "source_ports"], given + 9)
        )
    return detector


def incidents(attempts, size=10_000):
    findings = judged(attempts, size).findings()
    return findings.incidents, findings.omitted_verdicts


def scan(start, source=1, count=30):
    return [attempt(start + n / 10, "probe" if n >= 12 else "normal", source, port=n) for n in range(count)]


def test_a_few_verdicts_open_nothing():
    assert incidents(scan(0, count=21)) == ((), 0)


def test_an_incident_counts_its_attack_from_the_first_probe_but_not_what_came_long_before():
    others = [attempt(10, "normal", port=999), attempt(100.05, "normal", target=3), attempt(100.05, "normal", source=3)]
    (found,), _ = incidents(scan(100) + others)
    assert (found.kind, found.source, found.target) == ("port_scan", "0.0.0.1", "0.0.0.2")
    assert (found.connections, found.start) == (30, 100 * SECOND)


def test_an_incident_closes_after_its_quiet_time():
    assert [each.connections for each in incidents(scan(0) + scan(1000))[0]] == [30, 30]
    assert len(incidents(scan(0) + scan(200))[0]) == 1


@pytest.mark.parametrize("between", [[], scan(60, source=5)])
def test_a_window_longer_than_the_quiet_time_counts_no_connection_twice(tmp_path, between):
    (tmp_path / "rules.yaml").write_text("findings: {probe: {verdicts: 10, window_seconds: 600, quiet_seconds: 20}}")
    detector = Detector(GivenVerdicts(), load_rules(tmp_path / "rules.yaml"), slots=1)
    found = judged(scan(0) + between + scan(100), detector=detector).findings().incidents
    assert [each.start // SECOND for each in found if each.source == "0.0.0.1"] == [0, 101]


def test_a_sweep_has_no_one_target_and_a_distributed_flood_no_one_source():
    sweep = [attempt(n, "probe", target=n) for n in range(40)]
    flood = [attempt(100 + n / 1000, "dos", source=n) for n in range(5000)]
    assert [(each.kind, each.source, each.target, each.port) for each in incidents(sweep + flood)[0]] == [
        ("host_sweep", "0.0.0.1", None, 80),
        ("syn_flood", None, "0.0.0.2", 80),
    ]


def test_one_flow_is_enough_if_it_has_packets_enough():
    (found,), _ = incidents([attempt(0, "dos", packets=50_000)])
    assert (found.connections, found.packets) == (1, 50_000)


def test_incidents_are_bounded_and_what_is_lost_is_counted(monkeypatch):
    monkeypatch.setattr(grouping, "MOST_OPEN", 3)
    found, omitted = incidents([row for source in range(5) for row in scan(source, source)])
    assert ([each.source for each in found], omitted) == (["0.0.0.0", "0.0.0.1", "0.0.0.2"], 2 * 9)


@pytest.mark.parametrize("most_open", [2, 1000])
@pytest.mark.parametrize("seed", range(6))
def test_the_size_of_batches_changes_nothing(monkeypatch, seed, most_open):
    monkeypatch.setattr(grouping, "MOST_OPEN", most_open)
    rng, time, attempts = random.Random(seed), 0, []
    for _ in range(1500):
        time += rng.choices([0.01, 3, 400, 3000], [70, 28, 1.5, 0.5])[0]
        verdict = rng.choice(GivenVerdicts.classes)
        attempts.append(
            attempt(time, verdict, rng.randrange(3), rng.randrange(3), rng.randrange(9), rng.choice([1, 99]))
        )
    whole = incidents(attempts)
    assert len(whole[0]) > 5
    assert incidents(attempts, 1) == incidents(attempts, 37) == whole


def test_b29_a_lasting_flood_is_one_incident_that_opens_grows_and_closes():
    detector, seen = None, []
    for minute in range(10):
        detector = judged([attempt(60 * minute + n / 10, "dos", source=n) for n in range(600)], detector=detector)
        seen += detector.findings().incidents
    seen += judged([attempt(1000, "normal", target=9)], detector=detector).findings().incidents
    assert len({each.id for each in seen}) == 1
    assert [(each.status, each.connections) for each in seen] == [
        *(("open", 600 * minutes) for minutes in range(1, 11)),
        ("closed", 6000),
    ]


def test_b30_a_new_rule_silences_an_open_incident_at_once(tmp_path):
    detector = judged(scan(0) + scan(1, source=5))
    (tmp_path / "rules.yaml").write_text("suppress: [{source: 0.0.0.1}]")
    detector.use(GivenVerdicts(), load_rules(tmp_path / "rules.yaml"))
    findings = detector.findings()
    assert ([each.source for each in findings.incidents], findings.suppressed_incidents) == (["0.0.0.5"], 1)


def test_many_guessers_of_one_service_are_one_incident_that_lists_the_worst():
    def guessing(sources, port=22):
        return [
            attempt(3000 * each + n, "r2l", 10 + each, port=port) for each in range(sources) for n in range(20 + each)
        ]

    (crowd, other), _ = incidents(guessing(30) + [attempt(5 + n, "r2l", port=21) for n in range(20)])
    assert (crowd.source, crowd.port, len(crowd.sources), other.source) == (None, 22, 30, "0.0.0.1")
    assert (crowd.sources[0].address, crowd.sources[0].connections) == ("0.0.0.39", 49)
    assert crowd.reasons[0].startswith("30 sources made 1,035 connections")
    assert len(incidents(guessing(3))[0]) == 3


def test_later_records_of_the_same_connections_do_not_crowd_out_their_verdicts():
    detector = Detector(GivenVerdicts(), load_rules(), slots=1)
    for port in range(12):
        judged([attempt(10 * port, "probe", port=port)], detector=detector)
        judged([attempt(10 * port + 5, "probe", port=port, packets=3)], detector=detector, stage=records.CHANGED)
    assert [(each.connections, each.packets) for each in detector.findings().incidents] == [(12, 36)]


def test_a_flood_from_made_up_addresses_does_not_list_the_victims_clients_as_its_sources():
    flood = [attempt(n / 1000, "dos", source=100 + n) for n in range(5000)]
    retries = [attempt(n / 10, "dos", source=5) for n in range(10)]
    heavy = [attempt(n / 100, "dos", source=6) for n in range(400)]
    (found,), _ = incidents(flood + retries + heavy)
    assert [each.address for each in found.sources] == ["0.0.0.6"]


def test_a_flood_does_not_take_in_the_first_probes_of_a_scan_before_it():
    flood = [attempt(4 + n / 1000, "dos" if n >= 100 else "normal", source=7) for n in range(500)]
    (_, found), _ = incidents(scan(0) + flood)
    assert (found.source, found.port, found.connections, found.start) == ("0.0.0.7", 80, 500, 4 * SECOND)


@pytest.mark.parametrize("bound", ["MOST_OPEN", "MOST_KEPT"])
@pytest.mark.parametrize("size", [7, 10_000])
def test_decoys_leave_room_for_a_larger_scan_and_for_one_from_inside(monkeypatch, bound, size):
    monkeypatch.setattr(grouping, bound, 3)
    decoys = [row for source in range(1, 9) for row in scan(source, source)]
    assert len(incidents(decoys, size)[0]) == 3
    for source, count, address in (20, 60, "0.0.0.20"), (0x0A000001, 30, "10.0.0.1"):
        found, _ = incidents(decoys + scan(20, source, count), size)
        assert address in {source.address for each in found for source in each.sources}


def test_an_incident_has_a_sample_although_its_connection_was_first_judged_long_before():
    detector = judged([attempt(0, "dos")])
    judged([attempt(10_000 + n, "dos", packets=10**6 * (n + 1)) for n in range(60)], detector=detector, stage=0)
    (found,) = detector.findings().incidents
    assert [sample.target_port for sample in found.samples] == [80]
