import json
import os
import time
import zipfile

import numpy as np
import pytest

from netwatch.errors import InputError
from netwatch.learning.model_file import MAX_UNPACKED_BYTES, read_model, write_model

HEADER = {"classes": ["normal", "dos"], "seed": 3}
ARRAYS = {"weights": np.arange(6, dtype=np.float32).reshape(2, 3), "count": np.array(7)}


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "model", "test", HEADER, ARRAYS)
    return tmp_path / "model"


def assert_intact(header, arrays):
    assert header == HEADER
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)


def test_round_trip(path):
    header, arrays = read_model(path, "test")
    assert arrays.keys() == ARRAYS.keys()
    assert_intact(header, arrays)
    with np.load(path) as plain:
        assert plain["weights"][1, 2] == 5


def test_bytes_depend_on_neither_the_clock_nor_the_order(path, monkeypatch):
    before = path.read_bytes()
    monkeypatch.setattr(time, "time", lambda: 2e9)
    arrays = {"count": ARRAYS["count"], "weights": np.asfortranarray(ARRAYS["weights"])}
    write_model(path, "test", dict(reversed(HEADER.items())), arrays)
    assert path.read_bytes() == before


def test_permissions_follow_the_umask(path):
    previous = os.umask(0o027)
    try:
        write_model(path, "test", HEADER, ARRAYS)
    finally:
        os.umask(previous)
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_old_model_alone(path):
    with pytest.raises(ValueError, match="allow_pickle"):
        write_model(path, "test", {}, {"objects": np.array([{}])})
    assert list(path.parent.iterdir()) == [path]
    assert_intact(*read_model(path, "test"))


def test_missing_places(tmp_path):
    with pytest.raises(InputError, match="cannot read the model: No such file"):
        read_model(tmp_path / "absent", "test")
    with pytest.raises(InputError, match="cannot write the model: No such file"):
        write_model(tmp_path / "absent" / "model", "test", HEADER, ARRAYS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a netwatch model"),
        ({"version": 2}, "format 2 is too new"),
        ({"version": "1"}, "damaged"),
        ({"kind": "fuzzy"}, "kind 'fuzzy', not 'test'"),
        ({"model": []}, "damaged"),
    ],
)
def test_wrong_header(path, change, message):
    with zipfile.ZipFile(path) as archive:
        envelope = json.loads(archive.read("header.json"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.json", json.dumps(envelope | change))
    with pytest.raises(InputError, match=message):
        read_model(path, "test")


def test_foreign_archive(tmp_path):
    np.savez(tmp_path / "other.npz", **ARRAYS)
    with pytest.raises(InputError, match="not a netwatch model"):
        read_model(tmp_path / "other.npz", "test")


def test_pickled_array(path):
    with zipfile.ZipFile(path, "a") as archive, archive.open("objects.npy", "w") as member:
        np.save(member, np.array([{}]))
    with pytest.raises(InputError, match="damaged"):
        read_model(path, "test")


def test_oversized_when_unpacked(path):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, archive.open("big", "w") as big:
        for _ in range(256):
            big.write(bytes(MAX_UNPACKED_BYTES // 256))
    with pytest.raises(InputError, match="more than 256 MiB"):
        read_model(path, "test")


def test_damage_anywhere_is_refused_or_harmless(path):
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(InputError):
            read_model(path, "test")
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            model = read_model(path, "test")
        except InputError:
            continue
        assert_intact(*model)


def test_a_damaged_array_header_prints_no_warning(path, recwarn):
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("odd.npy", archive.read("count.npy").replace(b"False", b"1or 0").replace(b"()", b"[]"))
    with pytest.raises(InputError, match="damaged"):
        read_model(path, "test")
    assert not recwarn
