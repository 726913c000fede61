"""The figures of docs/health-model.md: `python -m benchmarks.health_fuzzy`."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks import health_paper
from netwatch.compiling import Array
from netwatch.health.expert_rules import load_expert_rules
from netwatch.health.opinions import opinions_of
from netwatch.health.reference import reference_score
from netwatch.health.scales import BEST, from_network_inputs
from netwatch.health.scorer import Scorer
from netwatch.health.training import rise_within, train, untuned
from netwatch.health.usual import judged_round_trips
from training.health import evaluate

ROUND_TRIPS = np.r_[-np.inf, -1e300, -1, 0, np.geomspace(1e-4, 10, 70), 1e6, 1e300, np.inf]
LOSSES = np.r_[-np.inf, -1e300, -1, 0, np.geomspace(1e-4, 1, 70), 50, 1e300, np.inf]
UTILIZATIONS = np.r_[-np.inf, -1e300, -1, np.linspace(0, 1.1, 71), 50, 1e300, np.inf]
USUALS = (0, 0.001, 0.08, 0.6)
RATINGS, NOISE_POINTS, SEEDS = 40, 6, (10, 11, 12)


class Bounds(NamedTuple):
    lowest: float
    highest: float
    rise: float
    highest_when_dead: float


class Operator(NamedTuple):
    """A simulated one, who rates only conditions between two corners."""

    best: tuple[float, ...]
    worst: tuple[float, ...]
    taste: Callable[[Array], Array]

    def conditions(self, count: int, random: np.random.Generator) -> Array:
        return random.uniform(self.best, self.worst, (count, len(self.best)))

    def ratings(self, seed: int) -> Array:
        random = np.random.default_rng(seed)
        conditions = self.conditions(RATINGS, random)
        scores = np.clip(self.taste(conditions) + random.normal(0, NOISE_POINTS, RATINGS), 0, BEST)
        return opinions_of(conditions, scores, scores)


OPERATORS = {
    "LAN: 50 ms halves the score": Operator(
        (0, 0, 0), (0.06, 0.005, 0.6), lambda rows: reference_score(rows * [16, 1, 1])
    ),
    "Satellite: 700 ms is good": Operator(
        (0.55, 0, 0), (0.9, 0.01, 0.6), lambda rows: reference_score(rows * [0.3, 1, 1])
    ),
    "Loss counts sixfold": Operator((0, 0, 0), (0.1, 0.02, 0.5), lambda rows: reference_score(rows * [1, 6, 1])),
    "Agrees with the reference": Operator((0, 0, 0), (0.3, 0.02, 0.6), reference_score),
}


def bounds(scorer: Scorer, usual: float | None = None) -> Bounds:
    round_trips = ROUND_TRIPS if usual is None else judged_round_trips(ROUND_TRIPS, np.full_like(ROUND_TRIPS, usual))
    grid = np.stack(np.meshgrid(round_trips, LOSSES, UTILIZATIONS, indexing="ij"), axis=-1)
    scores = scorer.score(grid.reshape(-1, 3)).reshape(grid.shape[:-1])
    return Bounds(scores.min(), scores.max(), rise_within(scores), scores[:, LOSSES >= 1].max())


def errors(operator: Operator, scorer: Scorer) -> tuple[float, float]:
    """In points: against the operator's taste where it rates, and against the reference over the whole range."""
    random = np.random.default_rng(0)
    near, anywhere = operator.conditions(2000, random), from_network_inputs(random.random((2000, 3)))
    return (
        np.abs(scorer.score(near) - operator.taste(near)).mean(),
        np.abs(scorer.score(anywhere) - reference_score(anywhere)).mean(),
    )


def main() -> None:
    health_paper.main()
    rules, shipped = load_expert_rules(), Scorer.load()
    _head("Against the reference", "Mean error", "Largest error")
    for name, scorer in ("Before tuning", Scorer(untuned(rules))), ("Shipped", shipped):
        figures = evaluate(scorer)
        _row(name, figures["mean_error"], figures["max_error"])

    _head("Simulated operator", "Shipped, where rated", "Retrained, where rated", "Retrained, against the reference")
    retrained = []
    for name, operator in OPERATORS.items():
        scorers = [train(rules, operator.ratings(seed)) for seed in SEEDS]
        means = np.mean([errors(operator, scorer) for scorer in scorers], axis=0)
        _row(name, *(f"{error:.1f}" for error in (errors(operator, shipped)[0], *means)))
        retrained += scorers

    _head("Model", "Lowest score", "Highest score", "Most that worse conditions add", "Highest at total loss")
    for name, found in {
        "Shipped": [bounds(shipped)],
        f"Shipped, judged against {len(USUALS)} usual round trips": [bounds(shipped, usual) for usual in USUALS],
        f"The {len(retrained)} retrained": [bounds(scorer) for scorer in retrained],
    }.items():
        _row(name, *(f"{value:.1f}" for value in (np.min(found, axis=0)[0], *np.max(found, axis=0)[1:])))

    rows, start = np.random.default_rng(0).random((1_000_000, 3)), time.process_time()
    shipped.score(rows)
    print(f"\nScoring a million rows takes {time.process_time() - start:.2f} s of CPU.")


def _head(*titles: str) -> None:
    print()
    _row(*titles)
    print("|---" * len(titles) + "|")


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
