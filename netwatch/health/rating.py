"""Scores with their causes, and the score of a whole that is made of parts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.health.scales import BEST, FACTORS, level_of
from netwatch.health.scorer import Scorer
from netwatch.health.stretches import measured

CAUSES = (*FACTORS, "outage")
LEAST_COST = 2  # points: less is not worth naming


class Rating(NamedTuple):
    score: float | None
    cause: str | None  # the factor that costs most, if any costs much
    conditions: Array  # as they were scored

    @property
    def level(self) -> str:
        return level_of(self.score)

    def rules(self, scorer: Scorer) -> tuple[str, ...]:
        """The strongest, as sentences. An outage is not the fuzzy network's verdict."""
        return () if self.score is None or self.cause == "outage" else tuple(scorer.strongest_rules(self.conditions))


UNKNOWN = Rating(None, None, np.full(len(FACTORS), np.nan))


def scores_of(scorer: Scorer, conditions: Array, outage: Array) -> Array:
    return np.where(outage, 0.0, scorer.score(conditions))


def costs_of(scorer: Scorer, conditions: Array, outage: Array) -> Array:
    """A column for each of CAUSES."""
    return np.column_stack([scorer.costs(conditions), 2 * BEST * outage])


def rate(scorer: Scorer, conditions: Array, outage: Array) -> list[Rating]:
    scores, costs = scores_of(scorer, conditions, outage), costs_of(scorer, conditions, outage)
    named = (costs.max(axis=1) >= LEAST_COST) & ~np.isnan(scores)
    causes = [CAUSES[worst] if is_named else None for worst, is_named in zip(costs.argmax(axis=1), named, strict=True)]
    return list(map(Rating, map(measured, scores), causes, conditions, strict=True))


def lower(first: Rating, second: Rating) -> Rating:
    return first if second.score is None or (first.score is not None and first.score <= second.score) else second


def rate_whole(parts: Sequence[Rating]) -> Rating:
    """Halfway between the mean and the worst, so that no number of healthy parts hides a dead one."""
    known = [(part.score, number) for number, part in enumerate(parts) if part.score is not None]
    if not known:
        return UNKNOWN
    lowest, worst = min(known)
    return parts[worst]._replace(score=round((lowest + sum(score for score, _ in known) / len(known)) / 2, 1))
