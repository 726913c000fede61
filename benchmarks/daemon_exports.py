"""Drops and CPU of `netwatch run --flows` beside nfcapd's, on loopback in a network namespace of its own."""

import argparse
import ctypes
import math
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np

from benchmarks.netflow_load import CONNECTIONS_PER_SECOND, RECORDS_PER_DATAGRAM, write_netflow9
from benchmarks.timing import NETWATCH
from netwatch.sources.exports.datagrams import udp_datagrams
from netwatch.sources.exports.receiving import MESSAGE, RECEIVE_BUFFER
from netwatch.sources.files import InputFiles
from netwatch.sources.system import LIBC
from netwatch.traffic.decoding.decoder import Decoder
from netwatch.traffic.frames import FrameBatch
from training.lab.topology import leave_the_network

HOST, PORT, WEB_PORT = "127.0.0.1", 2055, 19742
RECORDS, DATAGRAMS_PER_CALL = 1_000_000, 32
EXPORT_SECONDS_AT = 8  # in a header


class Exporter:
    """Sends the same datagrams over and over, each time with a later clock."""

    def __init__(self, folder: Path) -> None:
        write_netflow9(folder / "load.pcap", RECORDS)
        payloads, decoder = [], Decoder()
        for frames in InputFiles([folder / "load.pcap"]).batches():
            assert isinstance(frames, FrameBatch)
            for data, rows in map(udp_datagrams, decoder.decode(frames)):
                payloads += [data[at : at + size].tobytes() for at, size in rows[["offset", "length"]].tolist()]
        self._data = np.array(payloads).view(np.uint8).reshape(len(payloads), -1)
        self._vectors = np.array([(row.ctypes.data, len(each)) for row, each in zip(self._data, payloads, strict=True)])
        self._messages = np.zeros(len(payloads), MESSAGE)
        self._messages["header"]["vector"] = [each.ctypes.data for each in self._vectors]
        self._messages["header"]["vectors"] = 1

    def send(self, rate: float, seconds: float) -> int:
        """Returns the number of datagrams."""
        clocks = self._data[:, EXPORT_SECONDS_AT : EXPORT_SECONDS_AT + 4].view(">u4")
        sent, began = 0, time.monotonic()
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.connect((HOST, PORT))
            while (passed := time.monotonic() - began) < seconds:
                if sent / rate > passed:
                    time.sleep(sent / rate - passed)
                messages = self._messages[sent % len(clocks) :][:DATAGRAMS_PER_CALL]
                count = LIBC.sendmmsg(sender.fileno(), ctypes.c_void_p(messages.ctypes.data), len(messages), 0)
                if count < 0:
                    sys.exit("the collector has gone")
                sent += count
                if sent % len(clocks) == 0:
                    clocks += RECORDS // 2 // CONNECTIONS_PER_SECOND
        return sent


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def kernel_drops() -> int | None:
    """Of the collector's socket, once there is one."""
    rows = map(str.split, Path("/proc/net/udp").read_text().splitlines())
    return next((int(row[-1]) for row in rows if row[1].endswith(f":{PORT:04X}")), None)


def is_ready(command: list[str]) -> bool:
    if command[0] != NETWATCH:
        return kernel_drops() is not None
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{HOST}:{WEB_PORT}/-/ready"):
            return True
    except OSError:
        return False


def wait_until_idle(pid: int) -> float:
    """Returns the CPU time so far."""
    before = -math.inf
    while (now := cpu_seconds(pid)) - before > 0.1:
        before = now
        time.sleep(1.5)
    return now


def measure(command: list[str], exporter: Exporter, rate: float, seconds: float) -> str:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not is_ready(command):
                if process.poll() is not None:
                    sys.exit(f"exit status {process.returncode} from: {' '.join(command)}")
                time.sleep(0.2)
            before = cpu_seconds(process.pid)
            sent = exporter.send(rate, seconds)
            cpu, dropped = wait_until_idle(process.pid) - before, kernel_drops() or 0
        finally:
            process.terminate()
    return f"{sent / seconds:,.0f} | {dropped / sent:.1%} | {(sent - dropped) / seconds:,.0f} | {cpu:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=float, nargs="+", default=[5_000, 50_000, math.inf], help="datagrams a second")
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    leave_the_network()
    with tempfile.TemporaryDirectory() as folder:
        exporter = Exporter(Path(folder))
        print(f"NetFlow v9, {RECORDS_PER_DATAGRAM} records a datagram, for {options.seconds:g} s.\n")
        print("| Collector | Datagrams sent a second | Dropped | Read a second | CPU seconds |\n|---|--:|--:|--:|--:|")
        for rate in options.rates:
            with tempfile.TemporaryDirectory(dir=folder) as output:
                commands = {
                    "netwatch": [NETWATCH, "run", "--flows", f"{HOST}:{PORT}", "--state-dir", f"{output}/state"],
                    "nfcapd": ["nfcapd", "-b", HOST, "-p", str(PORT), "-w", output],
                }
                commands["nfcapd, same buffer"] = [*commands["nfcapd"], "-B", str(RECEIVE_BUFFER)]
                for name, command in commands.items():
                    print(f"| {name} | {measure(command, exporter, rate, options.seconds)} |", flush=True)


if __name__ == "__main__":
    main()
