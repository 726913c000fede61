"""Trains the shipped health model on the reference function of docs/health.md: `python -m training.health`."""

import itertools
import json
from pathlib import Path

import numpy as np
import yaml

from netwatch.compiling import Array
from netwatch.health.scales import from_network_inputs
from netwatch.health.scorer import BEST, FACTORS, MODEL_KIND, SHIPPED_MODEL, Scorer
from netwatch.learning.fuzzy import FuzzyNetwork
from netwatch.learning.fuzzy_tuning import tune
from netwatch.learning.model_file import write_model
from netwatch.learning.wang_mendel import Rule, build_network

EXPERT_RULES = Path(__file__).parent.parent / "rules" / "health.yaml"
INPUT_SETS = ("low", "medium", "high")
OUTPUT_SETS = ("down", "bad", "poor", "good", "perfect")
SAMPLES_PER_AXIS = 11
EPOCHS = 4000
TEST_SEED = 1
MAX_RISE = 0.5

HALVING_ROUND_TRIP_SECONDS = 0.8  # twice the one-way limit of Y.1541's class 1
LOSS_ROBUSTNESS = 0.1  # G.107's Bpl, as a ratio
FULL_LINK_COST = 0.6
CONGESTION_STEEPNESS = 8


def reference_score(conditions: Array) -> Array:
    round_trip, loss, utilization = conditions.T
    delay_factor = 1 / (1 + (round_trip / HALVING_ROUND_TRIP_SECONDS) ** 2)
    loss_factor = (1 - loss) * LOSS_ROBUSTNESS / (LOSS_ROBUSTNESS + loss)
    congestion_factor = 1 - FULL_LINK_COST * utilization**CONGESTION_STEEPNESS
    return BEST * delay_factor * loss_factor * congestion_factor


def read_expert_rules(path: Path) -> list[Rule]:
    rules = []
    for entry in yaml.safe_load(path.read_text()):
        choices = [list(range(len(INPUT_SETS))) for _ in FACTORS]
        for factor, name in entry["when"].items():
            choices[FACTORS.index(factor)] = [INPUT_SETS.index(name)]
        conclusion = OUTPUT_SETS.index(entry["then"])
        rules += [Rule(condition, conclusion, entry["support"]) for condition in itertools.product(*choices)]
    return rules


def train(epochs: int) -> FuzzyNetwork:
    inputs = _grid(SAMPLES_PER_AXIS)
    targets = reference_score(from_network_inputs(inputs)) / BEST
    network = build_network(inputs, targets, len(INPUT_SETS), len(OUTPUT_SETS), read_expert_rules(EXPERT_RULES))
    return tune(network, inputs, targets, epochs)


def evaluate(scorer: Scorer) -> dict[str, float]:
    """In points: the error on fresh conditions, and the most that worse conditions add to a score."""
    fresh = from_network_inputs(np.random.default_rng(TEST_SEED).random((20_000, len(FACTORS))))
    errors = np.abs(scorer.score(fresh) - reference_score(fresh))
    points = 61
    scores = floor = scorer.score(from_network_inputs(_grid(points))).reshape([points] * len(FACTORS))
    for axis in range(len(FACTORS)):
        floor = np.minimum.accumulate(floor, axis=axis)
    figures = {"mean_error": errors.mean(), "max_error": errors.max(), "max_rise": (scores - floor).max()}
    return {name: round(float(value), 2) for name, value in figures.items()}


def _grid(points: int) -> Array:
    return np.array(list(itertools.product(np.linspace(0, 1, points), repeat=len(FACTORS))))


def main() -> None:
    network = train(EPOCHS)
    figures = {"untuned": evaluate(Scorer(train(epochs=0))), "tuned": evaluate(Scorer(network))}
    print(json.dumps(figures))
    if figures["tuned"]["max_rise"] > MAX_RISE:
        raise SystemExit("not written: the model rewards worse conditions")
    header = {
        "features": FACTORS,
        "training_data": f"the reference function on a grid of {SAMPLES_PER_AXIS} points an axis",
        "epochs": EPOCHS,
        "scores": figures["tuned"],
    }
    write_model(SHIPPED_MODEL, MODEL_KIND, header, network.to_arrays())


if __name__ == "__main__":
    main()
