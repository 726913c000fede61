"""The target for model files: the detector, a table's classifier, the health model and the access state."""

import functools
import io
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.health import scorer
from tests.fuzzing.commands import analyzed, netwatch, written
from tests.fuzzing.mutations import damaged_bytes, damaged_document, damaged_text, few, number
from tests.fuzzing.tables import kdd_model, kdd_table, sample_head
from tests.support import SAMPLE

_FLOATS = [0, 1, -1, 1e-6, 1e-30, 5e-324, 9e5, 9e8, -9e8, 1e29, 3e38, 1e308, -1e308, np.nan, np.inf]
_TYPES = ["?", "i1", "u8", "i8", "f2", "f4", ">f4", "f8", "c8", "U2", "S2", "M8[s]", "V4", "O"]
_NPY_HEADER = 128


def _reshaped(rng, array):
    cut = [array[:0], array[:1], array[1:], array[..., 1:], array[::-1], np.zeros((), array.dtype)]
    retyped = np.zeros(array.shape, rng.choice(_TYPES))
    return rng.choice([*cut, array.T, array.ravel(), array[None], np.concatenate([array, array]), retyped])


def _damaged_array(rng, member):
    array, file = np.load(io.BytesIO(member)), io.BytesIO()
    if rng.random() < 0.25:
        array = _reshaped(rng, array)
    else:
        for _ in few(rng):
            values = array[rng.choice(array.dtype.names)] if array.dtype.names else array
            value = rng.choice(_FLOATS) if values.dtype.kind == "f" else np.uint64(number(rng) % 2**64)
            start = rng.randrange(values.size)
            with np.errstate(all="ignore"):
                where = rng.choice([slice(start, start + 1), slice(start, None), slice(None)])
                values.flat[where] = np.array(value).astype(values.dtype)
    np.save(file, array)
    return file.getvalue()


def _damaged_model(rng, original):
    """The archive is made anew, so that its checksums hold and the damage gets to the model."""
    with zipfile.ZipFile(io.BytesIO(original)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name, choice = rng.choice([name for name in members if name.endswith(".npy")]), rng.randrange(20)
    if choice < 7:
        envelope = json.loads(members["header.json"])
        inside = envelope | {"model": damaged_document(rng, envelope["model"])}
        members["header.json"] = json.dumps(inside if choice else damaged_document(rng, envelope))
    elif choice < 15:
        members[name] = _damaged_array(rng, members[name])
    elif choice == 15:
        members["header.json"] = damaged_text(rng, members["header.json"])
    elif choice == 16:
        members[name] = damaged_text(rng, members[name][:_NPY_HEADER]) + members[name][_NPY_HEADER:]
    elif choice == 17:
        members[name] = damaged_bytes(rng, members[name])
    elif choice == 18:
        members[rng.choice([*members, "drift.npy", "../x"])] = members.pop(name)
    file, method = io.BytesIO(), rng.choice([zipfile.ZIP_STORED] * 9 + [zipfile.ZIP_DEFLATED])
    with zipfile.ZipFile(file, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, method)
    data = file.getvalue()
    return data[:-600] + damaged_bytes(rng, data[-600:]) if choice == 19 else data  # the end holds the directory


def _review(folder, state):
    log = written(folder / "log", sample_head("access.csv"))
    netwatch("access", log, "--label", "action", "--state", state, "-o", folder / "out.csv", "--json")


@functools.cache
def _access_state():
    with tempfile.TemporaryDirectory() as name:
        _review(Path(name), Path(name, "state"))
        return Path(name, "state").read_bytes()


def _detector(rng, folder):
    path = written(folder / "model", _damaged_model(rng, SHIPPED_MODEL.read_bytes()))
    analyzed(rng, folder, SAMPLE, judging=["--model", path])


def _classifier(rng, folder):
    path, table = written(folder / "model", _damaged_model(rng, kdd_model())), written(folder / "table", kdd_table())
    netwatch("classify", table, "--model", path, "-o", folder / "out.csv")
    netwatch("evaluate", path, table, *rng.choice([[], ["--json"], ["--report", folder / "out.html"]]))


def _health(rng, folder):
    path = written(folder / "model", _damaged_model(rng, scorer.SHIPPED_MODEL.read_bytes()))
    table = written(folder / "table", sample_head("measurements.csv"))
    netwatch("explain-health", path)
    netwatch("health", table, "--model", path, "-o", folder / "out.csv")
    if rng.random() < 0.2:
        analyzed(rng, folder, SAMPLE, judging=["--health-model", path])


def _access(rng, folder):
    _review(folder, written(folder / "state", _damaged_model(rng, _access_state())))


def models(rng, folder):
    rng.choice([_detector, _classifier, _health, _access])(rng, folder)
    return True
