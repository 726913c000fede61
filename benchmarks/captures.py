"""`netwatch analyze` on captures, beside the C flow meters."""

import struct
import sys
from pathlib import Path

from benchmarks.timing import NETWATCH, compare, run_once

SAMPLE = Path(__file__).parent.parent / "samples" / "office.pcap"
SAMPLE_COPIES, SECONDS_APART = 500, 600
DISCARD_PORT = "127.0.0.1:9"


def repeat_sample(path: Path) -> Path:
    """A capture of seven million packets, for when none is given."""
    data, stamps, at = bytearray(SAMPLE.read_bytes()), [], 24
    while at < len(data):
        seconds, captured = struct.unpack_from("<I4xI", data, at)
        stamps.append((at, seconds))
        at += 16 + captured
    with path.open("wb") as file:
        file.write(data[:24])
        for copy in range(SAMPLE_COPIES):
            for at, seconds in stamps:
                struct.pack_into("<I", data, at, seconds + copy * SECONDS_APART)
            file.write(data[24:])
    return path


def start_up(scratch: Path, rounds: int) -> None:
    analyze = [NETWATCH, "analyze", str(SAMPLE)]
    print(f"First run, compiling: {run_once(analyze, NUMBA_CACHE_DIR=str(scratch / 'kernels')).seconds:.1f} s")
    compare("The sample", {"netwatch analyze": analyze, "import numba": [sys.executable, "-c", "import numba"]}, rounds)


def analysis_with_everything(capture: Path, scratch: Path) -> list[str | Path]:
    outputs = [f"--{name}={scratch / name}" for name in ("report", "metrics", "eve")]
    return [NETWATCH, "analyze", capture, "--json", "--capacity", "10G", *outputs]


def flow_meters(capture: Path, scratch: Path, rounds: int) -> None:
    commands: dict[str, list[str | Path]] = {
        "netwatch analyze": analysis_with_everything(capture, scratch),
        "nfpcapd": ["nfpcapd", "-r", capture, "-w", scratch],
        "softflowd": ["softflowd", "-d", "-r", capture, "-n", DISCARD_PORT, "-v", "9", "-m", "1000000", "-c", "none"],
        "argus": ["argus", "-X", "-r", capture, "-w", "/dev/null"],
    }
    compare(f"{capture.name}, {capture.stat().st_size / 1e6:,.0f} MB", commands, rounds)
