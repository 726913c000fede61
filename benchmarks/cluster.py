"""`netwatch analyze` with and without a cluster of two workers, on archives of three hours."""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import distributed
import psutil  # type: ignore[import-untyped]

from benchmarks.captures import SAMPLE, repeat_sample
from benchmarks.cluster_archives import LAYOUTS, write_archive
from benchmarks.timing import NETWATCH
from netwatch.cluster.local import LocalCluster, local_cluster


class Costs(NamedTuple):
    """In seconds of CPU."""

    single: float
    workers: float
    chain: float  # of the workers' time, that in the tasks that run one after the other
    client: float
    scheduler: float


def analyze(*arguments: str | Path) -> tuple[bytes, float]:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run([NETWATCH, "analyze", "--json", *arguments], stdout=subprocess.PIPE, check=True).stdout
    return output, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def spent(cluster: LocalCluster) -> tuple[float, float, float]:
    """So far: by the workers, in their chain, and by the scheduler."""

    def in_chain(dask_worker: Any) -> float:
        totals = dask_worker.digests_total
        return sum(totals[key] for key in totals if isinstance(key, tuple) and key[2:4] == ("track", "thread-cpu"))

    scheduler, *workers = (
        sum(psutil.Process(each.pid).cpu_times()[:2]) for each in (cluster.scheduler, *cluster.workers)
    )
    client: Any = distributed.Client
    with client(cluster.address) as connected:
        return sum(workers), sum(connected.run(in_chain).values()), scheduler


def measure(archive: Path, cluster: LocalCluster) -> tuple[bool, Costs]:
    expected, single = analyze(archive)
    before = spent(cluster)
    output, client = analyze(archive, "--cluster", cluster.address)
    workers, chain, scheduler = (now - then for now, then in zip(spent(cluster), before, strict=True))
    return output == expected, Costs(single, workers, chain, client, scheduler)


def report(name: str, archive: Path, cluster: LocalCluster, rounds: int, start_up: Costs) -> bool:
    equal, runs = zip(*(measure(archive, cluster) for _ in range(rounds)), strict=True)
    costs = Costs(*map(statistics.median, zip(*runs, strict=True)))
    size = sum(path.stat().st_size for path in archive.iterdir())
    print(f"\n{name}, {size / 1e9:.1f} GB: the JSON is {'equal' if all(equal) else 'NOT EQUAL'}")
    print("  CPU seconds:", ", ".join(f"{part} {seconds:.1f}" for part, seconds in costs._asdict().items()))
    together = costs.workers + costs.client
    print(f"  workers / single: {costs.workers / costs.single:.2f}; with the client: {together / costs.single:.2f}")
    net = Costs(*(whole - fixed for whole, fixed in zip(costs, start_up, strict=True)))
    share = (net.chain + net.client) / (net.workers + net.client)
    ceiling = net.single / max(net.chain, net.client)  # the two run at the same time
    print(f"  less start-up: serial share {share:.0%}; ceiling {ceiling:.1f}x the speed of one core", flush=True)
    return all(equal)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cluster", description=__doc__)
    parser.add_argument("capture", type=Path, nargs="?", help="to stretch and cut; otherwise the sample, repeated")
    parser.add_argument("--layout", choices=LAYOUTS, action="append")
    parser.add_argument("--rounds", type=int, default=3)
    arguments, equal = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as scratch, local_cluster(2) as cluster:
        capture = arguments.capture or repeat_sample(Path(scratch) / "repeated-sample.pcap")
        analyze(SAMPLE, "--cluster", cluster.address)
        print(f"Starting the workers, not counted below: {spent(cluster)[0]:.1f} CPU seconds")
        start_up = measure(SAMPLE, cluster)[1]
        print(
            f"Start-up, as the CPU seconds for the sample: single {start_up.single:.1f}, client {start_up.client:.1f}"
        )
        for name in arguments.layout or LAYOUTS:
            with tempfile.TemporaryDirectory(dir=scratch) as archive:
                write_archive(capture, LAYOUTS[name], Path(archive))
                equal &= report(name, Path(archive), cluster, arguments.rounds, start_up)
    sys.exit(not equal)


if __name__ == "__main__":
    main()
