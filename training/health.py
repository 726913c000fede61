"""Trains the shipped health model on the reference function of docs/health-model.md: `python -m training.health`."""

import json

import numpy as np

from netwatch.health.expert_rules import load_expert_rules
from netwatch.health.reference import reference_score
from netwatch.health.scales import FACTORS, from_network_inputs
from netwatch.health.scorer import SHIPPED_MODEL, Scorer
from netwatch.health.training import EPOCHS, GRID_POINTS, largest_rise, save, train

TEST_SEED = 1
FRESH_POINTS = 20_000


def evaluate(scorer: Scorer) -> dict[str, float]:
    """In points: the error on fresh conditions, and the most that worse conditions add to a score."""
    fresh = from_network_inputs(np.random.default_rng(TEST_SEED).random((FRESH_POINTS, len(FACTORS))))
    errors = np.abs(scorer.score(fresh) - reference_score(fresh))
    figures = {"mean_error": errors.mean(), "max_error": errors.max(), "max_rise": largest_rise(scorer)}
    return {name: round(float(value), 2) for name, value in figures.items()}


def main() -> None:
    scorer = train(load_expert_rules())
    figures = evaluate(scorer)
    print(json.dumps(figures))
    data = f"the reference function on a grid of {GRID_POINTS} points an axis"
    save(scorer, SHIPPED_MODEL, {"training_data": data, "epochs": EPOCHS, "scores": figures})


if __name__ == "__main__":
    main()
