"""Prints the figures of the page on online learning. NETWATCH_DATA names the folder of the public data."""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import metrics
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from benchmarks.access_logs import Log, amazon, disguised, firewall
from benchmarks.access_methods import describe, every_method, scorer
from netwatch.compiling import Array
from netwatch.detection.access.scorer import GUARD
from netwatch.learning.online import RATES, OnlineMlp, Rates

SEEDS, FURTHER_SEEDS = range(1, 6), range(6, 36)
WARM_UP = 1000
CHANGE_AT, WINDOW, RECOVERED = 10_000, 200, 0.05


def measures(scores: Array, granted: Array, start: int) -> list[float]:
    """AUC, RMSE, MAE and RRSE, from row `start` on."""
    scores, granted = scores[start:], granted[start:]
    rmse = metrics.root_mean_squared_error(granted, scores)
    mae = metrics.mean_absolute_error(granted, scores)
    return [metrics.roc_auc_score(granted, scores), rmse, mae, rmse / granted.std()]


def show(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in cells), "|")


def goal(log: Log) -> None:
    show("Log", "Rows scored", "AUC", "RMSE", "MAE", "RRSE", "Lowest AUC", "Highest RMSE")
    spans = {"After the first 1,000": WARM_UP, "After the first third": len(log.granted) // 3}
    variants = {"As published": [log for _ in SEEDS], "Shuffled, renumbered": [disguised(log, seed) for seed in SEEDS]}
    for name, logs in variants.items():
        runs = [(scorer(each, seed), each.granted) for seed, each in zip(SEEDS, logs, strict=True)]
        for span, start in spans.items():
            results = np.array([measures(*run, start) for run in runs])
            show(name, span, *results.mean(axis=0), results[:, 0].min(), results[:, 1].max())


def shuffles(log: Log) -> None:
    show("Further shuffles", "AUC", "AUC ±", "Lowest AUC", "Highest RMSE")
    logs = ((seed, disguised(log, seed)) for seed in FURTHER_SEEDS)
    auc, rmse, _, _ = np.array([measures(scorer(each, seed), each.granted, WARM_UP) for seed, each in logs]).T
    show(len(auc), auc.mean(), auc.std(), auc.min(), rmse.max())


def comparison(log: Log) -> None:
    show("Method", *(f"{name} ({rows})" for rows in (100, WARM_UP) for name in ("AUC", "RMSE", "MAE", "RRSE")), "AUC ±")
    runs = [every_method(log, seed) for seed in SEEDS]
    for name in runs[0]:
        results = np.array([[measures(run[name], log.granted, rows) for rows in (100, WARM_UP)] for run in runs])
        show(name, *results.mean(axis=0).ravel(), results[:, 1, 0].std())


def recovery(_: Log) -> None:
    show("Method", "Wrong in the 1,000 rows before", "In the 1,000 after", "In the 5,000 after", "Rows to recover")
    logs = {seed: firewall(seed, 2 * CHANGE_AT, change_at=CHANGE_AT) for seed in SEEDS}
    runs = [(every_method(log, seed), log.granted) for seed, log in logs.items()]
    for name in runs[0][0]:
        wrong = np.array([(scores[name] >= 0.5) != granted for scores, granted in runs]).mean(axis=0)
        before, after = np.split(wrong, [CHANGE_AT])
        good = np.flatnonzero(np.convolve(after, np.ones(WINDOW) / WINDOW, "valid") < RECOVERED)
        shares = (f"{part.mean():.1%}" for part in (before[-1000:], after[:1000], after[:5000]))
        show(name, *shares, f"{good[0] + WINDOW:,}" if len(good) else f"over {len(after):,}")


def speed(log: Log) -> None:
    (inputs, _, _), first_guess = describe(log, 0)

    def network(rows: int, batch: int, rates: Rates) -> None:
        learner = OnlineMlp(inputs.shape[1], rates=rates, guard=GUARD, direct=first_guess)
        for at in range(0, rows, batch):
            learner.learn(inputs[at : at + batch], log.granted[at : at + batch])

    def peer(rows: int) -> None:
        learner = MLPClassifier((8,), random_state=0)
        for at in range(rows):
            learner.partial_fit(inputs[at : at + 1], log.granted[at : at + 1], classes=None if at else [0, 1])

    def rate(rows: int, work: Callable[[int], object]) -> float:
        seconds = []
        for _ in range(3):  # the median leaves out a run that compiles
            began = time.process_time()
            work(rows)
            seconds.append(time.process_time() - began)
        return rows / float(np.median(seconds))

    whole, wide = len(inputs), firewall(1, 10_000, attributes=64)
    rates = {
        "scikit-learn `partial_fit`, a row a call": rate(2000, peer),
        "Network, ga, a row a call": rate(10_000, partial(network, batch=1, rates="ga")),
        **{f"Network, {each}": rate(whole, partial(network, batch=whole, rates=each)) for each in RATES},
        "Whole scorer, ga": rate(whole, lambda _: scorer(log, 0)),
        "Whole scorer, ga, 64 attributes": rate(len(wide.granted), lambda _: scorer(wide, 0)),
    }
    show("Learner", "Rows a CPU second", "Times scikit-learn")
    for name, each in rates.items():
        show(name, f"{round(each, -1):,.0f}", f"{each / next(iter(rates.values())):.1f}")


def main() -> None:
    parts = {part.__name__: part for part in (goal, shuffles, comparison, recovery, speed)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.access", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    chosen = parser.parse_args().only
    if "NETWATCH_DATA" not in os.environ:
        parser.error("set NETWATCH_DATA to the folder that holds labelled/amazon-access/train.csv.xz")
    log = amazon(Path(os.environ["NETWATCH_DATA"]))
    with threadpool_limits(1):
        for name in chosen:
            print(f"\n{name}")
            parts[name](log)


if __name__ == "__main__":
    main()
