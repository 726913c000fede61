"""Round trip, loss, bandwidth and score on a lab link whose true values are known. Needs root."""

import math
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from training.lab.link import Conditions
from training.lab.link_readings import Reading, active, passive
from training.lab.link_trial import ENDS, LARGE_WINDOW, TARGETS, Outcome, Phase, Trial, run_all

USUAL = Conditions(0.04)
FAULTS = Trial(tuple(Phase(20, each) for each in (USUAL, Conditions(0.4), USUAL, Conditions(0.04, 0.1), USUAL)))
PATHS = Trial((Phase(20, Conditions(0.02)), Phase(40, Conditions(0.08, 0.01)), Phase(40, Conditions(0.2, 0.03))))
RATES = Trial(tuple(Phase(20, Conditions(0.02, 0, rate)) for rate in (2e6, 10e6, 30e6)), LARGE_WINDOW)
METHODS = ("Capture at the sender", "Capture at the receiver", "Echo probes", "TCP probes")


def main() -> None:
    if os.geteuid() != 0:
        sys.exit("The lab link needs root.")
    with tempfile.TemporaryDirectory() as folder:
        faults, paths, rates = run_all([FAULTS, PATHS, RATES], Path(folder))
        fault_rows, path_rows = _readings(faults), _readings(paths)
        rate_rows = zip(RATES.phases, *(passive(rates, end) for end in ENDS), strict=True)
        _table(
            ["Link", "Sender: handshakes", "Sender: data", "Receiver: handshakes", "Receiver: data", *METHODS[2:]],
            [[_name(link), *_round_trips(readings)] for link, readings in path_rows + fault_rows[1:4]],
        )
        _table(
            ["Link", *METHODS],
            [
                [_name(link), *(_loss(each, link.loss_ratio) for each in readings)]
                for link, readings in path_rows + fault_rows[3:4]
            ],
        )
        _table(
            ["Saturated link", *METHODS[:2]],
            [
                [_megabits(phase.conditions.bits_per_second), *(_megabits(each.bits_per_second) for each in readings)]
                for phase, *readings in rate_rows
            ],
        )
        _table(
            ["Score, 20 s each", *METHODS],
            [[_name(link), *(str(each.score) for each in readings)] for link, readings in fault_rows],
        )


def _readings(outcome: Outcome) -> list[tuple[Conditions, list[Reading]]]:
    columns = [passive(outcome, end) for end in ENDS] + [active(outcome, target) for target in TARGETS]
    return [(phase.conditions, readings) for phase, *readings in zip(outcome.trial.phases, *columns, strict=True)]


def _name(link: Conditions) -> str:
    return f"{1000 * link.round_trip_seconds:g} ms, {link.loss_ratio:.0%} loss"


def _round_trips(readings: list[Reading]) -> list[str]:
    cells = []
    for number, reading in enumerate(readings):
        cells.append(f"{1000 * reading.round_trip_seconds:.1f} ms")
        if number < len(ENDS):
            samples = reading.data_round_trips
            cells.append(f"{1000 * np.median(samples):.1f} ms ({len(samples)})" if len(samples) else "none")
    return cells


def _loss(reading: Reading, truth: float) -> str:
    error = 2 * math.sqrt(truth * (1 - truth) / reading.loss_samples)
    return f"{reading.loss_ratio:.2%} (± {100 * error:.2f})"


def _megabits(bits_per_second: float | None) -> str:
    return "none" if bits_per_second is None else f"{bits_per_second / 1e6:.2f} Mbit/s"


def _table(header: list[str], rows: list[list[str]]) -> None:
    for cells in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(cells)} |")
    print()


if __name__ == "__main__":
    main()
