"""The latest values, kept in order of size."""

import numpy as np

from netwatch.compiling import Array, inner, outlined

ARRIVED, RANKED = range(2)


def new_window(size: int) -> Array:
    return np.zeros((2, size))


@outlined
def admit(window: Array, earlier: int, value: float) -> int:
    """Add a value to the `earlier` ones, in place of the oldest if there is no room. Returns how many are held."""
    size = window.shape[1]
    held = min(earlier + 1, size)
    at = earlier if earlier < size else _rank_of(window, window[ARRIVED, earlier % size], value)
    window[ARRIVED, earlier % size] = value
    while at > 0 and window[RANKED, at - 1] > value:
        window[RANKED, at] = window[RANKED, at - 1]
        at -= 1
    while at < held - 1 and window[RANKED, at + 1] < value:
        window[RANKED, at] = window[RANKED, at + 1]
        at += 1
    window[RANKED, at] = value
    return held


@inner
def _rank_of(window: Array, leaving: float, coming: float) -> int:
    """Of equal values, the one nearest to where the new one belongs: most losses are zero, and need not move."""
    first, last = 0, window.shape[1]
    while first < last:
        middle = (first + last) // 2
        if window[RANKED, middle] < leaving or (window[RANKED, middle] == leaving and coming > leaving):
            first = middle + 1
        else:
            last = middle
    return first - (coming > leaving)
