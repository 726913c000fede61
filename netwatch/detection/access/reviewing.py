"""Runs a log's requests through the scorer, and keeps count of how it went."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.access.quality import DECIMALS, Measures, Quality
from netwatch.detection.access.scorer import AccessScorer
from netwatch.detection.access.suspects import Suspect, Suspects

SETTLING_ROWS = 100  # until so many are learned, a low legitimacy says more of the scorer than of the request


class Requests(NamedTuple):
    lines: Sequence[int]
    titles: Mapping[str, str]  # of every column, by its name
    cells: Mapping[str, Sequence[str]]  # as they were written, by the column's name
    attributes: tuple[str, ...]
    identifiers: Array  # a row for each request, a column for each attribute
    granted: Array  # 1, 0, or NaN for no label


class Scored(NamedTuple):
    legitimacy: Array
    is_reviewed: Array  # granted, and scored once the scorer had settled


class Tally(NamedTuple):
    """Of this run, but for `rows_learned`, which counts earlier runs too."""

    granted: int = 0
    denied: int = 0
    unlabelled: int = 0
    rows_learned: int = 0
    measures: Measures = Measures()

    @property
    def rows(self) -> int:
        return self.granted + self.denied + self.unlabelled


class Review:
    """Without a scorer, it makes one for the first requests' attributes."""

    def __init__(self, scorer: AccessScorer | None, most_suspects: int) -> None:
        self.scorer, self.suspects = scorer, Suspects(most_suspects)
        self._quality, self._counts = Quality(), np.zeros(3, np.int64)

    @property
    def rows_learned(self) -> int:
        return self.scorer.rows_learned if self.scorer else 0

    def take(self, requests: Requests) -> Scored:
        self.scorer = self.scorer or AccessScorer(requests.attributes)
        is_granted, is_labelled = requests.granted == 1, ~np.isnan(requests.granted)
        is_reviewed = is_granted & (self.rows_learned + is_labelled.cumsum() > SETTLING_ROWS)
        judged = self.scorer.judge_and_learn(requests.identifiers, requests.granted)
        legitimacy = judged.legitimacy.round(DECIMALS)
        self._quality.add(legitimacy, requests.granted)
        self._counts += is_granted.sum(), (requests.granted == 0).sum(), (~is_labelled).sum()

        def suspect(row: int) -> Suspect:
            return Suspect(
                float(legitimacy[row]),
                requests.lines[row],
                {title: requests.cells[name][row] for name, title in requests.titles.items()},
                {name: requests.cells[name][row].strip() for name in requests.attributes},
                requests.identifiers[row].copy(),
                tuple(at for at in judged.against[row].tolist() if at >= 0),
            )

        self.suspects.offer(legitimacy, is_reviewed, suspect)
        return Scored(legitimacy, is_reviewed)

    def tally(self) -> Tally:
        granted, denied, unlabelled = self._counts.tolist()
        return Tally(granted, denied, unlabelled, self.rows_learned, self._quality.measures())

    def least_legitimate(self) -> list[tuple[Suspect, list[str]]]:
        return [(each, each.reasons(self.scorer)) for each in self.suspects.lowest() if self.scorer]
