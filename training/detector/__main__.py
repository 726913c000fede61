"""Rebuilds the shipped detector from public data and the lab's recordings, or measures how that recipe does."""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from netwatch.detection.detector import SHIPPED_MODEL
from training.detector import baselines, corpus
from training.detector.fitting import fit
from training.detector.measuring import held_out_trials, print_table

WORKERS = 2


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
