"""What became of earlier requests, for each value or combination of values, in a table of fixed size."""

import numpy as np

from netwatch.compiling import Array, Record, inner
from netwatch.hashing import EMPTY

ENTRY = np.dtype(
    [
        ("key", "i8"),
        ("granted", "u4"),
        ("denied", "u4"),
        ("seen", "u4"),  # the number of the last row that had it, modulo 2**32
        ("lately", "f4"),  # the share granted, with the latest requests counting most
        ("latest", "f4"),  # the same over only the last two or so
        ("weight", "f4"),  # in a logistic regression over all entries
        ("surprise", "f4"),  # its recent squared errors, which slow the weight down
    ]
)
ENTRIES = 2**21  # 72 MiB
_BUCKET = 8
_PATIENCE_ROWS = 2**17  # an entry that was not seen for this long counts half when room is needed
_WORD = 2**32 - 1
_LATELY_REQUESTS, _LATEST_REQUESTS = 32, 1.5
_CHANCE_SWING = 0.08  # of the share granted lately


@inner
def bucket_of(table: Array, key: int) -> int:
    return ((key >> 1) * _BUCKET) & (len(table) - 1)


@inner
def support(entry: Record) -> float:
    return float(entry.granted) + float(entry.denied)


@inner
def share_granted(entry: Record) -> float:
    """That of all its requests, which is the steadier, as far as the share granted lately bears it out."""
    overall = entry.granted / support(entry)
    return float(min(max(overall, entry.lately - _CHANCE_SWING), entry.lately + _CHANCE_SWING))


@inner
def find(table: Array, key: int) -> int:
    """The key's position, or -1."""
    start = bucket_of(table, key)
    for at in range(start, start + _BUCKET):
        if table[at].key == key:
            return at
        if table[at].key == EMPTY:
            break
    return -1


@inner
def claim(table: Array, key: int, now: int) -> int:
    """The key's position. In a full bucket it replaces the entry with the least support for its age."""
    start = bucket_of(table, key)
    weakest, least = start, np.inf
    for at in range(start, start + _BUCKET):
        entry = table[at]
        if entry.key == key:
            return at
        worth = support(entry) / (_PATIENCE_ROWS + ((now - entry.seen) & _WORD))
        if worth < least:
            weakest, least = at, worth
        if entry.key == EMPTY:
            break
    entry = table[weakest]
    entry.key = key
    entry.granted = entry.denied = 0
    entry.lately = entry.latest = entry.weight = entry.surprise = 0
    return weakest


@inner
def count(entry: Record, granted: float, now: int) -> None:
    if granted:
        entry.granted = min(entry.granted + 1, _WORD)
    else:
        entry.denied = min(entry.denied + 1, _WORD)
    entry.lately += (granted - entry.lately) / min(support(entry), _LATELY_REQUESTS)
    entry.latest += (granted - entry.latest) / min(support(entry), _LATEST_REQUESTS)
    entry.seen = now & _WORD
