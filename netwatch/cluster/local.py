"""A scheduler and workers on this machine, as child processes that end when this one does."""

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from netwatch.errors import InputError

MOST_WORKERS = 8  # more would only wait for the serial part
# Fresh pages for every piece would cost as much as reading it.
KEEP_MEMORY = "glibc.malloc.arena_max=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4000000000"


class LocalCluster(NamedTuple):
    address: str
    scheduler: subprocess.Popen[bytes]
    workers: list[subprocess.Popen[bytes]]


@contextlib.contextmanager
def local_cluster(workers: int | None = None, security: object = None) -> Iterator[LocalCluster]:
    """A worker for each core, unless told. With Dask's `security`, only those who hold its key may connect."""
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="netwatch-"))
        scheduler = stack.enter_context(_node("scheduler", scratch))
        count = workers or min(os.cpu_count() or 1, MOST_WORKERS)
        started = [stack.enter_context(_node("worker", scratch)) for _ in range(count)]
        _tell(scheduler, {"security": security})
        address = _address_of(scheduler)
        for worker in started:
            _tell(worker, {"security": security, "scheduler_ip": address})
        for worker in started:
            _address_of(worker)
        yield LocalCluster(address, scheduler, started)


@contextlib.contextmanager
def _node(role: str, scratch: str) -> Iterator[subprocess.Popen[bytes]]:
    # In a session of its own, Ctrl-C does not reach it: the client decides when it ends.
    command, pipe = [sys.executable, "-P", "-m", "netwatch.cluster.node", role], subprocess.PIPE
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": scratch, "GLIBC_TUNABLES": KEEP_MEMORY}
    with subprocess.Popen(
        command, 0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment, start_new_session=True
    ) as node:
        try:
            yield node
        finally:
            node.kill()


def _tell(node: subprocess.Popen[bytes], options: dict[str, object]) -> None:
    assert node.stdin
    with contextlib.suppress(BrokenPipeError):  # it will have no address either
        pickle.dump(options, node.stdin)


def _address_of(node: subprocess.Popen[bytes]) -> str:
    assert node.stdout
    if not (address := node.stdout.readline().decode().strip()):
        raise InputError("the local cluster did not start; `dask scheduler --host 127.0.0.1` may show why")
    return address
