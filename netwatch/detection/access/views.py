"""The ways in which two requests can be alike: in one attribute, in two, in all, or in all but one or two."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, outlined
from netwatch.hashing import hash_pair

NO_ATTRIBUTE = -1
SINGLE, PAIR, ALL_BUT, KINDS = range(4)
_MOST_PAIRS = 496  # all those of 32 attributes
_VIEW = np.dtype([("kind", "i8"), ("first", "i8"), ("second", "i8")])


class Views(NamedTuple):
    kinds: Array  # the single attributes come first, in their order
    shares: Array  # by kind: one over its number of views
    parts: Array  # the request's hash for each attribute, and then 0 for NO_ATTRIBUTE
    keys: Array  # the request's hash in each view


def new_views(attributes: int) -> Views:
    """Where pairs are too many, those of columns near each other are kept. No view repeats another."""
    columns = range(attributes)
    singles = [(column, NO_ATTRIBUTE) for column in columns]
    pairs = [(column, column + gap) for gap in columns[1:] for column in columns[:-gap]][:_MOST_PAIRS]
    left_out = [(NO_ATTRIBUTE, NO_ATTRIBUTE)] * (attributes > 2) + singles * (attributes > 3)
    left_out += pairs * (4 < attributes <= 16)
    groups = {SINGLE: singles, PAIR: pairs, ALL_BUT: left_out}
    kinds = np.array([(kind, *which) for kind, group in groups.items() for which in group], _VIEW)
    shares = np.array([1 / max(len(group), 1) for group in groups.values()])
    return Views(kinds, shares, np.zeros(attributes + 1, np.int64), np.zeros(len(kinds), np.int64))


@outlined
def set_keys(views: Views, secret: Record, identifiers: Array) -> None:
    whole = 0
    for attribute in range(len(identifiers)):
        views.parts[attribute] = hash_pair(secret, identifiers[attribute], attribute)
        whole ^= views.parts[attribute]
    for at in range(len(views.keys)):
        view = views.kinds[at]
        values = views.parts[view.first] ^ views.parts[view.second] ^ (whole if view.kind == ALL_BUT else 0)
        views.keys[at] = hash_pair(secret, values, at)
