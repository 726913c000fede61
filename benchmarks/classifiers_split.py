"""A stratified random split of KDDTrain+: each classifier with and without its genetic search."""

import time
from collections import defaultdict
from functools import cache, partial

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.classifiers_data import Results, names, random_split, timed
from benchmarks.classifiers_test_sets import calibration_error
from netwatch.compiling import Array
from netwatch.learning.classifier import output_sums
from netwatch.learning.elm import GeneticElm, draw_units, fit_output
from netwatch.learning.encoding import Encoder
from netwatch.learning.ensemble import Ensemble
from netwatch.learning.inference import ACTIVATIONS, Network
from netwatch.learning.mlp import PAPER, PAPER_INPUTS, GeneticMlp
from netwatch.learning.selection import choose_inputs
from netwatch.learning.task import Rows, Task

STARTS = {"Evolved start": {}, "Random start": {"population": 1, "generations": 0}}
SQUARED_ERRORS = (0.02, 0.01)
MULTIPLES = (1, 2, 3, 4, 6, 8, 12, 16)


@cache
def _task(seed: int) -> tuple[Task, Rows]:
    """With the held-out rows. Every row weighs the same."""
    training, test = random_split()
    encoder = Encoder.fit(training.table)
    task = Task.split(encoder.matrix(training.table), training.labels, None, None, seed)
    return task, Rows(encoder.matrix(test.table), test.labels.codes, np.ones(len(test.labels.codes)))


def _accuracy(network: Network, rows: Rows) -> float:
    return 100 * (1 - rows.error_rate(output_sums(network, rows.inputs)))


def genetic_mlp(seed: int) -> Results:
    task, test = _task(seed)
    table = {}
    for name, settings in STARTS.items():
        network, seconds = timed(partial(GeneticMlp(seed=seed).set_params(**settings).learn, task))
        table[name] = {"Accuracy": _accuracy(network, test), "CPU s": seconds}
    rows, held_out = random_split()
    model, seconds = timed(
        lambda: Ensemble.train(rows.table, rows.labels, seed=seed, method="ga-mlp", kinds=rows.kinds)
    )
    decision = model.decide(held_out.table)
    table["`--method ga-mlp`, which balances classes"] = {
        "Accuracy": 100 * np.mean(np.array(model.classes)[decision.codes] == names(held_out.labels)),
        "CPU s": seconds,
        "Calibration error": calibration_error(held_out, model, decision),
    }
    return {"All inputs": table}


def paper_preset(seed: int) -> Results:
    """A run that never reaches an error counts one epoch more than it had."""
    task, test = _task(seed)
    chosen = choose_inputs(task, PAPER_INPUTS, seed)
    task, test = task.with_inputs(chosen), test._replace(inputs=test.inputs[:, chosen])
    table = {}
    costs: dict[str, list[float]] = defaultdict(list)
    for name, settings in STARTS.items():
        costs.clear()
        learner = GeneticMlp(seed=seed, progress=lambda stage, _done, _total, cost: costs[stage].append(cost))
        accuracy = _accuracy(learner.set_params(**(PAPER | settings)).learn(task), test)
        errors = np.array(costs["backpropagation"])
        table[name] = {"Accuracy": accuracy, "Error at the start": errors[0]}
        table[name] |= {f"Epochs to error {level}": int((errors > level).sum()) for level in SQUARED_ERRORS}
        table[name]["Best epoch"] = int(errors.argmin())
    return {"The paper's preset": table}


def genetic_elm(seed: int) -> Results:
    """A plain ELM gets the best of the activations. If none of the sizes matches, the largest is reported."""
    task, test = _task(seed)
    evolved = GeneticElm(seed=seed).learn(task)
    size, target, rng = len(evolved.hidden), _accuracy(evolved, test), np.random.default_rng(seed)
    inputs = task.training.inputs

    def dense(count: int) -> Array:
        return rng.normal(size=(count, inputs.shape[1] + 1)) / np.sqrt(inputs.var(axis=0).sum())

    def sparse(count: int) -> Array:
        return draw_units(rng, inputs, count)

    table = {"ELM-GA": {"Units": size, "Accuracy": target}}
    for name, draw in {"Plain, dense weights": dense, "Plain, ELM-GA's draw": sparse}.items():
        units = draw(size * MULTIPLES[-1]).astype(np.float32)
        fit = partial(fit_output, rows=task.training, classes=len(task.classes))
        candidates = [fit(units[:size], activation) for activation in range(len(ACTIVATIONS))]
        best = max(candidates, key=lambda network: _accuracy(network, task.validation))
        for multiple in MULTIPLES:
            if (reached := _accuracy(fit(units[: size * multiple], best.activation), test)) >= target:
                break
        table[name] = {"Units": size, "Accuracy": _accuracy(best, test), "Units to match": size * multiple}
        table[name] |= {"Times as many": multiple, "Accuracy there": reached}
    return {"ELM": table}


def backpropagation_speed(seed: int) -> Results:
    """scikit-learn stops early, and is charged only up to its best epoch. netwatch runs whole, ever longer, runs."""
    task, _ = _task(seed)
    inputs, labels, _ = task.training
    peer = MLPClassifier((GeneticMlp.hidden,), activation="logistic", random_state=seed)
    curve: list[tuple[float, float]] = []
    spent = 0.0
    while len(curve) < peer.max_iter and (not curve or len(curve) - curve.index(_best(curve)) <= peer.n_iter_no_change):
        began = time.process_time()
        peer.partial_fit(inputs, labels, classes=np.arange(len(task.classes)))
        spent += time.process_time() - began
        curve.append((100 * peer.score(task.validation.inputs, task.validation.labels), spent))
    target, peer_seconds = _best(curve)
    for epochs in 5, 10, 20, 40, 80, 150, 300:
        network, seconds = timed(partial(GeneticMlp(seed=seed, population=1, generations=0, epochs=epochs).learn, task))
        if (accuracy := _accuracy(network, task.validation)) >= target:
            break
    ours = {"Validation accuracy": accuracy, "CPU s": seconds, "Share of the time": seconds / peer_seconds}
    return {
        "64 sigmoid units": {
            "`MLPClassifier`": {"Validation accuracy": target, "CPU s": peer_seconds},
            "netwatch": ours,
        }
    }


def _best(curve: list[tuple[float, float]]) -> tuple[float, float]:
    return max(curve, key=lambda point: point[0])
