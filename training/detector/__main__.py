"""Rebuilds the shipped detector from public data and the lab's recordings, or measures how that recipe does."""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.learning.ensemble import Ensemble
from training.detector import baselines, corpus
from training.detector.fitting import fit
from training.detector.trials import Trial, run_fold

WORKERS = 2


def held_out_trials(fold: int, parts: list[corpus.Sampled], kdd: Ensemble, data: Path, lab: Path) -> list[Trial]:
    model = fit([part for part in parts if part.fold != fold])
    return list(run_fold(fold, data, lab, {"netwatch": model, "Thresholds": baselines.thresholds(), "NSL-KDD": kdd}))


def print_table(trials: list[Trial]) -> None:
    detectors = list(dict.fromkeys(trial.detector for trial in trials))
    print(f"| Missed attacks + false incidents | Trials | {' | '.join(detectors)} |\n|{'---|' * (len(detectors) + 2)}")
    for row in [*sorted({trial.row for trial in trials}), "All"]:
        own = [[each for each in trials if each.detector == name and row in (each.row, "All")] for name in detectors]
        cells = [f"{sum(each.missed for each in its)} + {sum(len(each.false) for each in its):,}" for its in own]
        print(f"| {row} | {len(own[0])} | {' | '.join(cells)} |")
    for trial in trials:
        if trial.detector == detectors[0] and (trial.missed or trial.false):
            allowed = f" ({trial.allowed} allowed)" * bool(trial.allowed)
            print(f"{trial.row}, {trial.name}: {', '.join(['missed'] * trial.missed + trial.false)}{allowed}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training.detector", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("lab", type=Path, help="the folder that `make lab` recorded into")
    parser.add_argument("--measure", action="store_true", help="score each fold with a model trained on the others")
    arguments = parser.parse_args()
    data, lab = arguments.data, arguments.lab
    with ProcessPoolExecutor(WORKERS) as pool:
        parts = list(itertools.chain(*pool.map(corpus.sample, itertools.count(), corpus.cases(data, lab), chunksize=8)))
        if arguments.measure:
            constants = map(itertools.repeat, (parts, baselines.nsl_kdd(data), data, lab))
            print_table(list(itertools.chain(*pool.map(held_out_trials, range(corpus.FOLDS), *constants))))
        else:
            model = fit(parts)
            model.save(SHIPPED_MODEL, model.about)


if __name__ == "__main__":
    main()
