"""Records the runs that a folder still lacks, side by side."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from training.lab.recordings import load
from training.lab.run import FOLDS
from training.lab.scenarios import SCENARIOS

AT_ONCE = 36
STAGGER_SECONDS = 0.7
LONGEST_RUN_SECONDS = 480
# Each link of the chain is killed when the one before it ends, and the kernel then empties the namespaces.
ISOLATED = "setpriv --pdeathsig KILL unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc"
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin", "TERM": "vt100", "PYTHONPATH": str(Path(__file__).parents[2])}


def _start(folder: Path, name: str, seed: int) -> subprocess.Popen[bytes]:
    command = [*ISOLATED.split(), sys.executable, "-m", "training.lab.recorder", str(folder), name, str(seed)]
    with (folder / f"{name}.log").open("w") as log:
        # In a session of its own, or Ctrl-C could end the capture alone and leave a short recording.
        return subprocess.Popen(command, env=ENVIRONMENT, stdout=log, stderr=log, start_new_session=True)


def record(folder: Path, waiting: list[str], seed: int) -> bool:
    """Whether every run succeeded. One that failed leaves its log."""
    running: dict[str, tuple[subprocess.Popen[bytes], float]] = {}
    succeeded = True
    try:
        while waiting or running:
            if waiting and len(running) < AT_ONCE:
                name = waiting.pop(0)
                running[name] = _start(folder, name, seed), time.monotonic()
            time.sleep(STAGGER_SECONDS)
            for name, (process, start) in list(running.items()):
                seconds, log = time.monotonic() - start, folder / f"{name}.log"
                if seconds > LONGEST_RUN_SECONDS:
                    process.kill()
                if process.poll() is None:
                    continue
                del running[name]
                if process.returncode:
                    succeeded = False
                    print(f"{name}: failed, see {log}", file=sys.stderr)
                else:
                    log.unlink()
                    print(f"{name}: {seconds:.0f} s", file=sys.stderr)
    finally:
        for process, _ in running.values():
            process.kill()
            process.wait()
    return succeeded


def main() -> None:
    runs = {f"{scenario}-{fold}": scenario for scenario in SCENARIOS for fold in range(FOLDS)}
    parser = argparse.ArgumentParser(prog="python -m training.lab", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=runs, metavar="NAME", help="scenarios (call) or runs (call-0)")
    parser.add_argument("--seed", type=int, default=0, help="another seed gives other addresses, rates and tools")
    arguments = parser.parse_args()
    if unknown := set(arguments.only) - {*runs, *SCENARIOS}:
        parser.error(f"no such scenario or run: {', '.join(sorted(unknown))}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    done = {recording.name for recording in load(arguments.folder)}
    wanted = [name for name, scenario in runs.items() if name not in done and {name, scenario} & set(arguments.only)]
    try:
        sys.exit(not record(arguments.folder.resolve(), wanted, arguments.seed))
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command records the remaining runs.")


if __name__ == "__main__":
    main()
