"""The real daemon, fed flow datagrams on loopback."""

import contextlib
import fcntl
import json
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from netwatch.columns import Categorical
from netwatch.learning.ensemble import Ensemble
from tests.support import ROOT, netwatch


def free_port(kind):
    with socket.socket(type=kind) as trial:
        trial.bind(("127.0.0.1", 0))
        return trial.getsockname()[1]


def eventually(test):
    deadline = time.monotonic() + 180
    while not (result := test()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


class Daemon:
    def __init__(self, folder):
        self.folder, self.web, self.flows = folder, free_port(socket.SOCK_STREAM), free_port(socket.SOCK_DGRAM)
        self.target = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.target_name = f"127.0.0.1:{self.target.getsockname()[1]}"
        self.systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.systemd.bind(f"\0netwatch-test-{self.web}")
        self.systemd.settimeout(180)
        self.configure()

    def configure(self, more="", rules="", targets=True):
        (self.folder / "rules.yaml").write_text(rules)
        (self.folder / "netwatch.yaml").write_text(
            f"listen: {self.web}\nstate_dir: state\nflows: {{listen: [{self.flows}]}}\n"
            f"probes: {{targets: [{self.target_name * targets}], interval_seconds: 0.1}}\n"
            f"detection: {{rules: rules.yaml, {more}}}\n"
        )

    def command(self, name):
        return [sys.executable, "-m", "netwatch", name, "-c", self.folder / "netwatch.yaml"]

    @contextlib.contextmanager
    def running(self, stderr=None):
        with (self.folder / "log").open("w") as log:
            environment = os.environ | {"NOTIFY_SOCKET": f"@netwatch-test-{self.web}"}
            self.process = subprocess.Popen(self.command("run"), stderr=stderr or log, env=environment)
        try:
            self.hear("READY=1")
            yield self
            self.process.terminate()
            self.hear("STOPPING=1")
            assert self.process.wait() == 0
            assert "Traceback" not in self.log()
        finally:
            self.process.kill()

    def hear(self, message):
        while self.systemd.recv(100).decode() != message:
            pass

    def reload(self, **settings):
        self.configure(**settings)
        self.process.send_signal(signal.SIGHUP)
        self.hear("READY=1")

    def log(self):
        return (self.folder / "log").read_text()

    def ask(self, path, method="GET", **headers):
        with contextlib.closing(HTTPConnection("127.0.0.1", self.web)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def samples(self, name=None):
        families = text_string_to_metric_families(self.ask("/metrics")[1])
        return [each for family in families for each in family.samples if name in (None, each.name[len("netwatch_") :])]

    def total(self, name):
        return sum(each.value for each in self.samples(name))

    def export_scan(self, source, target="192.0.2.1", ports=90):
        """NetFlow v5, each datagram from a new port."""
        ends = socket.inet_aton(source) + socket.inet_aton(target)
        for first in range(1, ports, 30):
            rows = (struct.pack("!8x4I2HxBB9x", 1, 44, 900 + n, 900 + n, 50000, first + n, 2, 6) for n in range(30))
            datagram = struct.pack("!HHII12x", 5, 30, 1000, int(time.time())) + b"".join(ends + row for row in rows)
            with socket.socket(type=socket.SOCK_DGRAM) as exporter:
                exporter.sendto(datagram, ("127.0.0.1", self.flows))

    def named(self):
        return {each.labels["source"] for each in self.samples("open_incident_connections")}


@pytest.fixture
def daemon(tmp_path):
    return Daemon(tmp_path)


def test_what_it_serves(daemon):
    with daemon.running():
        daemon.hear("WATCHDOG=1")
        assert [daemon.ask(path)[0] for path in ("/-/healthy", "/-/ready", "/-/reload")] == [200, 200, 404]
        with contextlib.ExitStack() as slow_clients:
            for _ in range(100):
                slow_clients.enter_context(socket.create_connection(("127.0.0.1", daemon.web))).sendall(b"GET /")
            assert daemon.ask("/-/healthy")[0] == 200
        assert daemon.ask("/metrics", "POST")[0] == 501
        assert daemon.ask("/metrics", Host="rebound.example")[0] == 403
        assert eventually(lambda: daemon.total("situation_score")) > 95
        assert daemon.samples("loss_ratio") == daemon.samples("retransmissions_total") == []

        for number in range(30):
            daemon.export_scan(f"10.0.0.{number}", f"192.0.2.{number}")
        eventually(lambda: daemon.total("incidents_total") == daemon.total("open_incidents") == 30)
        assert len(daemon.named()) == 20
        assert {each.labels["origin"] for each in daemon.samples("open_incident_connections")} == {"inside"}

        eventually(lambda: daemon.samples("forecast_score"))
        rate = eventually(lambda: daemon.export_scan("10.0.0.1") or daemon.total("throughput_bytes_per_second"))
        assert rate <= daemon.total("flow_bytes_total")
        manual = (ROOT / "docs/metrics.md").read_text()
        names = {re.sub("_(bucket|count|sum)$", "", each.name) for each in daemon.samples()}
        assert [name for name in names if name.startswith("netwatch_") and f"`{name[9:]}" not in manual] == []

        second = subprocess.run(daemon.command("run"), capture_output=True, text=True)
        assert (second.returncode, "another netwatch is running" in second.stderr) == (1, True)
        assert subprocess.run(daemon.command("check"), capture_output=True).returncode == 0


def test_b30_a_reload_applies_good_settings_and_keeps_the_old_for_bad(daemon):
    with daemon.running():
        daemon.export_scan("203.0.113.5")
        daemon.export_scan("203.0.113.6")
        eventually(lambda: len(daemon.named()) == 2)
        daemon.reload(rules="suppress: [{source: 203.0.113.5}]", targets=False)
        eventually(lambda: daemon.named() == {"203.0.113.6"} and not daemon.samples("target_score"))
        assert (daemon.total("suppressed_incidents_total"), daemon.samples("situation_score")) == (1, [])

        for bad in {"rules": "supress: []"}, {"more": "model: rules.yaml"}:
            daemon.reload(**bad)
            assert daemon.total("config_last_reload_successful") == 0
            assert subprocess.run(daemon.command("check"), capture_output=True).returncode == 1
        assert (daemon.named(), "line 1" in daemon.log()) == ({"203.0.113.6"}, True)

        # It reads a feature that the shipped model does not, and calls every connection to a busy service unusual.
        counts = np.arange(2000.0) % 200
        labels = Categorical((counts > 20).astype(int), ("normal", "busy"))
        Ensemble.train({"dst_host_count": counts}, labels, seed=0, method="ga-mlp").save(daemon.folder / "own.npz", {})
        daemon.reload(more="model: own.npz")
        assert daemon.total("config_last_reload_successful") == 1
        eventually(lambda: daemon.export_scan("203.0.113.7") or "unusual traffic" in daemon.log())


def test_incidents_and_baselines_survive_a_restart(daemon):
    with daemon.running():
        daemon.export_scan("203.0.113.5")
        eventually(lambda: daemon.named() and daemon.samples("target_usual_rtt_seconds"))
    saved = daemon.folder / "state/state.json"
    state = json.loads(saved.read_text())
    state["state"]["targets"][daemon.target_name] = [10**6, np.log(0.003 + 0.01)]
    saved.write_text(json.dumps(state))
    with daemon.running():
        assert eventually(lambda: daemon.total("target_usual_rtt_seconds")) == pytest.approx(0.003, rel=0.01)
        listing = [sys.executable, "-m", "netwatch", "incidents", "--state-dir", saved.parent]
        assert "203.0.113.5" in subprocess.check_output(listing, text=True)
    assert {Path(path).stat().st_mode & 0o007 for path in [saved.parent, *saved.parent.iterdir()]} == {0}


@pytest.mark.parametrize("reader", ["gone", "stalled"])
def test_nobody_needs_to_read_its_log(daemon, reader):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as unread, os.fdopen(writing, "wb") as pipe:
        os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ)))
        if reader == "gone":
            unread.close()
        with daemon.running(pipe):
            daemon.export_scan("203.0.113.5")
            eventually(daemon.named)


