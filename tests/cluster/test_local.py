import signal
import subprocess
import sys
import time

import distributed
import psutil
import pytest

from netwatch.cluster.source import on_cluster
from netwatch.sources.files import InputFiles
from tests.support import SAMPLE, netwatch


def test_the_command_prints_the_same_and_nothing_else():
    run = netwatch("analyze", SAMPLE, "--json", "--cluster", "local")
    assert (run.status, run.out) == (0, netwatch("analyze", SAMPLE, "--json").out)
    assert [line for line in run.err.splitlines() if "compiling" not in line] == []


def test_it_listens_on_loopback_only(cluster):
    processes = [psutil.Process(each.pid) for each in (cluster.scheduler, *cluster.workers)]
    assert {each.laddr.ip for process in processes for each in process.net_connections()} == {"127.0.0.1"}


def test_its_scheduler_admits_only_those_with_the_key():
    with on_cluster(InputFiles([SAMPLE]), "local") as files:
        address = files._session._client.scheduler.address
        assert address.startswith("tls://127.0.0.1:")
        for given, security in (address.replace("tls", "tcp"), None), (address, distributed.Security.temporary()):
            with pytest.raises((OSError, RuntimeError)):
                distributed.Client(given, timeout=1, security=security)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_command(number):
    command = [sys.executable, "-m", "netwatch", "analyze", SAMPLE, "--cluster", "local"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as run:
        while len(children := psutil.Process(run.pid).children()) < 2 and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(number)
        assert b"Traceback" not in run.stderr.read()
    assert children
    for _ in range(1200):
        if not (children := [each for each in children if is_alive(each)]):
            break
        time.sleep(0.05)
    assert not children


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_standard_input_is_refused():
    run = netwatch("analyze", "-", "--cluster", "local", stdin=SAMPLE.read_bytes()[:1000])
    assert run.status == 1
    assert run.err == "netwatch: error: a cluster reads only files and folders, and standard input is neither\n"


def test_without_dask_only_the_cluster_is_missing():
    script = "import sys; sys.modules['dask'] = None; from netwatch.__main__ import main; main()"
    command = [sys.executable, "-c", script, "analyze", SAMPLE]
    assert subprocess.run(command, capture_output=True).returncode == 0
    run = subprocess.run([*command, "--cluster", "local"], capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "pip install '.[cluster]'" in run.stderr
