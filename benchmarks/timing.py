"""Runs commands in turn, several times over, and reports the medians."""

import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

NETWATCH = str(Path(sys.executable).with_name("netwatch"))


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def apart(write: Callable[..., object], *arguments: Any) -> None:
    """In another process, since the processes that are timed inherit this one's peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        pool.submit(write, *arguments).result()


def run_once(command: Sequence[str | Path], output: BinaryIO | None = None, **environment: str) -> Run:
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, stdout=output or quiet, stderr=quiet, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"exit status {process.returncode} from: {' '.join(map(str, command))}")
    return Run(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def compare(title: str, commands: Mapping[str, Sequence[str | Path]], rounds: int) -> None:
    """The first command is netwatch's. It also runs once beforehand, to compile and to warm the page cache."""
    print(f"\n{title}: median of {rounds}")
    installed = {name: command for name, command in commands.items() if shutil.which(command[0])}
    run_once(next(iter(installed.values())), PYTHONDONTWRITEBYTECODE="")  # an installation has bytecode
    runs: dict[str, list[Run]] = {name: [] for name in installed}
    for _ in range(rounds):
        for name, command in installed.items():
            runs[name].append(run_once(command))
    medians = {name: Run(*map(statistics.median, zip(*each, strict=True))) for name, each in runs.items()}
    ours = next(iter(medians.values()))
    print(f"  {'':<22}{'seconds':>9}{'CPU s':>9}{'peak MB':>9}{'time / netwatch':>17}")
    for name, run in medians.items():
        peak = max(each.peak_megabytes for each in runs[name])
        print(f"  {name:<22}{run.seconds:>9.2f}{run.cpu_seconds:>9.2f}{peak:>9.0f}{run.seconds / ours.seconds:>17.2f}")
    for name in commands.keys() - installed.keys():
        print(f"  {name:<22}not installed")
