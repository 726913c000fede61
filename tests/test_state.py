import json
import os
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netwatch import state
from netwatch.errors import InputError
from netwatch.state import SavedState, daemon_state_directory, is_owned, owning, state_directory
from tests.outputs.incidents.support import announcing, fill, small_disk


def test_which_directory(tmp_path, monkeypatch):
    def both(given=None):
        return state_directory(given), daemon_state_directory(given)

    service, own = tmp_path / "service", tmp_path / "xdg/netwatch"
    monkeypatch.setattr(state, "SERVICE_DIRECTORY", service)
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", str(own.parent))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert both() == (service, service)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert both() == (own, own)
    service.mkdir()
    assert both() == (service, service)
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert both() == (service, own)
    monkeypatch.setenv("XDG_STATE_HOME", "")
    assert both() == (service, Path.home() / ".local/state/netwatch")
    monkeypatch.setenv("STATE_DIRECTORY", "/first:/second")
    assert both() == (Path("/first"),) * 2
    assert both(tmp_path) == (tmp_path,) * 2


@pytest.mark.parametrize("umask", [0, 0o077])
def test_files_are_for_the_user_and_the_group(tmp_path, umask):
    directory, usual = tmp_path / "a/state", os.umask(umask)
    try:
        with owning(directory), announcing(directory):
            SavedState(directory).save({})
            modes = [stat.S_IMODE(path.stat().st_mode) for path in (directory, *directory.iterdir())]
    finally:
        os.umask(usual)
    assert modes == [0o750] + [0o640] * 5


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_root_leaves_the_services_files_to_the_service(tmp_path):
    os.chown(tmp_path, 61000, 61001)
    with owning(tmp_path), announcing(tmp_path):
        SavedState(tmp_path).save({})
        assert {(path.stat().st_uid, path.stat().st_gid) for path in tmp_path.iterdir()} == {(61000, 61001)}


def test_one_daemon_at_a_time(tmp_path):
    assert not is_owned(tmp_path)
    with owning(tmp_path):
        with pytest.raises(InputError, match="another netwatch is running"), owning(tmp_path):
            pass
        assert is_owned(tmp_path)
    assert not is_owned(tmp_path)


def test_a_file_is_no_directory(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot use the state directory"), owning(tmp_path / "file"):
        pass


@given(st.dictionaries(st.text(), st.lists(st.integers() | st.floats(allow_nan=False) | st.text() | st.none())))
def test_what_is_saved_is_loaded(tmp_path_factory, content):
    directory = tmp_path_factory.mktemp("state")
    assert SavedState(directory).load() == {}
    SavedState(directory).save(content)
    assert SavedState(directory).load() == content


@pytest.mark.parametrize("content", [b"", b"\xff\x00\xfe", b'{"version": 1, "sta', b'{"version": 1, "state": []}'])
def test_a_damaged_file_is_set_aside(tmp_path, caplog, content):
    (tmp_path / "state.json").write_bytes(content)
    assert SavedState(tmp_path).load() == {}
    assert (tmp_path / "state.json.damaged").read_bytes() == content
    assert "is damaged" in caplog.text


def test_a_newer_file_is_never_overwritten(tmp_path):
    (tmp_path / "state.json").write_text('{"version": 2}')
    saved = SavedState(tmp_path)
    saved.save({"a": 1})
    assert saved.load() == {}
    saved.save({"a": 1})
    assert json.loads((tmp_path / "state.json").read_text()) == {"version": 2}
    assert saved.status() == (False, 3, 0)


def test_a_failed_save_keeps_the_last_one(tmp_path):
    with small_disk(tmp_path):
        saved = SavedState(tmp_path)
        saved.save({"a": 1})
        filler = fill(tmp_path)
        saved.save({"a": 2})
        assert (saved.status(), SavedState(tmp_path).load()) == ((False, 1, 0), {"a": 1})
        filler.unlink()
        saved.save({"a": 3})
        assert (saved.status(), SavedState(tmp_path).load()) == ((True, 1, 0), {"a": 3})
