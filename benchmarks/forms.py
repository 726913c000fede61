"""What a packet costs `netwatch.analyze` in each form of capture, without the start-up."""

import argparse
import functools
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import netwatch
from benchmarks.captures import SAMPLE
from benchmarks.form_captures import DIALOGUES, FORMS, packets_of, sessions, write_pcap

ROUNDS = 5


def _nanoseconds(path: Path) -> tuple[float, float]:
    began, cpu_began = time.perf_counter_ns(), time.process_time_ns()
    packets = netwatch.analyze(path).totals.packets
    return (time.perf_counter_ns() - began) / packets, (time.process_time_ns() - cpu_began) / packets


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.forms", description=__doc__)
    parser.add_argument("capture", type=Path, help="of IPv4 on Ethernet")
    parser.add_argument("--packets", type=int, default=2_000_000)
    arguments = parser.parse_args()
    netwatch.analyze(SAMPLE)
    packets = list(packets_of(arguments.capture, arguments.packets))
    writers: dict[str, Callable[[Path], None]] = {
        **{name: functools.partial(write, packets=packets) for name, write in FORMS.items()},
        **{name: functools.partial(write_pcap, packets=sessions(name, len(packets))) for name in DIALOGUES},
    }
    print(f"Nanoseconds a packet, the middle of {ROUNDS} runs in turn with plain pcap")
    print(f"{'':28}{'wall':>6}{'CPU':>6}{'pcap':>6}{'wall / pcap':>13}")
    with tempfile.TemporaryDirectory() as kept:
        write_pcap(plain := Path(kept, "plain"), packets)
        for name, write in writers.items():
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, "form"))
                os.sync()  # or writing it back would take one of the cores
                runs = [(*_nanoseconds(path), _nanoseconds(plain)[0]) for _ in range(ROUNDS)]
            wall, cpu, plain_wall = map(statistics.median, zip(*runs, strict=True))
            print(f"{name:28}{wall:6.0f}{cpu:6.0f}{plain_wall:6.0f}{wall / plain_wall:13.2f}", flush=True)


if __name__ == "__main__":
    main()
