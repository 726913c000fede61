"""Keyed hashing, and the hash index that every bounded table uses.

A 63-bit keyed hash stands for the thing hashed. The key is secret, so a sender cannot aim at a collision,
and by chance one happens less than once in 10**13 look-ups.
"""

import secrets

import numpy as np

from netwatch.compiling import Array, Record, inner
from netwatch.intrinsics import folded_product, prefetch

SECRET = np.dtype([("left", "i8"), ("right", "i8")])
CELL = np.dtype([("key", "i8"), ("value", "i4")])
EMPTY = 0
_SPREAD = 0x5851F42D4C957F2D  # any odd number with its bits well mixed


def new_secret() -> Array:
    return np.frombuffer(bytearray(secrets.token_bytes(SECRET.itemsize)), SECRET)


def new_index(capacity: int) -> Array:
    """An index that is at most half full with `capacity` keys. Its owner must never store more."""
    return np.zeros(1 << (2 * capacity - 1).bit_length(), CELL)


@inner
def hash_pair(secret: Record, left: int, right: int) -> int:
    """Never EMPTY."""
    return folded_product(folded_product(left ^ secret.left, right ^ secret.right), _SPREAD) | 1


@inner
def _home(index: Array, key: int) -> int:
    return (key >> 1) & (len(index) - 1)


@inner
def prefetch_key(index: Array, key: int) -> None:
    prefetch(index, _home(index, key))


@inner
def likely_value(index: Array, key: int) -> int:
    """The key's value unless it has collided: good enough to prefetch by, and free of branches."""
    return index[_home(index, key)].value


@inner
def locate(index: Array, key: int) -> int:
    """The position of the cell that holds `key`, or of the empty cell where it belongs."""
    at = _home(index, key)
    while index[at].key != key and index[at].key != EMPTY:
        at = (at + 1) & (len(index) - 1)
    return at


@inner
def vacate(index: Array, gap: int) -> None:
    """Empty a cell, and move later keys back so that no search stops short at it."""
    mask = len(index) - 1
    at = (gap + 1) & mask
    while index[at].key != EMPTY:
        cell = index[at]
        if (at - _home(index, cell.key)) & mask >= (at - gap) & mask:
            index[gap] = cell
            gap = at
        at = (at + 1) & mask
    index[gap].key = EMPTY
    index[gap].value = 0
