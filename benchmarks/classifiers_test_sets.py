"""The published test sets: KDDTest+, KDDTest-21 and KDD Cup 99's `corrected`. Never choose a setting by these."""

from dataclasses import replace

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from benchmarks.classifiers_data import KDD_TRAIN, Results, data_file, read, timed
from netwatch.columns import Categorical
from netwatch.compiling import Array
from netwatch.learning.calibration import fit_threshold
from netwatch.learning.decision import NORMAL, Decision
from netwatch.learning.encoding import Encoder
from netwatch.learning.ensemble import Ensemble
from netwatch.learning.scoring import KDD_CLASSES, KDD_COSTS, Confusion, Roc
from netwatch.learning.task import Task
from netwatch.sources.tables.reader import Labelled, read_for_scoring

TEST_SETS = {"KDDTest+": "nsl-kdd/KDDTest+.txt.xz", "KDDTest-21": "nsl-kdd/KDDTest-21.txt.xz"}
LOW_RATES = (0.01, 0.001)


def nsl_kdd(seed: int) -> Results:
    rows = read(KDD_TRAIN)
    model, seconds = timed(lambda: Ensemble.train(rows.table, rows.labels, seed=seed, kinds=rows.kinds))
    plain = replace(model.policy, novel_share=0)
    models = {
        "Default": model,
        **{f"False-positive rate {rate}": _at_rate(model, rows, rate) for rate in LOW_RATES},
        "Without novelty": replace(model, policy=plain),
        "Its ELM-GA alone": replace(model, policy=plain, networks={"elm": model.networks["elm"]}),
        "Its MLP alone": replace(model, policy=plain, networks={"mlp": model.networks["mlp"]}),
    }
    results: Results = {}
    for title, file in TEST_SETS.items():
        test = read_for_scoring(data_file(file), model)
        decisions = {name: each.decide(test.table) for name, each in models.items()}
        results[title] = {
            name: scores(test, Categorical(each.codes, model.classes), each.attack_score)
            for name, each in decisions.items()
        }
        if title == "KDDTest+":
            results["Recall on KDDTest+"] = {"Default": _recall(test, model, decisions["Default"])}
            error = calibration_error(test, model, decisions["Default"])
            results["Other"] = {"Default": {"Training, CPU s": seconds, "Calibration error on KDDTest+": error}}
    return results


def peers(seed: int) -> Results:
    """scikit-learn's defaults on netwatch's inputs; the MLP stops early."""
    rows = read(KDD_TRAIN)
    encoder, normal = Encoder.fit(rows.table), rows.labels.names.index(NORMAL)
    learners = {
        "Random forest": RandomForestClassifier(random_state=seed),
        "scikit-learn's MLP": MLPClassifier(random_state=seed, early_stopping=True),
    }
    results: Results = {title: {} for title in TEST_SETS}
    for name, learner in learners.items():
        learner.fit(encoder.matrix(rows.table), rows.labels.codes)
        for title, file in TEST_SETS.items():
            chances = learner.predict_proba(encoder.matrix(read(file).table))
            predicted = Categorical(chances.argmax(axis=1), rows.labels.names)
            results[title][name] = scores(read(file), predicted, np.delete(chances, normal, axis=1).sum(axis=1))
    return results


def kdd_cup_99(seed: int) -> Results:
    rows = read("kddcup99/kddcup.data_10_percent.xz")
    model = Ensemble.train(rows.table, rows.labels, seed=seed, kinds=rows.kinds)
    test = read_for_scoring(data_file("kddcup99/corrected.xz"), model)
    table = {}
    for name, share in {"Default": model.policy.novel_share, "Without novelty": 0}.items():
        decision = replace(model, policy=replace(model.policy, novel_share=share)).decide(test.table)
        answers = {
            name: Categorical(decision.codes, model.classes),
            f"{name}, least expected cost": _cheapest(model, test, decision),
        }
        for row, predicted in answers.items():
            cost = Confusion.of(test.labels, predicted).kdd_cost or 0
            table[row] = {"Average cost": cost} | scores(test, predicted, decision.attack_score)
    return {"corrected": table}


def scores(rows: Labelled, predicted: Categorical, attack_scores: Array) -> dict[str, float]:
    confusion = Confusion.of(rows.labels, predicted)
    roc = Roc.of(rows.labels.codes != rows.labels.names.index(NORMAL), attack_scores)
    shares = {
        "Binary": confusion.binary_accuracy,
        "Five-class": confusion.accuracy,
        "False positives": confusion.false_positive_rate,
        "ROC area": roc.area if roc else None,
    }
    return {name: 100 * share for name, share in shares.items() if share is not None}


def calibration_error(rows: Labelled, model: Ensemble, decision: Decision) -> float:
    """The gap between confidence and accuracy, in points, averaged over ten bands of confidence by their rows."""
    right = np.array(model.classes)[decision.codes] == np.array(rows.labels.names)[rows.labels.codes]
    gaps = np.bincount(np.minimum(decision.confidence * 10, 9).astype(int), decision.confidence - right)
    return float(100 * np.abs(gaps).sum() / len(right))


def _recall(rows: Labelled, model: Ensemble, decision: Decision) -> dict[str, float]:
    recall = Confusion.of(rows.labels, Categorical(decision.codes, model.classes)).recall
    return {name: 100 * share for name, share in recall.items() if share is not None}


def _at_rate(model: Ensemble, rows: Labelled, rate: float) -> Ensemble:
    """What training with that false-positive rate gives: only the threshold differs."""
    attack_scores = model.decide(rows.table).attack_score
    numbers = np.arange(len(attack_scores))[:, None]
    task = Task.split(numbers, rows.labels, None, None, model.seed)
    normal = task.validation.take(task.validation.labels == task.normal)
    threshold = fit_threshold(attack_scores[normal.inputs[:, 0]], normal.weights, rate)
    return replace(model, policy=replace(model.policy, threshold=threshold))


def _cheapest(model: Ensemble, rows: Labelled, decision: Decision) -> Categorical:
    """The attack score is shared among the attack classes as the networks share it."""
    attacks = model.probabilities(rows.table)[:, [model.classes.index(name) for name in KDD_CLASSES[1:]]]
    score = decision.attack_score[:, None]
    chances = np.column_stack([1 - score, score * attacks / attacks.sum(axis=1, keepdims=True)])
    return Categorical((chances @ KDD_COSTS).argmin(axis=1), KDD_CLASSES)
