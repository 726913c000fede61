import contextlib
import sqlite3
import time

import pytest

from netwatch.outputs.incidents import database, store
from netwatch.outputs.incidents.search import StoredIncidents, Wanted
from tests.outputs.incidents.support import announcing, fill, incident, new, small_disk, stored, updated


def errors(caplog):
    return [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]


def test_what_was_left_open_is_closed_at_the_next_start_and_its_id_may_return(tmp_path):
    crashed = store.Store(tmp_path, 90)
    crashed.put([incident(1), incident(2, status="closed")])
    crashed.close()
    with announcing(tmp_path) as announcer:
        first, second = stored(tmp_path).values()
        assert (first["status"], first["reasons"]) == ("closed", ["100 ports tried", store.CUT_SHORT])
        assert second["reasons"] == ["100 ports tried"]
        announcer.publish(new(incident(1, connections=7)))
        first, _ = stored(tmp_path).values()
        assert (first["status"], first["connections"]) == ("open", 7)


@pytest.mark.parametrize(("days", "kept"), [(1.9, [1, 3]), (2.1, [1, 2, 3])])
def test_retention_goes_by_the_last_change_and_spares_open_ones(tmp_path, monkeypatch, days, kept):
    with announcing(tmp_path, retention_days=days) as announcer:
        announcer.publish(new(incident(1), incident(2, status="closed"), incident(3)))
        later = time.time_ns() + 2 * 86400 * 10**9
        monkeypatch.setattr(time, "time_ns", lambda: later)
        announcer.publish(updated(incident(3, status="closed")))
        announcer.maintain()
        assert [int(key, 16) for key in stored(tmp_path)] == kept


def test_the_mildest_make_room_and_the_file_shrinks(tmp_path, monkeypatch):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident(0, severity="high", status="closed"), incident(1, severity="low")))
        announcer.publish(new(*(incident(n, severity="low", status="closed") for n in range(2, 2000))))
        announcer.publish(new(incident(2000, severity="low", status="closed")))
    full = (tmp_path / "incidents.db").stat().st_size
    monkeypatch.setattr(store, "MOST_ROWS", 3)
    with announcing(tmp_path):
        assert [int(key, 16) for key in stored(tmp_path)] == [0, 1, 2000]
    assert (tmp_path / "incidents.db").stat().st_size < full / 10


@pytest.mark.parametrize("full_from_the_start", [False, True])
def test_a_full_disk_is_logged_once_and_caught_up_with(tmp_path, caplog, full_from_the_start):
    with small_disk(tmp_path):
        filler = fill(tmp_path) if full_from_the_start else None
        with announcing(tmp_path) as announcer:
            filler = filler or fill(tmp_path)
            for number in range(20):
                announcer.publish(new(incident(number)))
                announcer.maintain()
            assert not announcer.status()["store"].is_up
            assert len(errors(caplog)) == 1
            assert caplog.messages[-1].endswith("(not stored yet)")
            filler.unlink()
            announcer.maintain()
            is_up, failures, dropped = announcer.status()["store"]
            assert (is_up, failures >= 20, dropped) == (True, True, 0)
            assert [each["status"] for each in stored(tmp_path).values()] == ["open"] * 20


def test_a_locked_store_keeps_the_gravest_that_fit_in_memory(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(store, "MOST_WAITING", 2)
    with announcing(tmp_path) as announcer:
        with contextlib.closing(sqlite3.connect(tmp_path / "incidents.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            for number, severity in enumerate(["high", "low", "low", "low"]):
                announcer.publish(new(incident(number, severity=severity)))
            assert announcer.status()["store"] == (False, 4, 2)
        announcer.maintain()
        assert [int(key, 16) for key in stored(tmp_path)] == [0, 3]
    assert errors(caplog) == [f"cannot store incidents in {tmp_path}/incidents.db: database is locked"]


@pytest.mark.parametrize("intact_bytes", [0, 100, 8192])
def test_a_damaged_store_is_set_aside(tmp_path, intact_bytes):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident(1)))
    whole = (tmp_path / "incidents.db").read_bytes()
    damaged = whole[:intact_bytes].ljust(len(whole), b"x")
    (tmp_path / "incidents.db").write_bytes(damaged)
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident(2)))
        assert announcer.status()["store"] == (True, 1, 0)
    assert list(stored(tmp_path)) == [incident(2).id]
    assert (tmp_path / "incidents.db.damaged").read_bytes() == damaged


def test_a_deleted_store_is_begun_again(tmp_path):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident(1, status="closed")))
        (tmp_path / "incidents.db").unlink()
        announcer.maintain()
        announcer.publish(new(incident(2)))
        assert list(stored(tmp_path)) == [incident(2).id]


def test_an_older_store_is_migrated_and_a_newer_one_left_alone(tmp_path, monkeypatch, caplog):
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident(1, status="closed")))
    with monkeypatch.context() as future:
        future.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, "ALTER TABLE incidents ADD COLUMN note TEXT"))
        with announcing(tmp_path) as announcer:
            assert announcer.status()["store"].is_up
        assert StoredIncidents(tmp_path).newest(Wanted(), None) == [incident(1, status="closed")]
    newer = (tmp_path / "incidents.db").read_bytes()
    with announcing(tmp_path) as announcer:
        announcer.publish(new(incident(2)))
        assert not announcer.status()["store"].is_up
    assert (tmp_path / "incidents.db").read_bytes() == newer
    assert "a newer netwatch" in errors(caplog)[0]
