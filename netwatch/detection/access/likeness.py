"""Describes a request by what became of the earlier ones that were like it.

A view is one way to be alike: the same value of one attribute, of two, of all but one, or of all.
Two logistic regressions sum the views up. One has a weight for each value, and one a trust in each view's grant rate.
"""

import math
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel, outlined
from netwatch.detection.access.history import ENTRIES, ENTRY, bucket_of, claim, count, find, support
from netwatch.hashing import SECRET, hash_pair
from netwatch.intrinsics import prefetch
from netwatch.learning.online_step import sigmoid

MOST_PAIRS = 496  # all those of 32 attributes
NO_ATTRIBUTE = -1
_SINGLE, _PAIR, _ALL_BUT = range(3)
_KINDS = 3
_VIEW = np.dtype([("kind", "i8"), ("first", "i8"), ("second", "i8")])
_TRUST = np.dtype([("weight", "f8"), ("surprise", "f8")])
_SIGHT = np.dtype([("key", "i8"), ("evidence", "f8"), ("familiarity", "f8")])

# The inputs: three for the whole request, some for each kind of view, and some for each attribute.
_BY_VALUES, _BY_VIEWS, _BASE, _OVERALL = range(4)
_MEAN, _WORST, _BEST, _KNOWN, _PER_KIND = range(5)
_EVIDENCE, _FAMILIARITY, _PER_ATTRIBUTE = range(3)
_FIRST_ATTRIBUTE = _OVERALL + _KINDS * _PER_KIND

TUNE = np.array([2.0, 0.3, 0.3, 0.05, 1.0, 0.5, 0.3, 0.3, 0.98, 1.0, 0.5])
_BASE_ROWS = 1000
_TRUST_DECAY = 0.9995


class Knowledge(NamedTuple):
    table: Array
    trust: Array  # in each view's evidence, then in its familiarity, then the two regressions' biases
    base: Array  # one number: the share granted lately
    secret: Array


class _Sight(NamedTuple):
    views: Array
    shares: Array  # by kind: one over its number of views
    parts: Array  # each attribute's hash, and 0 for NO_ATTRIBUTE
    seen: Array  # by view
    tune: Array


def _views(attributes: int) -> Array:
    """Where pairs are too many, those of columns near each other are kept."""
    columns = range(attributes)
    singles = [(_SINGLE, column, NO_ATTRIBUTE) for column in columns]
    pairs = [(_PAIR, column, column + gap) for gap in columns[1:] for column in columns[:-gap]]
    all_but = [(_ALL_BUT, column, NO_ATTRIBUTE) for column in columns if attributes > 3]
    whole = [(_ALL_BUT, NO_ATTRIBUTE, NO_ATTRIBUTE)] * (attributes > 2)
    return np.array(singles + pairs[:MOST_PAIRS] + all_but + whole, _VIEW)


class Likeness:
    def __init__(self, attributes: int, seed: int, entries: int = ENTRIES) -> None:
        views = _views(attributes)
        shares = 1 / np.bincount(views["kind"], minlength=_KINDS).clip(1)
        secret = np.random.default_rng(seed).integers(2**63, size=2).view(SECRET)
        trust = np.zeros(2 * len(views) + 2, _TRUST)
        trust["weight"][: len(views)] = 1 / len(views)
        self.inputs = _FIRST_ATTRIBUTE + _PER_ATTRIBUTE * attributes
        self.knowledge = Knowledge(np.zeros(entries, ENTRY), trust, np.full(1, 0.5), secret)
        self._sight = _Sight(views, shares, np.zeros(attributes + 1, np.int64), np.zeros(len(views), _SIGHT), TUNE)

    def describe_and_learn(self, identifiers: Array, granted: Array, learned: int) -> tuple[Array, Array]:
        """Each row's inputs for the network and the attributes most against it, from the rows before it alone."""
        inputs, against = np.zeros((len(granted), self.inputs)), np.full((len(granted), 2), NO_ATTRIBUTE)
        _describe_and_learn(self.knowledge, self._sight, _signed(identifiers), granted, learned, inputs, against)
        return inputs, against

    def counts(self, identifiers: Array) -> Array:
        """How often each attribute's value was granted, and how often denied."""
        counts = np.zeros((2, len(identifiers)), np.int64)
        _counts(self.knowledge, self._sight, _signed(identifiers), counts)
        return counts


def _signed(identifiers: Array) -> Array:
    return np.require(identifiers, np.uint64, "CW").view(np.int64)


@outlined
def _set_keys(knowledge: Knowledge, sight: _Sight, identifiers: Array) -> None:
    secret, parts, whole = knowledge.secret[0], sight.parts, 0
    for attribute in range(len(identifiers)):
        parts[attribute] = hash_pair(secret, identifiers[attribute], attribute)
        whole ^= parts[attribute]
    for at in range(len(sight.views)):
        view = sight.views[at]
        values = parts[view.first] ^ parts[view.second] ^ (whole if view.kind == _ALL_BUT else 0)
        sight.seen[at].key = hash_pair(secret, values, at)
        prefetch(knowledge.table, bucket_of(knowledge.table, sight.seen[at].key))


