"""Prints the figures of the pages on health. NETWATCH_DATA names the public data; `link` and `probes` need root."""

import argparse
import subprocess
import sys

PARTS = ("fuzzy", "forecast", "retransmissions", "link", "probes")

parser = argparse.ArgumentParser(prog="python -m benchmarks.health", description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
# Each in a process of its own, since the lab's parts leave theirs in another network namespace.
statuses = [subprocess.call([sys.executable, "-m", f"benchmarks.health_{part}"]) for part in parser.parse_args().only]
sys.exit(any(statuses))
