import gzip
import socket
import sys
import types
from pathlib import Path

import pytest

from netwatch.cluster import session, source
from netwatch.cluster.local import local_cluster
from netwatch.cluster.source import on_cluster
from netwatch.errors import InputError
from netwatch.sources.files import InputFiles
from tests.cluster.archives import outcome, pcap, traffic
from tests.support import SAMPLE, SMALL

PIECE = 150_000


def killing(process, batches, number):
    for at, batch in enumerate(batches):
        if at == number:
            process.kill()
        yield batch


def test_workers_are_killed_one_by_one(tmp_path, monkeypatch):
    (tmp_path / "plain").write_bytes(pcap(traffic()[::3]))
    for start in 1, 2:
        (tmp_path / f"packed{start}").write_bytes(gzip.compress(pcap(traffic()[start::3])))
    monkeypatch.setattr(session, "SECONDS_WITHOUT_WORKERS", 0.2)
    with local_cluster(2) as cluster:

        def run(victim, number):
            with on_cluster(InputFiles([tmp_path]), cluster.address, SMALL, PIECE) as files:
                return outcome(files, batches=killing(victim, files.batches(), number))

        assert run(cluster.workers[0], source.SLICES_PER_CHECKPOINT + 3) == outcome(InputFiles([tmp_path]))
        assert cluster.workers[0].poll() == -9
        with pytest.raises(InputError, match=r"has no worker left$"):
            run(cluster.workers[1], 1)
        with pytest.raises(InputError, match=r"has no worker$"):
            run(cluster.scheduler, 0)


def test_a_scheduler_that_dies_is_an_error(monkeypatch):
    monkeypatch.setattr(session, "CONNECT_SECONDS", 1)
    with (
        local_cluster(1) as cluster,
        pytest.raises(InputError, match=r"^the cluster at \S+ failed: [^\n]+$"),
        on_cluster(InputFiles([SAMPLE]), cluster.address, SMALL, PIECE) as files,
    ):
        outcome(files, batches=killing(cluster.scheduler, files.batches(), 1))


@pytest.mark.parametrize("is_listening", [False, True])
def test_a_port_without_a_scheduler_is_an_error(monkeypatch, is_listening):
    monkeypatch.setattr(session, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if is_listening:
            ours.listen()
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match=f"cannot reach a Dask scheduler at {address}"):
            on_cluster(InputFiles([SAMPLE]), address).__enter__()


def test_workers_with_other_code_are_refused(cluster, monkeypatch):
    monkeypatch.setattr(source, "WORKERS_CODE", ("units.py",))
    with pytest.raises(InputError, match="has another version of netwatch"):
        on_cluster(InputFiles([SAMPLE]), cluster.address).__enter__()


def test_workers_that_cannot_import_the_code_are_refused(cluster, monkeypatch):
    module = types.ModuleType("only_in_the_client")
    exec("def check(*arguments): pass", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(source, "_unfit", module.check)
    with pytest.raises(InputError, match=r"lacks this version of netwatch .*only_in_the_client"):
        on_cluster(InputFiles([SAMPLE]), cluster.address).__enter__()


def test_workers_that_lack_a_file_are_refused(cluster):
    with SAMPLE.open() as file, pytest.raises(InputError, match="does not have /proc/self/fd"):
        on_cluster(InputFiles([Path(f"/proc/self/fd/{file.fileno()}")]), cluster.address).__enter__()
