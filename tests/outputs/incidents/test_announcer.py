import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from netwatch.outputs.incidents import eve_file
from tests.outputs.incidents.support import announcing, fill, incident, new, small_disk, stored, updated


@pytest.fixture(autouse=True)
def _every_line(caplog):
    caplog.set_level(logging.INFO, "netwatch")


def alerted(path):
    return [json.loads(line)["flow_id"] for line in path.read_text().splitlines()]


def test_the_journal_tells_turns_but_not_growth(tmp_path, caplog):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident()))
        for change in ({"connections": 500}, {"severity": "high"}, {}, {"status": "closed"}, {"status": "merged"}, {}):
            announcer.publish(updated(incident(**change)))
        announcer.publish(new(incident(2, status="closed")))
    events = [line.split(":")[0].split(" ", 2)[2] for line in caplog.messages]
    assert events == ["opened", "escalated", "closed", "reopened", "opened and closed", "closed"]
    assert caplog.messages[0].endswith("opened: port scan (medium) 192.0.2.7 -> 198.51.100.1: 100 ports tried")
    assert {each["status"] for each in stored(tmp_path).values()} == {"closed"}


def test_an_incident_is_committed_before_its_line(tmp_path, monkeypatch):
    seen = []
    handler = logging.Handler()
    handler.emit = lambda _: seen.append([each["status"] for each in stored(tmp_path).values()])
    monkeypatch.setattr(logging.getLogger("netwatch"), "handlers", [handler])
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident()))
    assert seen == [["open"], ["closed"]]


def test_text_from_the_wire_stays_text(tmp_path, caplog):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident(reasons=("user \x1b[2J\nroot %s",))))
    assert caplog.messages[0].endswith(r"user \x1b[2J\nroot %s")


def test_a_storm_of_mild_incidents_leaves_room_in_the_journal_for_a_grave_one(tmp_path, caplog, monkeypatch):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(*(incident(n, severity="low") for n in range(200)), incident(200, severity="high")))
        assert len(caplog.messages) == 61
        assert "(high)" in caplog.messages[-1]
        later = time.monotonic() + 61
        monkeypatch.setattr(time, "monotonic", lambda: later)
        announcer.maintain()
        assert caplog.messages[-1].startswith("left out 140 lines")
        announcer.publish(new(incident(201, severity="low")))
        assert incident(201).id in caplog.messages[-1]


def test_closings_leave_room_in_the_journal_for_an_opening(tmp_path, caplog):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(*(incident(n, status="closed") for n in range(100)), incident(100)))
        assert incident(100).id in caplog.messages[-1]


def test_pipelines_publish_at_once(tmp_path):
    with announcing(tmp_path, tmp_path / "eve") as announcer, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: announcer.publish(new(incident(n))) if n % 5 else announcer.maintain(), range(250)))
        assert announcer.status() == {"store": (True, 0, 0), "eve": (True, 0, 0)}
    assert len(stored(tmp_path)) == 200
    assert sorted(alerted(tmp_path / "eve")) == [n for n in range(250) if n % 5]


def test_eve_has_each_incident_once_across_rotations_and_restarts(tmp_path):
    eve = tmp_path / "eve.json"
    with announcing(tmp_path, eve) as announcer:
        announcer.publish(new(incident(1)))
        eve.rename(tmp_path / "eve.1")
        announcer.publish(updated(incident(1, severity="high")))
        announcer.publish(new(incident(2)))
        assert (alerted(tmp_path / "eve.1"), alerted(eve)) == ([1], [2])
        eve.write_text("")
        announcer.publish(new(incident(3)))
    with announcing(tmp_path, eve) as announcer:
        announcer.publish(new(incident(3), incident(4)))
    assert alerted(eve) == [3, 4]


def test_eve_waits_for_room_and_leaves_no_half_line(tmp_path):
    (tmp_path / "logs").mkdir()
    with small_disk(tmp_path / "logs") as logs, announcing(tmp_path, logs / "eve") as announcer:
        announcer.publish(new(incident(0)))
        filler = fill(logs)
        announcer.publish(new(*map(incident, range(1, 30))))
        assert not announcer.status()["eve"].is_up
        assert len(alerted(logs / "eve")) < 30
        filler.unlink()
        announcer.maintain()
        assert alerted(logs / "eve") == list(range(30))


def test_eve_keeps_only_so_many_waiting(tmp_path, monkeypatch):
    monkeypatch.setattr(eve_file, "MOST_WAITING", 2)
    with announcing(tmp_path, tmp_path / "later/eve") as announcer:
        announcer.publish(new(*map(incident, range(5))))
        assert announcer.status()["eve"] == (False, 2, 3)
        (tmp_path / "later").mkdir()
    assert alerted(tmp_path / "later/eve") == [3, 4]
