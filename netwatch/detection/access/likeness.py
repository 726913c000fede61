"""Describes a request, as inputs for the network, by what became of the earlier ones that were like it."""

import math
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, inner, kernel
from netwatch.detection.access.history import ENTRIES, ENTRY, bucket_of, claim, count, find, share_granted, support
from netwatch.detection.access.regressions import (
    EVIDENCE,
    FAMILIARITY,
    FREQUENCY,
    OWN_WEIGHT,
    SIGNS,
    TURN,
    adjust_trust,
    adjust_value,
    deviation,
    new_trust,
    voice,
)
from netwatch.detection.access.views import ALL_BUT, KINDS, NO_ATTRIBUTE, SINGLE, Views, new_views, set_keys
from netwatch.hashing import SECRET
from netwatch.intrinsics import prefetch
from netwatch.learning.online_step import sigmoid

# The inputs: three log odds for the whole request, four for each kind of view, and two for each attribute.
_BY_VALUES, _BY_TRUST, _BASE, _FIRST_KIND = range(4)
_MEAN, _WORST, _BEST, _KNOWN, _PER_KIND = range(5)
_FIRST_ATTRIBUTE, _PER_ATTRIBUTE = _FIRST_KIND + KINDS * _PER_KIND, 2

_SCALES = (0.75, 0.75, 0.025)  # of the three log odds; the larger an input, the faster its weights learn
_FIRST_GUESS = np.array([0.3, 0.7, 1]) / _SCALES
_EVIDENCE_SCALE, _FAMILIARITY_SCALE = 0.15, 0.3

_BASE_ROWS = 2000
_PRIOR_REQUESTS = 2.5  # a value's share granted starts from this many requests at the overall share
_HALF_FAMILIAR_REQUESTS = 0.5
_BIAS_RATE = 0.01
_DOUBT = 0.02  # keeps log odds finite, and a spotless record from drowning out the other views


class Knowledge(NamedTuple):
    table: Array
    trust: Array
    biases: Array  # of the two regressions
    base: Array  # one number: the share granted lately
    secret: Array


class Described(NamedTuple):
    inputs: Array
    against: Array  # the attribute or pair that spoke most against each row
    ceilings: Array  # the best share granted in any view, or overall: being new must not pass for being legitimate


class Likeness:
    def __init__(self, attributes: int, seed: int, entries: int = ENTRIES) -> None:
        self._views = new_views(attributes)
        self._signs = np.zeros((len(self._views.keys), SIGNS))
        secret = np.random.default_rng(seed).integers(2**63, size=2).view(SECRET)
        trust = new_trust(len(self._signs))
        self.knowledge = Knowledge(np.zeros(entries, ENTRY), trust, np.zeros(2), np.full(1, 0.5), secret)
        self.inputs = _FIRST_ATTRIBUTE + _PER_ATTRIBUTE * attributes
        self.first_guess = np.zeros(self.inputs)  # as weights on the inputs
        self.first_guess[:_FIRST_KIND] = _FIRST_GUESS

    def describe_and_learn(self, identifiers: Array, granted: Array, learned: int) -> Described:
        """Each row, from the rows before it alone."""
        rows = len(granted)
        described = Described(np.zeros((rows, self.inputs)), np.full((rows, 2), NO_ATTRIBUTE), np.zeros(rows))
        _describe_and_learn(self.knowledge, self._views, self._signs, _signed(identifiers), granted, learned, described)
        return described

    def counts(self, identifiers: Array) -> Array:
        """How often each attribute's value was granted, and how often denied."""
        counts = np.zeros((2, len(identifiers)), np.int64)
        _counts(self.knowledge, self._views, _signed(identifiers), counts)
        return counts


def _signed(identifiers: Array) -> Array:
    return np.require(identifiers, np.uint64, ["C", "W"]).view(np.int64)


@kernel
def _counts(knowledge: Knowledge, views: Views, identifiers: Array, counts: Array) -> None:
    set_keys(views, knowledge.secret[0], identifiers)
    for attribute in range(len(identifiers)):
        at = find(knowledge.table, views.keys[attribute])
        if at >= 0:
            counts[0, attribute], counts[1, attribute] = knowledge.table[at].granted, knowledge.table[at].denied


