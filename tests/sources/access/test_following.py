import shutil
import time

import pytest

from netwatch.errors import InputError
from netwatch.sources.access.columns import Choice, Columns
from netwatch.sources.access.following import FollowedAccessLog
from tests.sources.logs.test_following import append

HEADER = "user,action\n"


def follow(path, bookmark=None, learned=()):
    log = FollowedAccessLog(path, Columns(Choice("action"), 8, learned))
    log.open(bookmark)
    return log


def users(log):
    return [user for batch in log.read_until(time.monotonic() + 60) for user in batch.cells["user"]]


def restarted(log, path, meanwhile):
    bookmark = log.bookmark()
    log.close()
    meanwhile()
    return follow(path, bookmark, ("user",))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "requests.csv"


def test_a_missing_log_is_awaited_and_read_from_its_start_also_after_a_restart(path):
    log = follow(path)
    assert (users(log), log.status().is_up) == ([], False)
    log = restarted(log, path, lambda: path.write_text(HEADER + "a,1\nb,2\nc,0\n"))
    assert (users(log), log.status().is_up, log.bad_lines) == (["a", "c"], True, 1)


def test_an_empty_bookmark_starts_at_the_end(path):
    path.write_text(HEADER + "a,1\nb")
    log = follow(path, b"")
    append(path, "c,1\n")
    assert users(log) == ["bc"]


def keep(path, header):
    append(path, "d,1\n")


def rename(path, header):
    path.rename(f"{path}.1")
    path.write_text(header + "d,1\n")


def copy_and_truncate(path, header):
    shutil.copy(path, f"{path}.1")
    path.write_text(header + "d,1\n")


def rewrite(path, header):
    path.with_name("new").write_text(path.read_text() + "d,1\n")
    path.with_name("new").replace(path)


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("rotate", [keep, rename, copy_and_truncate, rewrite])
def test_a_restart_repeats_and_skips_nothing(path, rotate, header):
    path.write_text(HEADER + "a,1\nb")
    log = follow(path)
    assert users(log) == ["a"]
    log = restarted(log, path, lambda: (append(path, "b,1\nc,0\n"), rotate(path, header)))
    assert users(log) == ["bb", "c", "d"]
    log = restarted(log, path, lambda: append(path, "e,1\n"))
    assert (users(log), log.bad_lines) == (["e"], 0)


@pytest.mark.parametrize("header", [HEADER, ""])
@pytest.mark.parametrize("rotate", [rename, copy_and_truncate])
def test_rotation_while_it_runs(path, rotate, header):
    path.write_text(HEADER + "a,1\n")
    log = follow(path)
    assert users(log) == ["a"]
    append(path, "b,1\n")
    rotate(path, header)
    assert (users(log), log.bad_lines) == (["b", "d"], 0)


def test_a_file_that_has_gone_is_reported(path, caplog):
    path.write_text(HEADER + "a,1\n")
    log = follow(path)
    users(log)
    log = restarted(log, path, lambda: (path.unlink(), path.write_text("b,1\n" * 9)))
    assert (users(log), "has gone" in caplog.text) == (["b"] * 9, True)


def test_a_wrong_header_is_fatal_at_the_start_and_later_shows_as_down(path):
    log = follow(path)
    path.write_text("user,result\na,1\n")
    assert (users(log), log.status().is_up, log.bad_lines) == ([], False, 2)
    with pytest.raises(InputError, match="no header with a column 'action'"):
        follow(path)
    append(path, HEADER + "b,1\n")
    assert (users(log), log.status().is_up) == (["b"], True)