@kernel
def _counts(knowledge: Knowledge, sight: _Sight, identifiers: Array, counts: Array) -> None:
    _set_keys(knowledge, sight, identifiers)
    for attribute in range(len(identifiers)):
        at = find(knowledge.table, sight.seen[attribute].key)
        if at >= 0:
            counts[0, attribute], counts[1, attribute] = knowledge.table[at].granted, knowledge.table[at].denied


@inner
def _log_odds(share: float) -> float:
    return math.log((share + 0.002) / (1.002 - share))


@inner
def _look_up(knowledge: Knowledge, sight: _Sight) -> float:
    """Fills in what each view shows, and gives the sum of the values' weights."""
    base, total = knowledge.base[0], 0.0
    base_odds = _log_odds(base)
    for view in range(len(sight.seen)):
        seen = sight.seen[view]
        seen.evidence = seen.familiarity = 0.0
        at = find(knowledge.table, seen.key)
        if at >= 0:
            entry = knowledge.table[at]
            requests = support(entry)
            share = base + (entry.lately - base) * requests / (requests + sight.tune[0])
            seen.evidence = _log_odds(share) - base_odds
            seen.familiarity = requests / (requests + sight.tune[9])
            total += entry.weight
    return total


@inner
def _weigh_views(trust: Array, sight: _Sight, against: Array) -> float:
    total = worst = 0.0
    for at in range(len(sight.seen)):
        seen, view = sight.seen[at], sight.views[at]
        voice = trust[at].weight * seen.evidence
        total += voice + trust[len(sight.seen) + at].weight * seen.familiarity
        if voice < worst and seen.evidence < 0 and view.kind != _ALL_BUT:
            worst, against[0], against[1] = voice, view.first, view.second
    return total


@inner
def _summarise(sight: _Sight, inputs: Array) -> None:
    for at in range(len(sight.seen)):
        seen, kind = sight.seen[at], sight.views[at].kind
        evidence = seen.evidence * sight.tune[6]
        summary = inputs[_OVERALL + kind * _PER_KIND :]
        summary[_MEAN] += evidence * sight.shares[kind]
        summary[_WORST] = min(summary[_WORST], evidence)
        summary[_BEST] = max(summary[_BEST], evidence)
        summary[_KNOWN] += (seen.familiarity - 0.5) * sight.shares[kind]
        if kind == _SINGLE:
            inputs[_FIRST_ATTRIBUTE + at * _PER_ATTRIBUTE + _EVIDENCE] = seen.evidence * sight.tune[7]
            inputs[_FIRST_ATTRIBUTE + at * _PER_ATTRIBUTE + _FAMILIARITY] = (seen.familiarity - 0.5) * sight.tune[10]


@inner
def _adjust(term: Record, error: float, rate: float, decay: float, floor: float) -> None:
    """AdaGrad that forgets, so that no weight sets hard."""
    term.surprise = decay * term.surprise + error * error
    term.weight += rate * error / math.sqrt(floor + term.surprise)


@inner
def _learn(knowledge: Knowledge, sight: _Sight, granted: float, now: int, by_values: float, by_views: float) -> None:
    table, trust, views, tune = knowledge.table, knowledge.trust, len(sight.seen), sight.tune
    values_error, views_error = granted - sigmoid(by_values), granted - sigmoid(by_views)
    scale = 7 / math.sqrt(views)
    for at in range(views):
        seen = sight.seen[at]
        entry = table[claim(table, seen.key, now)]
        count(entry, granted, now)
        _adjust(entry, values_error, tune[1] * scale / 3, tune[8], tune[2])
        _adjust(trust[at], views_error * seen.evidence, tune[3] * scale, _TRUST_DECAY, tune[4])
        _adjust(trust[views + at], views_error * seen.familiarity, tune[3] * scale, _TRUST_DECAY, tune[4])
    _adjust(trust[-2], values_error, 0.05, _TRUST_DECAY, 1.0)
    _adjust(trust[-1], views_error, 0.05, _TRUST_DECAY, 1.0)
    knowledge.base[0] += (granted - knowledge.base[0]) / min(now + 2, _BASE_ROWS)


@kernel
def _describe_and_learn(
    knowledge: Knowledge, sight: _Sight, identifiers: Array, granted: Array, learned: int, inputs: Array, against: Array
) -> None:
    for row in range(len(granted)):
        _set_keys(knowledge, sight, identifiers[row])
        base = _log_odds(knowledge.base[0])
        by_values = base + knowledge.trust[-2].weight + _look_up(knowledge, sight)
        by_views = base + knowledge.trust[-1].weight + _weigh_views(knowledge.trust, sight, against[row])
        inputs[row, _BY_VALUES], inputs[row, _BY_VIEWS] = (
            (by_values - base) * sight.tune[5],
            (by_views - base) * sight.tune[5],
        )
        inputs[row, _BASE] = base * sight.tune[5]
        _summarise(sight, inputs[row])
        if not np.isnan(granted[row]):
            _learn(knowledge, sight, granted[row], learned, by_values, by_views)
            learned += 1
