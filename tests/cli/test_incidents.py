import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from netwatch.cli.incidents import incidents
from netwatch.detection.incident import Source
from netwatch.errors import InputError
from netwatch.state import owning
from tests.outputs.incidents.support import START, announcing, incident, new

DAY = 86400 * 10**9
SERVICE, MEMBER, GROUP = 61000, 61001, 1
app = typer.Typer()
app.command()(incidents)


def run(directory, *arguments):
    return CliRunner().invoke(app, ["--state-dir", str(directory), *arguments], catch_exceptions=False)


def listed(directory, *arguments):
    return json.loads(run(directory, "--json", *arguments).stdout)["incidents"]


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    directory, now = tmp_path_factory.mktemp("state"), time.time_ns()
    crowd = {"source": None, "sources": (Source("2001:db8::5", 9),), "reasons": ("[red]a\x1b[2J",)}
    with owning(directory), announcing(directory) as announcer:
        announcer.publish(
            new(
                incident(id="ab3", start=now, end=now, category="dos", kind="syn_flood", severity="high", **crowd),
                incident(id="aa1", status="closed", severity="low"),
                incident(id="ab2", start=START + DAY, end=START + 2 * DAY, target="203.0.113.9"),
                incident(id="cc4", start=START + 1, status="merged"),
                incident(id="cc5", start=START + 2, status="suppressed"),
            )
        )
        yield directory


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("", "aa1 ab2 ab3"),
        ("--all", "aa1 cc4 cc5 ab2 ab3"),
        ("--open", "ab2 ab3"),
        ("--limit 2", "ab2 ab3"),
        ("--limit 0", "aa1 ab2 ab3"),
        ("--since 2h", "ab3"),
        ("--since 99999w", "aa1 ab2 ab3"),
        ("--since 2023-11-16", "ab2 ab3"),
        ("--since 2023-11-14T23:00+01:00", "aa1 ab2 ab3"),
        ("--since 9999-01-01", ""),
        ("--severity medium", "ab2 ab3"),
        ("--category dos", "ab3"),
        ("--kind port_scan --kind land --open", "ab2"),
        ("--host 203.0.113.0/24 --limit 1", "ab2"),
        ("--host 2001:DB8:0::5", "ab3"),
        ("--host 10.0.0.0/8", ""),
    ],
)
def test_filters(watched, options, ids):
    assert [each["id"] for each in listed(watched, *options.split())] == ids.split()


@pytest.mark.parametrize("options", ["--since soon", "--kind scan", "--category x", "--severity x", "--host x", "%"])
def test_a_wrong_filter_is_wrong_usage(watched, options):
    assert run(watched, *options.split()).exit_code == 2


def test_one_line_each(watched):
    lines = run(watched).stdout.splitlines()
    assert len(lines) == 4
    assert lines[1] == "aa1  2023-11-14 22:13:20  closed  port scan (low)     192.0.2.7 -> 198.51.100.1"


def test_one_incident_by_the_start_of_its_id(watched):
    assert json.loads(run(watched, "AA", "--json").stdout)["start"] == "2023-11-14T22:13:20.000000Z"
    shown = run(watched, "ab3").stdout
    assert r"[red]a\x1b[2J" in shown
    assert "TCP 192.0.2.7 port 40000 -> 198.51.100.1 port 22  1:abc=" in shown
    for prefix, message in (("ab", "several ids begin with ab, such as ab3, ab2"), ("b", "no incident")):
        with pytest.raises(InputError, match=message):
            run(watched, prefix)


def test_no_store_or_a_damaged_one(tmp_path):
    with pytest.raises(InputError, match="there is no incident store"):
        run(tmp_path)
    (tmp_path / "incidents.db").write_text("not a database" * 100)
    with pytest.raises(InputError, match="cannot read"):
        run(tmp_path)


DAEMON = """
import sys, pathlib
from netwatch.state import owning
from tests.outputs.incidents.support import announcing, incident, new
with owning(pathlib.Path(sys.argv[1])), announcing(pathlib.Path(sys.argv[1])) as announcer:
    announcer.publish(new(incident()))
    print(flush=True)
    sys.stdin.read()
"""
# It runs once before changing user, since the other user may be unable to read this Python's modules.
READER = f"""
import contextlib, io, os, pathlib, sys
from netwatch.cli.incidents import incidents
with contextlib.redirect_stdout(io.StringIO()):
    incidents(as_json=True, state_dir=pathlib.Path(sys.argv[1]))
assert not {{"numba", "numpy"}} & set(sys.modules)
os.setgroups([]); os.setgid(int(sys.argv[2])); os.setuid({MEMBER})
incidents(as_json=True, state_dir=pathlib.Path(sys.argv[1]))
"""


@contextlib.contextmanager
def daemon_in(directory):
    command, root = [sys.executable, "-c", DAEMON, directory], Path(__file__).parents[2]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as daemon:
        daemon.stdout.readline()
        yield daemon


@pytest.mark.skipif(os.geteuid() != 0, reason="changing user needs root")
def test_a_member_of_the_group_reads_while_it_runs_after_a_kill_and_after_a_stop():
    def read(group):
        return subprocess.run([sys.executable, "-c", READER, directory, str(group)], capture_output=True, text=True)

    def seen():
        files = {path: path.read_bytes() for path in directory.iterdir()}
        reader = read(GROUP)
        assert reader.returncode == 0, reader.stderr
        document = json.loads(reader.stdout)
        assert files == {path: path.read_bytes() for path in directory.iterdir()}
        return document["watched"], [each["status"] for each in document["incidents"]]

    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        os.chown(directory, SERVICE, GROUP)
        directory.chmod(0o750)
        with daemon_in(directory) as daemon:
            assert seen() == (True, ["open"])
            daemon.kill()
        assert seen() == (False, ["unwatched"])
        with daemon_in(directory):
            pass
        assert seen() == (False, ["closed"])
        assert "sudo usermod -aG" in read(MEMBER).stderr
