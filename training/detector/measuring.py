"""Scores each fold with a model that was trained on the others, beside the baselines."""

from pathlib import Path

from netwatch.learning.ensemble import Ensemble
from training.detector import baselines, corpus
from training.detector.fitting import fit
from training.detector.trials import Trial, run_fold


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
