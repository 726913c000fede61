"""The long run. Cases run in a child process, so that a crash, a hang or runaway memory is a finding like any other."""

import argparse
import faulthandler
import multiprocessing
import resource
import secrets
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from threadpoolctl import threadpool_limits

from tests.fuzzing.cases import TARGETS, run_case

SLOW_SECONDS = 5  # of CPU time, so that a busy machine makes no finding
STUCK_SECONDS = 600  # leaves time to compile
MOST_RESIDENT_BYTES, MOST_ADDRESS_SPACE = 1 << 30, 8 << 30
FORKING = multiprocessing.get_context("fork")


class Tally:
    """Shared with the child, so that it outlasts a crash."""

    def __init__(self):
        self.cases, self.findings = FORKING.RawValue("q"), FORKING.RawValue("q")
        self.accepted, self.seconds = FORKING.RawValue("d"), FORKING.RawValue("d")

    def found(self, target, number, what):
        self.findings.value += 1
        print(f"FINDING {target} --case {number}: {what}", flush=True)


def timed(target, number):
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        return run_case(target, number, Path(folder)), time.process_time() - began


def work(target, first, deadline, tally):
    resource.setrlimit(resource.RLIMIT_AS, (MOST_ADDRESS_SPACE, MOST_ADDRESS_SPACE))
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)
    own_first = first + tally.cases.value
    while time.monotonic() < deadline:
        number = first + tally.cases.value
        tally.cases.value += 1
        signal.alarm(STUCK_SECONDS)
        try:
            accepted, seconds = timed(target, number)
            if seconds > SLOW_SECONDS:  # perhaps only from compiling
                accepted, seconds = timed(target, number)
            tally.accepted.value += accepted
            tally.seconds.value += seconds
            if seconds > SLOW_SECONDS:
                tally.found(target, number, f"took {seconds:.0f} s")
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            tally.found(target, number, f"{place.filename}:{place.lineno}: {error!r:.300}")
        if (resident := resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024) > MOST_RESIDENT_BYTES:
            if number == own_first:
                tally.found(target, number, f"took {resident >> 20} MiB")
            else:  # the peak may be from compiling, so a new child tries this case again
                tally.cases.value -= 1
            return


def fuzz(target, first, minutes):
    """Returns the number of findings."""
    tally, deadline = Tally(), time.monotonic() + 60 * minutes
    while time.monotonic() < deadline:
        child = FORKING.Process(target=work, args=(target, first, deadline, tally))
        child.start()
        child.join()
        if child.exitcode:
            tally.found(target, first + tally.cases.value - 1, f"the process ended with status {child.exitcode}")
    print(
        f"{target}: {tally.cases.value} cases from {first} in {tally.seconds.value / 60:.2f} CPU-minutes, "
        f"{tally.accepted.value / max(tally.cases.value, 1):.0%} accepted, {tally.findings.value} findings",
        flush=True,
    )
    return tally.findings.value


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzzing")
    parser.add_argument("target", nargs="?", choices=TARGETS, help="all of them, if none is named")
    parser.add_argument("--minutes", type=float, default=1, help="for each target")
    parser.add_argument("--case", type=int, help="run only this one, and keep its files")
    options = parser.parse_args()
    threadpool_limits(1)
    targets = [options.target] if options.target else TARGETS
    if options.case is None:
        sys.exit(sum(fuzz(target, secrets.randbelow(10**12), options.minutes) for target in targets) > 0)
    for target in targets:
        print("files in", folder := tempfile.mkdtemp(prefix="netwatch-case-"), flush=True)
        run_case(target, options.case, Path(folder))


main()