def test_feedback_silences_an_open_incident_outlasts_a_damaged_file_and_can_be_undone(daemon):
    state = daemon.folder / "state"
    with daemon.running():
        daemon.export_scan("192.0.2.7")
        eventually(daemon.named)
        (marked,) = (each.labels["id"] for each in daemon.samples("open_incident_connections"))
        eventually(lambda: daemon.total("open_incident_connections") == 90)
        netwatch("feedback", marked, "--false-alarm", "--state-dir", state)
        eventually(lambda: not daemon.named())
        assert daemon.total("silenced_incidents_total") == 1
        assert marked in netwatch("incidents", "--silenced", "--state-dir", state).out
        assert marked not in netwatch("incidents", "--state-dir", state).out
        kept = (state / "feedback.json").read_bytes()
        (state / "feedback.json").write_text("{")
        eventually(lambda: [each for each in daemon.samples("output_up") if not each.value])
        daemon.reload()
        daemon.export_scan("192.0.2.8")
        assert eventually(daemon.named) == {"192.0.2.8"}
        (state / "feedback.json").write_bytes(kept)
        netwatch("feedback", marked, "--undo", "--state-dir", state)
        eventually(lambda: "192.0.2.7" in daemon.named())
    assert [f"{marked} {event}" in daemon.log() for event in ("silenced", "reopened")] == [True, True]


def test_check_refuses_the_alertmanager_that_run_refuses(daemon):
    with (daemon.folder / "netwatch.yaml").open("a") as config:
        config.write("incidents: {alertmanagers: ['http://user:pass/word@127.0.0.1:9093']}")
    for name in ("check", "run"):
        done = subprocess.run(daemon.command(name), capture_output=True, text=True)
        assert (done.returncode, "URL must be" in done.stderr, "word" in done.stderr) == (1, True, False)
