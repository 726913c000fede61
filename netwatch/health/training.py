"""Trains a health model on the reference function, and on whatever ratings and expert rules say otherwise."""

from pathlib import Path
from typing import Any

import numpy as np

from netwatch.compiling import Array
from netwatch.health.expert_rules import ExpertRule
from netwatch.health.opinions import OPINION, misses
from netwatch.health.reference import reference_score, reference_terms
from netwatch.health.scales import BEST, FACTORS, SETS, from_network_inputs, to_network_inputs
from netwatch.health.scorer import MODEL_KIND, Scorer
from netwatch.learning.fuzzy import FuzzyNetwork
from netwatch.learning.fuzzy_tuning import Samples, tune, tune_falling
from netwatch.learning.model_file import write_model
from netwatch.learning.wang_mendel import build_network

NO_RATINGS = np.empty(0, OPINION)
MAX_RISE = 0.5
FOLDS = 4
OUTPUT_SETS = 5
GRID_POINTS = 11  # along each axis
EPOCHS = 4000
OPINION_EPOCHS = 1000  # in the first round, and twice as many in the second

_CHECKED_POINTS = 61
_MOST_OPINIONS = 1000  # more are merged with their neighbours
_OPINION_IMPORTANCE = 10  # in points of the grid
_MOST_IMPORTANCE = 2  # of all opinions together, in whole grids
_REACH = 0.25  # how far from an opinion the reference gives way, in the reference's own terms
_LEAST_IMPORTANCE = 0.02  # of a point of the grid
_STRAY = 0.25  # an opinion this far from what the rest suggest counts half


def train(rules: list[ExpertRule], ratings: Array = NO_RATINGS) -> Scorer:
    """In the result, worse conditions never add more than MAX_RISE points."""
    network, grid = untuned(rules), _reference_grid()
    stated = np.concatenate([NO_RATINGS, *(rule.as_opinion() for rule in rules)])
    opinions = np.concatenate([ratings, stated[misses(stated, _reference_of(stated)) > 0]])
    if len(opinions):
        return Scorer(_follow(network, grid, _merged(_as_samples(opinions))))
    # Free tuning comes several times closer to a function without noise, but nothing keeps its result falling.
    free = Scorer(tune(network, grid, EPOCHS))
    return free if largest_rise(free) <= MAX_RISE / 2 else Scorer(tune_falling(network, grid, EPOCHS))


def untuned(rules: list[ExpertRule]) -> FuzzyNetwork:
    grid = _reference_grid()
    stated = [each for rule in rules for each in rule.spelled_out(OUTPUT_SETS)]
    return build_network(grid.inputs, grid.targets, len(SETS), OUTPUT_SETS, stated)


def held_out_scores(rules: list[ExpertRule], ratings: Array) -> Array:
    """Each rating's score by a model that saw no rating of the same conditions."""
    _, groups = np.unique(to_network_inputs(ratings["conditions"]), axis=0, return_inverse=True)
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups.ravel()] % FOLDS
    scores = np.empty(len(ratings))
    for fold in np.unique(folds):
        held = folds == fold
        scores[held] = train(rules, ratings[~held]).rate(ratings["conditions"][held])
    return scores


def largest_rise(scorer: Scorer) -> float:
    """The most points that worse conditions add, over a dense grid."""
    scores = scorer.score(from_network_inputs(_grid(_CHECKED_POINTS)))
    return rise_within(scores.reshape([_CHECKED_POINTS] * len(FACTORS)))


def rise_within(scores: Array) -> float:
    """The most by which a score exceeds one that comes no later along any axis."""
    floor = scores
    for axis in range(scores.ndim):
        floor = np.minimum.accumulate(floor, axis=axis)
    return float((scores - floor).max())


def save(scorer: Scorer, path: Path, about: dict[str, Any]) -> None:
    write_model(path, MODEL_KIND, about | {"features": FACTORS}, scorer.network.to_arrays())


def _follow(network: FuzzyNetwork, grid: Samples, opinions: Samples) -> FuzzyNetwork:
    """The first round smooths the opinions' noise away, and the second fits the reference in around the result."""
    terms = [reference_terms(from_network_inputs(each.inputs)) for each in (grid, opinions)]
    gaps = np.linalg.norm(terms[0][:, None] - terms[1], axis=2).min(axis=1)
    grid = grid._replace(importance=np.maximum(1 - np.exp(-((gaps / _REACH) ** 2)), _LEAST_IMPORTANCE))
    grid.importance[0] = _OPINION_IMPORTANCE  # that nothing wrong is perfect counts as one opinion
    scale = min(_OPINION_IMPORTANCE, _MOST_IMPORTANCE * len(gaps) / opinions.importance.sum())
    opinions = opinions._replace(importance=scale * opinions.importance)

    faint = grid._replace(importance=_LEAST_IMPORTANCE * grid.importance)
    smoothed = tune_falling(network, _joined(faint, opinions), OPINION_EPOCHS).predict(opinions.inputs)
    beyond = grid.inputs[:, None] - opinions.inputs
    ceiling = np.where((beyond >= 0).all(axis=2), smoothed, 1).min(axis=1)
    floor = np.where((beyond <= 0).all(axis=2), smoothed, 0).max(axis=1)
    grid = grid._replace(targets=np.clip(grid.targets, floor, ceiling))
    trust = 1 / (1 + ((opinions.targets - smoothed) / _STRAY) ** 2)
    opinions = opinions._replace(importance=trust * opinions.importance)
    return tune_falling(network, _joined(grid, opinions), 2 * OPINION_EPOCHS)


def _as_samples(opinions: Array) -> Samples:
    """A word that the reference already fits asks for no change. Any other asks for the middle of its range."""
    middles = (opinions["lowest"] + opinions["highest"]) / 2
    reference = _reference_of(opinions)
    targets = np.where(misses(opinions, reference) > 0, middles, reference)
    return Samples(to_network_inputs(opinions["conditions"]), targets / BEST, opinions["weight"])


def _reference_of(opinions: Array) -> Array:
    """As a score is given: within the limits, with the unknown costing nothing, and to one decimal."""
    return reference_score(from_network_inputs(to_network_inputs(opinions["conditions"]))).round(1)


def _merged(samples: Samples) -> Samples:
    """The mean of each cell, in the finest grid that leaves few enough of them."""
    for steps in 2 ** np.arange(10, 2, -1):
        places = np.ravel_multi_index(np.rint(samples.inputs.T * steps).astype(int), [steps + 1] * len(FACTORS))
        kept, cells = np.unique(places, return_inverse=True)
        if len(kept) <= _MOST_OPINIONS:
            break
    importance = np.bincount(cells, samples.importance)
    means = [
        np.bincount(cells, each * samples.importance) / importance for each in (*samples.inputs.T, samples.targets)
    ]
    return Samples(np.column_stack(means[:-1]), means[-1], importance)


def _joined(*parts: Samples) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def _reference_grid() -> Samples:
    inputs = _grid(GRID_POINTS)
    return Samples.alike(inputs, reference_score(from_network_inputs(inputs)) / BEST)


def _grid(points: int) -> Array:
    return np.linspace(0, 1, points)[np.indices([points] * len(FACTORS)).reshape(len(FACTORS), -1).T]
