"""The target for tables: labelled rows, measurements, ratings and access logs."""

import csv
import functools
import io
import json
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from netwatch.health import training
from netwatch.health.expert_rules import load_expert_rules
from netwatch.sources.tables.ratings import read_ratings
from tests.fuzzing.commands import netwatch, written
from tests.fuzzing.mutations import damaged_bytes, damaged_document, damaged_text, packed, rearranged, some, word
from tests.sources.tables.examples import KDD_HEADER, kdd_rows
from tests.support import ROOT

_NUMBERS = [0, -1, 1, 2**31, 2**53, 2**63 - 1, -(2**63), None]
_ODD_COLUMNS = [
    *(pa.array(_NUMBERS).cast(kind, safe=False) for kind in (pa.int64(), pa.uint64(), pa.int8(), pa.bool_())),
    *(pa.array(_NUMBERS).cast(kind) for kind in (pa.timestamp("ms"), pa.timestamp("ns", "UTC"), pa.duration("s"))),
    pa.array([0, 2**31 - 1], pa.int32()).cast(pa.date32()),
    pa.array([0, 1]).cast(pa.timestamp("us", "No/Where")),
    pa.array([0, 1]).cast(pa.time64("us")),
    pa.array([0, 1]).cast(pa.decimal128(38, 10)),
    pa.array([0.5, 1e308, -1e308, float("inf"), float("nan"), 5e-324]),
    pa.array([0.5, None], pa.float32()).cast(pa.float16()),
    pa.array([b"\xff", b"1", b""]),
    pa.array([b"\xff", b"1", b""]).view(pa.string()),
    pa.array(["a", None, "1"]).dictionary_encode(),
    pa.array(["a", None, "1"], pa.large_string()),
    pa.array([[1], [], None]),
    pa.array([{"a": 1}, None]),
    pa.nulls(1),
]


def sample_head(name, rows=80):
    return b"".join((ROOT / "samples" / name).read_bytes().splitlines(keepends=True)[:rows])


@functools.cache
def kdd_table(header=True):
    return "".join(",".join(row) + "\n" for row in [KDD_HEADER] * header + kdd_rows()).encode()


@functools.cache
def kdd_model():
    with tempfile.TemporaryDirectory() as name:
        table, model = written(Path(name, "table"), kdd_table()), Path(name, "model")
        netwatch("train", table, "-o", model, "--method", "elm-ga")
        return model.read_bytes()


def _damaged_parquet(rng, text):
    table = pyarrow.csv.read_csv(io.BytesIO(text)).slice(0, rng.choice([0, 1, *[None] * 8]))
    if rng.random() < 0.7:
        index, odd = rng.randrange(table.num_columns), rng.choice(_ODD_COLUMNS)
        column = odd.take(pa.array([rng.randrange(len(odd)) for _ in range(len(table))], pa.int64()))
        table = table.set_column(index, table.column_names[index], column)
    if rng.random() < 0.2:
        table = table.select(rearranged(rng, range(table.num_columns)))
    file = io.BytesIO()
    pyarrow.parquet.write_table(table, file, rng.choice([7, 1000]), compression=rng.choice(["none", "zstd"]))
    data = file.getvalue()
    return damaged_bytes(rng, data[:-8]) + data[-8:] if rng.random() < 0.4 else data


def _damaged_column(rng, text):
    header, *rows = (line.split(b",") for line in text.splitlines())
    index, words = rng.randrange(len(header)), [word(rng).encode()[:400] for _ in range(rng.randint(1, 3))]
    for row in rows[rng.choice([0, 0, len(rows) // 2]) :]:
        row[index] = rng.choice(words)
    return b"\n".join(b",".join(row) for row in [header, *rows])


def damaged_table(rng, text):
    return rng.choice([damaged_text, damaged_text, _damaged_column, _damaged_parquet])(rng, text)


def _labelled(rng, folder):
    path = written(folder / "table", packed(rng, damaged_table(rng, kdd_table(rng.random() < 0.7))))
    model = written(folder / "model", kdd_model())
    if rng.random() < 0.05:
        netwatch("train", path, "-o", model, "--method", "elm-ga")
    netwatch("classify", path, "--model", model, "-o", folder / "out.csv")
    netwatch("evaluate", model, path, *["--json"] * rng.randrange(2))


def _measurements(rng, folder):
    path = written(folder / "table", packed(rng, damaged_table(rng, sample_head("measurements.csv"))))
    netwatch("health", path, "-o", folder / "out.csv", "--horizon", rng.choice([1, 5]))


def _ratings(rng, folder):
    text = b"rtt_seconds,loss_ratio,score\n" + b"0.02,0,95\n0.3,0.01,60\n1.5,0.2,10\n" * 4
    path = written(folder / "table", damaged_table(rng, text))
    ratings = read_ratings(path)
    if rng.random() < 0.03:  # once, where the command would also train for each part that it holds out
        training.train(load_expert_rules(), ratings)


def _access(rng, folder):
    text = sample_head("access.csv")
    if rng.random() < 0.3:
        rows = some(rng, list(csv.DictReader(io.StringIO(text.decode()))), damaged_document, 0.03)
        text = "".join(json.dumps(row) + "\n" for row in rows).encode()
        text = damaged_text(rng, text) if rng.random() < 0.5 else text
    else:
        text = damaged_table(rng, text)
    path = written(folder / "log", packed(rng, text))
    netwatch("access", path, "--label", "action", "-o", folder / "out.csv", *["--json"] * rng.randrange(2))


def tables(rng, folder):
    rng.choice([_labelled, _measurements, _access, _ratings])(rng, folder)
    return True
