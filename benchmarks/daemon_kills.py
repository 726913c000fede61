"""Kills the real daemon while it announces incidents, and looks for each of them in the store. Also times SIGTERM.

Run as `python -m benchmarks.daemon_kills [KILLS]`. The scans are lines in a followed log: no packet is sent.
"""

import contextlib
import ipaddress
import itertools
import json
import random
import re
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.timing import NETWATCH
from netwatch.outputs.incidents import database

KILLS, STOPS = 50, 5
SCANS_PER_SECOND, PORTS_PER_SCAN = 50, 40
MOST_LINES_AWAITED, LONGEST_DELAY_SECONDS = 40, 1.0
PATIENCE_SECONDS = 300  # the first start compiles
SCANNERS, SCANNED = ipaddress.ip_network("198.18.0.0/16"), ipaddress.ip_network("10.1.0.0/16")
_ANNOUNCED = re.compile(r"(?:incident |netwatch:)([0-9a-f]{12})")  # in the log, and in an EVE tag


@dataclass
class Outcome:
    announced: set[str] = field(default_factory=set)
    missing: set[str] = field(default_factory=set)
    unsound_stores: int = 0
    wrongly_open: int = 0  # shown as open with no daemon, or not closed after SIGTERM
    stop_seconds: list[float] = field(default_factory=list)
    stop_statuses: set[int] = field(default_factory=set)


class Trial:
    """Every run continues with the state that the last one left."""

    def __init__(self, folder: Path) -> None:
        self.outcome = Outcome()
        self._random, self._scans = random.Random(), itertools.count(1)
        self._state, self._log, self._eve = folder / "state", folder / "conn.log", folder / "eve.json"
        self._config = folder / "netwatch.yaml"
        settings = {"state_dir": str(self._state), "logs": [str(self._log)], "incidents": {"eve": str(self._eve)}}
        self._config.write_text(json.dumps(settings))

    def interrupt(self, how: signal.Signals) -> None:
        """Half of the signals follow a line at once, to land between one announcement and the next."""
        awaited = self._random.randint(1, MOST_LINES_AWAITED)
        delay = self._random.choice([0, self._random.uniform(0, LONGEST_DELAY_SECONDS)])
        with self._daemon() as daemon:
            assert daemon.stderr
            said = _read_until(daemon.stderr, "watching ", 1)
            with self._scanning():
                said += _read_until(daemon.stderr, " opened: ", awaited)
                time.sleep(delay)
                began = time.perf_counter()
                daemon.send_signal(how)
                said += daemon.stderr.read()
                status = daemon.wait()
                seconds = time.perf_counter() - began
        if how == signal.SIGTERM:
            self.outcome.stop_seconds.append(seconds)
            self.outcome.stop_statuses.add(status)
        self.outcome.announced.update(_ANNOUNCED.findall(said + self._eve.read_text()))
        self._inspect(("open", "unwatched") if how == signal.SIGTERM else ("open",))

    def _inspect(self, wrong_statuses: tuple[str, ...]) -> None:
        """Only reads, so the next daemon has to do the recovery."""
        command = [NETWATCH, "incidents", "--json", "--all", "--limit=0", f"--state-dir={self._state}"]
        stored = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["incidents"]
        self.outcome.missing |= self.outcome.announced - {each["id"] for each in stored}
        self.outcome.wrongly_open += sum(each["status"] in wrong_statuses for each in stored)
        with database.reading(self._state / database.STORE_NAME) as connection:
            self.outcome.unsound_stores += connection.execute("PRAGMA integrity_check").fetchall() != [("ok",)]

    @contextlib.contextmanager
    def _daemon(self) -> Iterator[subprocess.Popen[str]]:
        self._log.write_text("")
        with socket.create_server(("127.0.0.1", 0)) as free:
            command = [NETWATCH, "run", f"--config={self._config}", f"--listen=127.0.0.1:{free.getsockname()[1]}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            impatience = threading.Timer(PATIENCE_SECONDS, daemon.kill)
            impatience.start()
            try:
                yield daemon
            finally:
                impatience.cancel()
                daemon.kill()

    @contextlib.contextmanager
    def _scanning(self) -> Iterator[None]:
        stop = threading.Event()

        def write() -> None:
            with self._log.open("ab", buffering=0) as log:
                while not stop.wait(1 / SCANS_PER_SECOND):
                    log.write(_scan(next(self._scans)))

        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield
        finally:
            stop.set()
            writer.join()


def _read_until(lines: Iterator[str], marker: str, times: int) -> str:
    said = ""
    for line in lines:
        said += line
        if said.count(marker) >= times:
            return said
    sys.exit(f"the daemon ended before saying {marker!r}:\n{said}")


def _scan(number: int) -> bytes:
    """Each has its own source and target, so that none is merged with another."""
    host, now = number % SCANNERS.num_addresses, time.time()
    refused = {"proto": "tcp", "conn_state": "REJ", "history": "Sr", "duration": 0.0001, "orig_bytes": 0}
    refused |= {"resp_bytes": 0, "orig_pkts": 1, "orig_ip_bytes": 44, "resp_pkts": 1, "resp_ip_bytes": 40}
    refused |= {"id.orig_h": str(SCANNERS[host]), "id.orig_p": 40000, "id.resp_h": str(SCANNED[host])}
    rows = ({"ts": now - 0.01 + port / 10**4, "id.resp_p": port} | refused for port in range(1, PORTS_PER_SCAN + 1))
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def measure(folder: Path, kills: int, stops: int) -> Outcome:
    trial = Trial(folder)
    for how in [signal.SIGKILL] * kills + [signal.SIGTERM] * stops:
        trial.interrupt(how)
    return trial.outcome


def main() -> None:
    kills = int(sys.argv[1]) if sys.argv[1:] else KILLS
    with tempfile.TemporaryDirectory() as folder:
        outcome = measure(Path(folder), kills, STOPS)
        size = sum(path.stat().st_size for path in Path(folder, "state").glob(f"{database.STORE_NAME}*"))
    print(
        f"{kills} kills, {STOPS} stops: {len(outcome.announced):,} incidents announced, {len(outcome.missing)} missing"
    )
    print(f"{outcome.unsound_stores} unsound stores, {outcome.wrongly_open} incidents wrongly open, {size:,} bytes")
    median, longest = statistics.median(outcome.stop_seconds), max(outcome.stop_seconds)
    print(f"SIGTERM: median {median:.2f} s, longest {longest:.2f} s, exit status {outcome.stop_statuses}")
    sys.exit(bool(outcome.missing or outcome.unsound_stores or outcome.wrongly_open or any(outcome.stop_statuses)))


if __name__ == "__main__":
    main()