@inner
def _log_odds(share: float) -> float:
    return math.log((share + _DOUBT) / (1 + _DOUBT - share))


@inner
def _look_up(table: Array, keys: Array, base: float, signs: Array) -> tuple[float, float]:
    """Fills in each view's signs, and gives the sum of the values' weights and the ceiling."""
    for view in range(len(keys)):
        prefetch(table, bucket_of(table, keys[view]))
    base_odds, total, ceiling = _log_odds(base), 0.0, base
    for view in range(len(keys)):
        for sign in range(SIGNS):
            signs[view, sign] = 0.0
        at = find(table, keys[view])
        if at >= 0:
            requests = support(table[at])
            share = base + (share_granted(table[at]) - base) * requests / (requests + _PRIOR_REQUESTS)
            signs[view, EVIDENCE] = _log_odds(share) - base_odds
            signs[view, FAMILIARITY] = requests / (requests + _HALF_FAMILIAR_REQUESTS)
            signs[view, FREQUENCY] = math.log(1 + requests)
            signs[view, TURN] = table[at].latest - table[at].lately
            signs[view, OWN_WEIGHT] = table[at].weight * math.sqrt(len(keys))  # its rate was divided by as much
            total += table[at].weight
            ceiling = max(ceiling, table[at].lately)
    return total, ceiling


@inner
def _weigh(trust: Array, views: Views, signs: Array, against: Array) -> float:
    total = worst = 0.0
    for at in range(len(signs)):
        view, evidence = views.kinds[at], voice(trust, signs, at, EVIDENCE)
        for sign in range(SIGNS):
            total += voice(trust, signs, at, sign)
        if evidence < worst and signs[at, EVIDENCE] < 0 and view.kind != ALL_BUT:
            worst, against[0], against[1] = evidence, view.first, view.second
    return total


@inner
def _summarise(trust: Array, views: Views, signs: Array, inputs: Array) -> None:
    for at in range(len(signs)):
        kind = views.kinds[at].kind
        evidence = signs[at, EVIDENCE] * _EVIDENCE_SCALE
        familiarity = deviation(trust, signs, at, FAMILIARITY) * _FAMILIARITY_SCALE
        start = _FIRST_KIND + kind * _PER_KIND
        inputs[start + _MEAN] += evidence * views.shares[kind]
        inputs[start + _WORST] = min(inputs[start + _WORST], evidence)
        inputs[start + _BEST] = max(inputs[start + _BEST], evidence)
        inputs[start + _KNOWN] += familiarity * views.shares[kind]
        if kind == SINGLE:
            start = _FIRST_ATTRIBUTE + at * _PER_ATTRIBUTE
            inputs[start], inputs[start + 1] = evidence, familiarity


@kernel
def _describe_and_learn(
    knowledge: Knowledge,
    views: Views,
    signs: Array,
    identifiers: Array,
    granted: Array,
    learned: int,
    described: Described,
) -> None:
    table, trust, biases, base, secret = knowledge
    inputs, against, ceilings = described
    for row in range(len(granted)):
        set_keys(views, secret[0], identifiers[row])
        base_odds, label = _log_odds(base[0]), granted[row]
        weights, ceilings[row] = _look_up(table, views.keys, base[0], signs)
        by_values = biases[_BY_VALUES] + weights
        by_trust = biases[_BY_TRUST] + _weigh(trust, views, signs, against[row])
        inputs[row, _BY_VALUES] = by_values * _SCALES[_BY_VALUES]
        inputs[row, _BY_TRUST] = by_trust * _SCALES[_BY_TRUST]
        inputs[row, _BASE] = base_odds * _SCALES[_BASE]
        _summarise(trust, views, signs, inputs[row])
        if np.isnan(label):
            continue
        values_error, trust_error = label - sigmoid(base_odds + by_values), label - sigmoid(base_odds + by_trust)
        for view in range(len(signs)):
            entry = table[claim(table, views.keys[view], learned)]
            count(entry, label, learned)
            adjust_value(entry, values_error, len(signs))
        adjust_trust(trust, signs, trust_error, learned)
        biases[_BY_VALUES] += _BIAS_RATE * values_error
        biases[_BY_TRUST] += _BIAS_RATE * trust_error
        base[0] += (label - base[0]) / min(learned + 2, _BASE_ROWS)
        learned += 1
