"""Times netwatch beside its peers. With captures named, only on those; without, on generated input of every kind."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import captures, commands

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("captures", type=Path, nargs="*", metavar="CAPTURE")
parser.add_argument("--rounds", type=int, default=3)
arguments = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    scratch = Path(folder)
    captures.start_up(scratch, arguments.rounds)
    for capture in arguments.captures or [captures.repeat_sample(scratch / "repeated-sample.pcap")]:
        captures.flow_meters(capture, scratch, arguments.rounds)
    if not arguments.captures:
        commands.print_table(scratch, arguments.rounds)
