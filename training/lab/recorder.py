"""Records one run. It is the first process of its namespaces, so all that it starts and makes ends with it."""

import resource
import subprocess
import sys
import time
from pathlib import Path

from training.lab.recordings import Recording, capture_path, save
from training.lab.run import Run
from training.lab.scenarios import SCENARIOS
from training.lab.system import SCRATCH, make_private
from training.lab.topology import wait_until

MOST_PACKETS = 150_000
CAPTURE_FLUSH_SECONDS = 1.5


def record(folder: Path, name: str, seed: int) -> None:
    scenario_name, _, fold = name.rpartition("-")
    scenario = SCENARIOS[scenario_name]
    make_private(("files", "gate", "web1")[int(fold)])
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    run = Run(scenario_name, int(fold), seed, scenario.delayed)

    # The end of the link decides on which side of the capture its delay falls.
    host, device = run.choice(((run.server, "eth0"), (run.router, run.server.name)))
    packets = SCRATCH / "packets.pcap"
    limits = f"-s {scenario.snap_length} -c {MOST_PACKETS} -B 32768"
    capture = host.start(f"tcpdump -n -Z root -i {device} {limits} -w {packets} not net fe80::/10 and not arp")
    wait_until(packets.exists, "tcpdump")
    tool = scenario.play(run)
    time.sleep(CAPTURE_FLUSH_SECONDS)
    if run.attacks and capture.poll() is not None:
        raise RuntimeError("the capture ended before the attack did")
    capture.terminate()
    capture.wait()

    path = capture_path(folder, name)
    subprocess.run(["zstd", "-qf", packets, "-o", path], check=True)
    save(Recording(name, path, scenario_name, int(fold), tool, run.attacks))


if __name__ == "__main__":
    record(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
