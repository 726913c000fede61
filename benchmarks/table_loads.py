"""Made-up input for the commands that read no traffic: tables, an access log and an incident store."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import netwatch
from benchmarks.access_logs import firewall
from benchmarks.captures import SAMPLE
from netwatch.outputs.incidents.store import MOST_ROWS, Store
from netwatch.units import MINUTE


def write_labelled(path: Path, log: Path) -> None:
    """The labels are only there to be read: they say whether a connection was answered."""
    table = netwatch.features(log)
    _write(path, table.assign(label=np.where(table["flag"] == "S0", "probe", "normal")))


def write_measurements(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    load = (0.5 + 0.4 * np.sin(np.arange(rows) * 2 * np.pi / 8640) + random.normal(0, 0.03, rows)).clip(0, 1)
    columns = {
        "time": _times(rows, 10),
        "rtt_seconds": (0.02 + 0.05 * load**8 + random.exponential(0.001, rows)).round(5),
        "loss_ratio": random.binomial(100, 0.02 * load**8) / 100,
        "utilization_ratio": load.round(3),
    }
    _write(path, pd.DataFrame(columns))


def write_access_log(path: Path, rows: int) -> None:
    log = firewall(0, rows, attributes=8)
    table = pd.DataFrame(log.identifiers, columns=["service", "zone", "host", "request", "site", "a", "b", "c"])
    _write(path, table.assign(action=np.where(log.granted, "allow", "deny")))


def write_full_store(directory: Path) -> None:
    found = netwatch.analyze(SAMPLE).incidents
    directory.mkdir()
    store = Store(directory, retention_days=1)
    store.put(
        dataclasses.replace(each, id=f"{n:016x}", start=each.start + n * MINUTE, end=each.end + n * MINUTE)
        for n in range(MOST_ROWS)
        for each in [found[n % len(found)]]
    )
    store.close()


def _times(rows: int, seconds_apart: int) -> pd.Series:
    return pd.Series((np.datetime64("2025-01-01T00:00:00") + np.arange(rows) * seconds_apart).astype(str)) + "Z"


def _write(path: Path, table: pd.DataFrame) -> None:
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path, options)
