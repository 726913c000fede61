"""The forecast's figures in docs/forecast.md. Every one comes from running `netwatch health` on a table."""

import csv
import lzma
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.timing import NETWATCH, run_once
from netwatch.compiling import Array

TUNING_SERIES = 20
BASELINE_SAMPLES = 5
HORIZON = 30
CLIMB_ROWS, CLIMB_NOISE = 200, 0.03


class Result(NamedTuple):
    of_median: float  # the mean absolute error, as a share of the rolling median's
    of_no_change: float
    coverage: float


def atlas_files(data: Path) -> list[Path]:
    return sorted((data / "labelled" / "rtt-ripe-atlas").glob("*.csv.xz"))


def measure(path: Path, horizon: int) -> Result:
    with lzma.open(path, "rt") as file:
        rows = [row for row in csv.DictReader(file, delimiter=";") if float(row["rtt"] or 0) > 0]
    seconds = np.array([float(row["rtt"]) for row in rows]) / 1000
    written = _health({"time": np.array([row["epoch"] for row in rows]), "rtt_seconds": seconds}, horizon)
    medians = np.array([np.median(seconds[max(row + 1 - BASELINE_SAMPLES, 0) : row + 1]) for row in range(len(rows))])
    guesses = written["rtt_forecast_seconds"], medians, seconds
    outcomes = seconds[horizon:]
    ours, median, no_change = (np.abs(guess[:-horizon] - outcomes).mean() for guess in guesses)
    held = (written["rtt_low_seconds"][:-horizon] <= outcomes) & (outcomes <= written["rtt_high_seconds"][:-horizon])
    return Result(ours / median, ours / no_change, held.mean())


def _health(columns: Mapping[str, Array], horizon: int) -> dict[str, Array]:
    table = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns), table)
    command = NETWATCH, "health", "-", "-o", "-", "--horizon", str(horizon)
    run = subprocess.run(command, input=table.getvalue().to_pybytes(), capture_output=True, check=True)
    written = pyarrow.csv.read_csv(pa.BufferReader(run.stdout))
    return {name: written[name].to_numpy() for name in written.column_names}


def _print_atlas(data: Path) -> None:
    files = atlas_files(data)
    print('| Series | Rows ahead | Error / rolling median\'s | Range | Error / "no change" | Coverage | Range |')
    print("|---|---|---|---|---|---|---|")
    for name, paths in ("tuning", files[:TUNING_SERIES]), ("test", files[TUNING_SERIES:]):
        for horizon in 1, HORIZON:
            of_median, of_no_change, coverage = np.array([measure(path, horizon) for path in paths]).T
            print(
                f"| {len(paths)} {name} | {horizon} | {np.median(of_median):.3f} "
                f"| {of_median.min():.2f}-{of_median.max():.2f} | {np.median(of_no_change):.3f} "
                f"| {np.median(coverage):.1%} | {coverage.min():.1%}-{coverage.max():.1%} |"
            )


def _print_climb() -> None:
    loads = np.r_[np.full(100, 0.3), np.linspace(0.3, 1, CLIMB_ROWS)]
    noisy = np.minimum(loads + np.random.default_rng(1).normal(0, CLIMB_NOISE, len(loads)), 1)
    columns = {"time": np.arange(len(loads)), "rtt_seconds": np.full(len(loads), 0.02), "utilization_ratio": noisy}
    written = _health(columns, HORIZON)
    print(f"\n| Rows until full | Utilisation | Forecast for {HORIZON} rows later | Trend | Score | Score forecast |")
    print("|---|---|---|---|---|---|")
    for left in 150, 90, 60, 30:
        row = {name: column[-1 - left] for name, column in written.items()}
        print(
            f"| {left} | {noisy[-1 - left]:.0%} | {row['utilization_forecast_ratio']:.0%} "
            f"| {row['utilization_trend']} | {row['score']:.0f} | {row['score_forecast']:.0f} |"
        )


def _print_speed() -> None:
    print("\n| Rows | CPU seconds | Peak MB |\n|---|---|---|")
    random = np.random.default_rng(1)
    for rows in 100, 1_000_000:
        columns = {
            "time": np.datetime64("2025-01-01T00:00:00") + 10 * np.arange(rows),
            "rtt_seconds": (0.02 + random.exponential(0.002, rows)).round(6),
            "loss_ratio": random.binomial(100, 0.002, rows) / 100,
            "utilization_ratio": (0.5 + 0.3 * np.sin(np.arange(rows) / 1375) + random.normal(0, 0.03, rows)).round(4),
        }
        with tempfile.NamedTemporaryFile(suffix=".csv") as table:
            pyarrow.csv.write_csv(pa.table(columns), table.name)
            run = run_once([NETWATCH, "health", table.name, "-o", os.devnull])
        print(f"| {rows:,} | {run.cpu_seconds:.1f} | {run.peak_megabytes:.0f} |")


def main() -> None:
    if data := os.environ.get("NETWATCH_DATA"):
        _print_atlas(Path(data))
    else:
        print("RIPE Atlas series left out: NETWATCH_DATA is not set.")
    _print_climb()
    _print_speed()


if __name__ == "__main__":
    main()
