import contextlib
import dataclasses
import json
import os
import shutil
import sqlite3
import subprocess
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from netwatch.detection.incident import Incident, Sample, Source
from netwatch.detection.ledger import Changes
from netwatch.outputs.incidents.announcer import Announcer

START = 1_700_000_000 * 10**9  # 2023-11-14 22:13:20
SCAN = Incident(
    id="", category="probe", kind="port_scan", severity="medium", status="open", source="192.0.2.7",
    target="198.51.100.1", port=None, start=START, end=START + 10**9, connections=100, packets=120, confidence=0.99,
    technique="T1046", reasons=("100 ports tried",), sources=(Source("192.0.2.7", 100),),
    samples=(Sample(START, 6, "192.0.2.7", 40000, "198.51.100.1", 22, "1:abc="),), filter="ip.addr == 192.0.2.7",
)  # fmt: skip


def incident(number=1, **fields):
    return dataclasses.replace(SCAN, **({"id": f"{number:012x}"} | fields))


def new(*incidents):
    return Changes(incidents, (), ())


def updated(*incidents):
    return Changes((), incidents, ())


@contextlib.contextmanager
def announcing(directory, eve=None, alertmanagers=(), retention_days=90):
    announcer = Announcer(directory, retention_days, eve, alertmanagers)
    announcer.open()
    try:
        yield announcer
    finally:
        announcer.close()


def stored(directory):
    """By id, read without netwatch."""
    with contextlib.closing(sqlite3.connect(directory / "incidents.db")) as connection:
        rows = connection.execute("SELECT id, body FROM incidents").fetchall()
    return {key: json.loads(zlib.decompress(body)) for key, body in rows}


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def small_disk(folder):
    if os.geteuid() or not shutil.which("mount"):
        pytest.skip("mounting a tmpfs needs root")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with (folder / "filler").open("wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
        while True:
            file.write(bytes(4096))
    return folder / "filler"


@contextlib.contextmanager
def web_server():
    """Answers with its `status`, and keeps the `requests` and the `alerts` that it accepted."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, status = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), server.status
            server.requests.append(self)
            server.alerts += body if status == 200 else []
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.requests, server.alerts = 200, [], []
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
