"""Times every command but `analyze` on packets, on generated input, beside a library that only loads that input."""

import argparse
import importlib
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import NETWATCH, Run, apart, run_once

ZEEK_ROWS, EXPORTED, MEASUREMENTS = 5_000_000, 1_000_000, 1_000_000
ROWS, REQUESTS, FILES = 300_000, 200_000, 1000
SHRINK = 500  # a small input has one row for so many
MODEL = Path(__file__).parent.parent / "netwatch" / "models" / "detector.npz"

PEERS = {
    "pandas.read_csv": "import pandas; pandas.read_csv(path)",
    "pandas.read_table": """
import pandas
for file in sorted(path.iterdir()) if path.is_dir() else [path]:
    pandas.read_table(file, comment="#", header=None, na_values="-")
""",
    "pyarrow.json": "import pyarrow.json; pyarrow.json.read_json(path)",
    "netflow.parse_packet": """
import dpkt, netflow
templates = {"netflow": {}, "ipfix": {}}
for _, frame in dpkt.pcap.Reader(path.open("rb")):
    netflow.parse_packet(frame[42:], templates)
""",
}


class Case(NamedTuple):
    title: str
    command: list[str | Path]
    peer: str = ""
    peer_input: Path | None = None


def _write(writer: str, *arguments: object) -> None:
    """By name: were pandas imported here, each timed process would start with its memory."""
    module, function = writer.split(".")
    getattr(importlib.import_module(f"benchmarks.{module}"), function)(*arguments)


def _made(writer: str, path: Path, *arguments: object) -> Path:
    apart(_write, writer, path, *arguments)
    return path


def _analysis(title: str, path: Path, peer: str = "", *options: str) -> Case:
    return Case(f"analyze, {title}", [NETWATCH, "analyze", *options, path], peer, path)


def _flow_cases(scratch: Path, log: Path, table: Path, shrink: int) -> Iterator[Case]:
    long_log = _made("zeek_load.write_zeek_log", scratch / "long.log", ZEEK_ROWS // shrink)
    folder = _made("log_loads.write_rotated", scratch / "rotated", log, FILES // shrink)
    yield _analysis(f"Zeek, {ZEEK_ROWS:,} rows", long_log, "pandas.read_table")
    yield _analysis(f"Zeek, {ROWS:,} rows", log, "pandas.read_table")
    yield _analysis(f"Zeek, {ROWS:,} rows in {FILES:,} files", folder, "pandas.read_table")
    for title, writer, peer in (
        ("Zeek JSON", "zeek_json", "pyarrow.json"),
        ("EVE", "eve", "pyarrow.json"),
        ("nfdump", "nfdump", "pandas.read_csv"),
        ("Argus", "argus", "pandas.read_csv"),
    ):
        yield _analysis(f"{title}, {ROWS:,} rows", _made(f"log_loads.write_{writer}", scratch / writer, log), peer)
    yield _analysis(f"feature table, {ROWS:,} rows", table, "pandas.read_csv")
    for title, writer, peer in (
        ("NetFlow v5", "netflow5", ""),
        ("NetFlow v9", "netflow9", "netflow.parse_packet"),
        ("IPFIX", "ipfix", ""),
        ("sFlow", "sflow", ""),
    ):
        capture = _made(f"netflow_load.write_{writer}", scratch / writer, EXPORTED // shrink)
        yield _analysis(f"{title}, {EXPORTED:,} records", capture, peer, "--flow-exports")


def _feature_cases(scratch: Path, log: Path) -> Iterator[Case]:
    for options in [], ["--kdd"]:
        for name, suffix in ("CSV", "csv"), ("Parquet", "parquet"):
            command: list[str | Path] = [NETWATCH, "features", log, *options, "-o", scratch / f"out.{suffix}"]
            yield Case(f"{' '.join(['features', *options])} to {name}, {ROWS:,} rows", command)
    for title, call in ("whole", "features(path)"), ("in chunks", "sum(map(len, features(path, chunksize=50_000)))"):
        yield Case(f"netwatch.features {title}, {ROWS:,} rows", _python(f"from netwatch import features; {call}", log))


def _table_cases(scratch: Path, table: Path, shrink: int) -> Iterator[Case]:
    output: list[str | Path] = ["-o", scratch / "out.csv"]
    measurements = _made("table_loads.write_measurements", scratch / "measurements.csv", MEASUREMENTS // shrink)
    requests = _made("table_loads.write_access_log", scratch / "access.csv", REQUESTS // shrink)
    commands: list[tuple[str, int, Path, list[str | Path]]] = [
        ("classify", ROWS, table, ["--model", MODEL, *output]),
        ("evaluate", ROWS, table, [MODEL, "--label", "label"]),
        ("health", MEASUREMENTS, measurements, output),
        ("access", REQUESTS, requests, ["--label", "action", *output]),
    ]
    for name, rows, path, options in commands:
        yield Case(f"{name}, {rows:,} rows", [NETWATCH, name, *options, path], "pandas.read_csv", path)


def _store_cases(scratch: Path) -> Iterator[Case]:
    state = _made("table_loads.write_full_store", scratch / "state")
    for words in "incidents", "incidents --limit 0", "incidents --limit 0 --json", f"feedback {0:016} --confirm":
        yield Case(f"{words.replace(f'{0:016}', 'ID')}, a full store", [NETWATCH, *words.split(), "--state-dir", state])


def _sized_cases(scratch: Path, shrink: int) -> Iterator[Case]:
    scratch.mkdir()
    log = _made("zeek_load.write_zeek_log", scratch / "conn.log", ROWS // shrink)
    table = _made("table_loads.write_labelled", scratch / "labelled.csv", log)
    yield from _flow_cases(scratch, log, table, shrink)
    yield from _feature_cases(scratch, log)
    yield from _table_cases(scratch, table, shrink)


def _python(code: str, path: Path) -> list[str | Path]:
    return [sys.executable, "-c", f"import pathlib, sys; path = pathlib.Path(sys.argv[1])\n{code}", path]


def _median(case: Case, rounds: int) -> Run:
    return Run(*map(statistics.median, zip(*(run_once(case.command) for _ in range(rounds)), strict=True)))


def _print_row(case: Case, rounds: int, small: str = "") -> None:
    run = _median(case, rounds)
    line = f"{case.title:<48}{small:>8}{run.seconds:>8.2f}{run.cpu_seconds:>8.2f}{run.peak_megabytes:>9.0f}"
    if case.peer and case.peer_input:
        peer = run_once(_python(PEERS[case.peer], case.peer_input))
        line += f"  {case.peer}: {peer.seconds:.2f} ({peer.peak_megabytes:,.0f})"
    print(line, flush=True)


def print_table(scratch: Path, rounds: int) -> None:
    print(f"\nMedian of {rounds}; peers run once. Small: the seconds for an input {SHRINK} times smaller.")
    print(f"{'':<48}{'small':>8}{'seconds':>8}{'CPU s':>8}{'peak MB':>9}  peer: seconds (peak MB)")
    for small, large in zip(_sized_cases(scratch / "small", SHRINK), _sized_cases(scratch / "large", 1), strict=True):
        run_once(small.command)  # compiles
        _print_row(large, rounds, f"{_median(small, rounds).seconds:.2f}")
    for case in *_store_cases(scratch), Case("--help", [NETWATCH, "--help"]):
        _print_row(case, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    with tempfile.TemporaryDirectory() as folder:
        print_table(Path(folder), parser.parse_args().rounds)
