"""A site's own inventory scan is marked as a false alarm while the real daemon watches, and then attacks follow.

`run` starts this module as the first process of fresh namespaces.
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from training.lab.__main__ import ENVIRONMENT, ISOLATED
from training.lab.system import SCRATCH, make_private, write
from training.lab.topology import Host, wait_until

NETWATCH, STATE, DAEMON = f"{sys.executable} -m netwatch", SCRATCH / "state", "127.0.0.1:19742"
# So that each run is an incident of its own without ten minutes' wait.
RULES = "findings: {probe: {quiet_seconds: 1, window_seconds: 1}, dos: {quiet_seconds: 1}}"
QUIET_SECONDS = 4.5  # for the first records, the quiet time, and the daemon's next look
NMAP = "nmap -n -Pn -sS --send-ip --max-retries 0 --min-rate 1000 --randomize-hosts"
INVENTORY = f"{NMAP} --min-hostgroup 64 -p 22,80,443,445,3389 10.1.1.1-60"


class Site:
    def __init__(self) -> None:
        self.router = Host(["10.1.0.1"])
        self.servers = Host([f"10.1.1.{number}" for number in range(1, 61)], self.router)
        self.servers.assign([f"10.1.2.{number}" for number in range(1, 61)])
        self.scanner, self.other = Host(["10.1.0.5"], self.router), Host(["10.1.0.6"], self.router)
        self._seen: set[str] = set()

    def start_daemon(self) -> None:
        settings = {"state_dir": str(STATE), "detection": {"rules": str(write("rules.yaml", RULES))}}
        config = write("netwatch.yaml", json.dumps(settings))
        self._daemon = self.router.start(f"{NETWATCH} run -c {config} -i {self.servers.name}")
        self.router.run(f"curl -fs --retry 300 --retry-delay 1 --retry-all-errors {DAEMON}/-/ready")

    def stop_daemon(self) -> None:
        self._daemon.terminate()
        self._daemon.wait()

    def incidents_of(self, host: Host, command: str) -> list[dict[str, Any]]:
        host.run(command, ok=(0, 1))
        time.sleep(QUIET_SECONDS)
        wait_until(self._unseen, f"an incident of {command}")
        found = self._unseen()
        self._seen |= {each["id"] for each in found}
        return found

    def tell(self, arguments: str, marks: int) -> float:
        """The seconds from the command's end until the daemon goes by it."""
        self.router.run(f"{NETWATCH} feedback {arguments} --state-dir {STATE}")
        told = time.monotonic()
        wait_until(lambda: self.metric('feedback_marks{verdict="false_alarm"}') == marks, "the feedback")
        return time.monotonic() - told

    def metric(self, name: str) -> float:
        lines = self.router.run(f"curl -fs {DAEMON}/metrics").splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"netwatch_{name}"))

    def _unseen(self) -> list[dict[str, Any]]:
        stored = json.loads(self.router.run(f"{NETWATCH} incidents --all --json --state-dir {STATE}"))["incidents"]
        return [each for each in stored if each["id"] not in self._seen]


def _play(folder: Path) -> None:
    make_private("router")
    site, steps = Site(), {}

    def step(name: str, host: Host, command: str = INVENTORY) -> str:
        alerts_before = site.metric("incidents_total")
        found = site.incidents_of(host, command)
        steps[name] = {
            "kinds": [each["kind"] for each in found],
            "silenced": sum(each["status"] == "silenced" for each in found),
            "alerts": int(site.metric("incidents_total") - alerts_before),
        }
        return found[0]["id"]

    site.start_daemon()
    marked = step("The inventory scan", site.scanner)
    seconds = site.tell(f"{marked} --false-alarm", marks=1)
    shutil.copy(STATE / "feedback.json", folder)
    step("Its next run, after --false-alarm", site.scanner)
    step("The same scan from another host", site.other)
    step("A flood from the scanner", site.scanner, "hping3 -nq -I eth0 -S -p 80 -i u500 -c 2000 10.1.1.1")
    step("The scanner tries other ports", site.scanner, f"{NMAP} -p 1-200 10.1.1.1")
    step("The scanner tries another network", site.scanner, INVENTORY.replace("10.1.1.", "10.1.2."))
    site.stop_daemon()
    site.start_daemon()
    step("The inventory scan after a restart", site.scanner)
    site.tell(f"{marked} --undo", marks=0)
    step("The inventory scan after --undo", site.scanner)
    (folder / "seen.json").write_text(json.dumps({"steps": steps, "seconds_to_learn": seconds}))


def run(folder: Path) -> dict[str, Any]:
    """What came of each step. The folder is left as a state directory with the mark in it."""
    command = [*ISOLATED.split(), sys.executable, "-m", "training.lab.feedback_trial", str(folder)]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads((folder / "seen.json").read_text())


if __name__ == "__main__":
    _play(Path(sys.argv[1]))
