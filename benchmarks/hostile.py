"""Time and memory of `netwatch analyze` under each hostile flood, and whether the scan hidden in it is reported."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks import hostile_captures
from benchmarks.captures import SAMPLE, analysis_with_everything
from benchmarks.timing import apart, run_once

PACKETS = 2_000_000


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks.hostile", description=__doc__).parse_args()
    floods = [(noise, PACKETS) for noise in hostile_captures.NOISES]
    print(f"{'':30}{'packets':>11}{'seconds':>9}{'peak MB':>9}{'incidents':>11}{'scan: ports':>13}")
    with tempfile.TemporaryDirectory() as folder:
        capture, result = Path(folder, "hostile.pcap"), Path(folder, "result.json")
        run_once(analysis_with_everything(SAMPLE, Path(folder)))
        for noise, packets in floods[0], (floods[0][0], 10 * PACKETS), *floods[1:]:
            apart(hostile_captures.write, capture, noise, packets)
            with result.open("wb") as output:
                run = run_once(analysis_with_everything(capture, Path(folder)), output)
            incidents = json.loads(result.read_text())["incidents"]
            scan = sum(each["connections"] for each in incidents if each["source"] == "10.0.0.66")
            print(f"{noise:30}{packets:11,}{run.seconds:9.1f}{run.peak_megabytes:9.0f}{len(incidents):11}{scan:13}")


if __name__ == "__main__":
    main()
