"""One process of a local cluster. It reads further options from its parent, and prints its address once it is ready."""

import asyncio
import os
import pickle
import sys
from typing import Any

import dask
import distributed

LOOPBACK = "127.0.0.1"
THREADS = 2  # so that the serial step need not wait for a read
SETTINGS = {
    "distributed.comm.timeouts.connect": "3s",  # how long others keep trying to reach a worker that has died
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
}


async def serve(role: str) -> None:
    kind: Any = distributed.Scheduler if role == "scheduler" else distributed.Worker
    options = {"host": LOOPBACK, "port": 0, "dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    options |= pickle.load(sys.stdin.buffer)
    if role == "worker":
        # Read-ahead is bounded, so nothing has to be spilled.
        options |= {"nthreads": THREADS, "memory_limit": 0}
    node = await kind(**options)
    print(node.address, flush=True)
    await asyncio.to_thread(sys.stdin.read)  # ends with the parent, however that ends
    os._exit(0)


if __name__ == "__main__":
    dask.config.set(SETTINGS)
    asyncio.run(serve(sys.argv[1]))
