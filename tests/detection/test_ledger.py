"""Incidents as they are told while the input goes on."""

import random

import pytest

from netwatch.detection import grouping, ledger
from netwatch.detection.rules import load_rules
from netwatch.units import SECOND
from tests.detection.test_grouping import GivenVerdicts, attempt, incidents, judged, scan


def told(changes):
    return [(each.source, each.status) for each in changes.new], [
        (each.source, each.status) for each in changes.updated
    ]


def followed(attempts, step):
    """The last that was heard of each incident, and the detector."""
    detector, heard = None, {}
    for start in range(0, int(max(attempts)[0]) + step, step):
        if part := [each for each in attempts if start <= each[0] < start + step]:
            detector = judged(part, detector=detector)
        if detector:
            changes = detector.changes((start + step) * SECOND - 1)
            assert not heard.keys() & {each.id for each in changes.new}
            heard |= {each.id: each for each in changes.new + changes.updated}
    return heard, detector


def test_an_incident_closes_while_the_link_is_silent_and_is_told_once():
    detector = judged(scan(0))
    assert told(detector.changes(5 * SECOND)) == ([("0.0.0.1", "open")], [])
    assert told(detector.changes(6 * SECOND)) == ([], [])
    assert told(detector.changes(700 * SECOND)) == ([], [("0.0.0.1", "closed")])
    assert told(detector.changes(10**5 * SECOND)) == told(detector.changes(10**6 * SECOND)) == ([], [])
    assert detector.findings().incidents == ()


def test_a_suppression_withdraws_an_open_incident(tmp_path):
    detector = judged(scan(0))
    detector.changes(5 * SECOND)
    (tmp_path / "rules.yaml").write_text("suppress: [{source: 0.0.0.1}]")
    detector.use(GivenVerdicts(), load_rules(tmp_path / "rules.yaml"))
    changes = detector.changes(6 * SECOND)
    assert (told(changes), changes.open, detector.suppressed_incidents) == (([], [("0.0.0.1", "suppressed")]), (), 1)


@pytest.mark.parametrize("seed", range(4))
def test_what_is_told_in_the_end_is_what_a_file_gives(seed):
    rng = random.Random(seed)
    attempts = [row for _ in range(40) for row in scan(rng.randrange(400_000), rng.randrange(8))]
    attempts.append(attempt(500_000, "normal"))
    heard, _ = followed(attempts, 500)
    assert {each for each in heard.values() if each.status != "merged"} == set(incidents(attempts)[0])
    assert {each.status for each in heard.values()} == {"closed", "merged"}


def test_an_endless_crowd_is_one_incident_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(ledger, "MOST_CLOSED_MEMBERS", 5)
    monkeypatch.setattr(grouping, "MOST_KEPT", 10)
    heard, detector = followed([row for source in range(60) for row in scan(1000 * source, source)], 1000)
    (crowd,) = [each for each in heard.values() if each.status != "merged"]
    assert (crowd.connections, len(crowd.sources), crowd.start, detector.omitted_verdicts) == (1800, 60, 0, 0)
