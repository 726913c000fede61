import dataclasses
import random

import pytest

from netwatch.detection.feedback.advice import Advice
from netwatch.detection.feedback.marks import Mark
from netwatch.detection.incident import HostRange, PortRange, Source
from netwatch.units import HOUR, SECOND
from tests.detection.test_grouping import attempt, judged, scan
from tests.outputs.incidents.support import START, incident

SCANNER = "192.0.2.7"


def sweep(number, network="10.0.1", hosts=200, ports=(22, 80, 443), source=SCANNER, tries=1, **fields):
    size = hosts * len(ports) * tries
    usual = {
        "kind": "host_sweep", "source": source, "target": None, "sources": (Source(source, size),),
        "connections": size, "packets": size, "end": START + 60 * SECOND,
        "targets": (HostRange(f"{network}.1", f"{network}.{hosts}", hosts),),
        "ports": tuple(PortRange("TCP", port, port, 1) for port in ports),
    }  # fmt: skip
    return incident(number, **usual | fields)


def flood(number, sources, size=10_000, **fields):
    listed = tuple(Source(each, size // len(sources)) for each in sources)
    usual = {"category": "dos", "kind": "syn_flood", "severity": "high", "sources": listed}
    single = sources[0] if len(sources) == 1 else None
    return sweep(number, hosts=1, ports=[80], source=single, tries=size, **usual | fields)


def advice(*marked):
    return Advice([Mark(verdict, 0, "", each) for verdict, each in marked])


def is_silenced(candidate, *false_alarms):
    return advice(*(("false_alarm", each) for each in false_alarms)).applied_to(candidate).status == "silenced"


@pytest.mark.parametrize(
    "change", [{}, {"hosts": 12}, {"hosts": 210}, {"tries": 2}, {"ports": [22]}, {"kind": "port_scan"}]
)
def test_the_next_run_is_silenced_from_its_beginning(change):
    assert is_silenced(sweep(2, **change), sweep(1))


@pytest.mark.parametrize(
    "change",
    [
        {"source": "192.0.2.8"},
        {"network": "10.0.2"},
        {"hosts": 254},
        {"ports": (22, 80, 443, 445)},
        {"ports": (), "network": "10.0.2"},
        {"tries": 5},
        {"end": START + HOUR},
        {"category": "dos", "kind": "syn_flood"},
        {"category": "r2l", "kind": "password_guessing"},
    ],
)
def test_what_goes_beyond_it_is_not(change):
    assert not is_silenced(sweep(2, **change), sweep(1))


def test_udp_ports_are_not_tcp_ports():
    assert not is_silenced(dataclasses.replace(sweep(2), ports=(PortRange("UDP", 22, 22, 1),)), sweep(1))


def test_the_marked_incident_may_go_on_at_its_pace_but_no_faster():
    assert is_silenced(sweep(1, tries=600, end=START + 10 * HOUR), sweep(1))
    assert not is_silenced(sweep(1, tries=600), sweep(1))


def test_marks_teach_that_one_scanner_changes_its_network_and_nothing_else():
    marks = [sweep(number, network=f"10.0.{number}") for number in range(1, 7)]
    assert not is_silenced(sweep(9, network="10.0.9"), *marks[:2])
    assert is_silenced(sweep(9, network="10.0.9"), *marks)
    assert not is_silenced(sweep(9, ports=(23, 445, 3389)), *marks)
    assert not is_silenced(sweep(9, network="10.0.9", source="192.0.2.8"), *marks, sweep(8, source="192.0.2.8"))


def test_a_confirmed_difference_is_learned_too():
    marks = ("false_alarm", sweep(1)), ("confirmed", sweep(2, hosts=214))
    assert is_silenced(sweep(3, hosts=214), sweep(1))
    assert advice(*marks).applied_to(sweep(3, hosts=214)).severity == "high"


def test_judging_teaches_nothing():
    given = advice(("false_alarm", sweep(1)))
    statuses = [given.applied_to(sweep(hosts, hosts=hosts)).status for hosts in [*range(200, 255)] * 3]
    assert statuses == statuses[:55] * 3
    assert (statuses[0], statuses[-1]) == ("silenced", "open")


def test_the_like_of_a_confirmed_incident_ranks_higher_and_says_why():
    given = advice(("confirmed", sweep(1)))
    for hosts in (15, 200, 250):
        raised = given.applied_to(sweep(2, hosts=hosts))
        assert (raised.severity, raised.status, raised.like) == ("high", "open", "000000000001")
        assert "like 000000000001, confirmed by an operator" in raised.reasons
    assert given.applied_to(sweep(2, source="192.0.2.8")) == sweep(2, source="192.0.2.8")


def test_of_two_marks_on_like_incidents_the_later_decides():
    marks = [("false_alarm", sweep(1)), ("confirmed", sweep(2))]
    assert advice(*marks).applied_to(sweep(3)).status == "open"
    assert advice(*marks[::-1]).applied_to(sweep(3)).status == "silenced"


def test_a_flood_of_listed_clients_covers_only_them_and_each_only_for_its_share():
    clients = [f"10.1.0.{number}" for number in range(50)]
    marked = flood(1, clients)
    assert is_silenced(flood(2, clients[:30]), marked)
    assert is_silenced(flood(2, clients[:1], size=200), marked)
    assert not is_silenced(flood(2, clients[:1]), marked)
    assert not is_silenced(flood(2, [f"10.2.0.{number}" for number in range(50)]), marked)
    assert not is_silenced(flood(2, []), marked)


def test_a_multitude_covers_only_a_multitude_of_its_size_on_its_target():
    assert is_silenced(flood(2, []), flood(1, []))
    assert not is_silenced(flood(2, [], size=100_000), flood(1, []))
    assert not is_silenced(flood(2, [], network="10.0.2"), flood(1, []))
    assert not is_silenced(flood(2, [SCANNER]), flood(1, []))


def test_an_incident_stored_without_ranges_can_be_marked():
    old = incident(1)
    next_run = sweep(2, network="198.51.100", hosts=1, ports=range(100))
    assert is_silenced(next_run, old)
    assert not is_silenced(sweep(2, hosts=1, ports=range(100)), old)


@pytest.mark.parametrize("seed", range(10))
def test_no_marks_silence_another_source_or_kind(seed):
    chance = random.Random(seed)

    def some(number, **fields):
        ports = chance.sample(range(1, 100), chance.randint(1, 8))
        return sweep(number, f"10.0.{chance.randrange(3)}", chance.randint(10, 250), ports, **fields)

    marks = [some(number) for number in range(30)]
    assert all(is_silenced(each, *marks) for each in marks[:3])
    assert not is_silenced(some(99, source="192.0.2.8"), *marks)
    assert not is_silenced(some(99, category="dos", kind="udp_flood"), *marks)


def told(changes):
    return {name: [each.status for each in found] for name, found in changes._asdict().items() if found}


def test_a_live_incident_is_silenced_by_its_mark_and_returns_without_it():
    detector = judged(scan(0))
    (marked,) = detector.changes(5 * SECOND).new
    detector.heed(advice(("false_alarm", marked)).applied_to)
    assert told(detector.changes(6 * SECOND)) == {"updated": ["silenced"]}
    assert told(detector.changes(7 * SECOND)) == {}
    detector.heed(None)
    assert told(detector.changes(8 * SECOND)) == {"updated": ["open"], "open": ["open"]}


def test_a_silenced_run_is_counted_once_and_alerts_when_it_outgrows_the_mark():
    detector = judged(scan(0))
    (marked,) = detector.changes(5 * SECOND).new
    detector.changes(10**5 * SECOND)
    detector.heed(advice(("false_alarm", marked)).applied_to)
    for start in (2 * 10**5, 3 * 10**5):
        assert told(judged(scan(start), detector=detector).changes((start + 5) * SECOND)) == {"silenced": ["silenced"]}
        assert told(detector.changes((start + 6) * SECOND)) == {}
    judged([attempt(start + 7, "probe", port=port) for port in range(100, 130)], detector=detector)
    assert told(detector.changes((start + 8) * SECOND)) == {"new": ["open"], "open": ["open"]}
    assert detector.ever_silenced == 2


def test_a_mark_on_a_crowd_covers_members_with_ports_of_their_own():
    def crowd(first_port):
        return judged(
            [
                attempt(source + at / 100, "probe", source=source, port=first_port + 1000 * source + at)
                for source in range(1, 13)
                for at in range(20)
            ]
        )

    (marked,) = crowd(0).findings().incidents
    for first_port, alerts in (0, 0), (30_000, 1):
        (detector := crowd(first_port)).heed(advice(("false_alarm", marked)).applied_to)
        assert len(detector.findings().incidents) == alerts


def test_a_silenced_member_leaves_its_crowd():
    detector = judged([each for source in range(1, 6) for each in scan(source, source)])
    detector.heed(advice(("false_alarm", judged(scan(1)).findings().incidents[0])).applied_to)
    findings = detector.findings()
    assert [each.source for each in findings.silenced] == ["0.0.0.1"]
    assert [len(each.sources) for each in findings.incidents] == [4]


def test_members_are_no_longer_stored_as_silenced_once_their_crowd_alerts_again():
    detector = judged([each for source in range(1, 6) for each in scan(source, source)])
    (marked,) = detector.changes(9 * SECOND).new
    detector.heed(advice(("false_alarm", marked)).applied_to)
    assert told(detector.changes(10 * SECOND)) == {"updated": ["silenced"], "silenced": ["silenced"] * 4}
    detector.heed(None)
    assert told(detector.changes(11 * SECOND)) == {"updated": ["open"], "open": ["open"], "silenced": ["merged"] * 4}
    assert told(detector.changes(12 * SECOND)) == {"open": ["open"]}
