"""Finds a steady climb or fall.

The recent past is cut into eight blocks, of 1, 2, 4 ... 128 rows each. There is a trend where the blocks' means lie
on a line and the series is still on it. Noise, spikes and a single step all fit a line too badly.
"""

import math

import numpy as np

from netwatch.compiling import Array, Record, inner

_BLOCKS, _SCALES = 8, 8
_KEPT = _BLOCKS << (_SCALES - 1)
_MIDDLE = (_BLOCKS - 1) / 2
_SUM_OF_SQUARES = _BLOCKS * (_BLOCKS**2 - 1) / 12  # of the blocks' places about the middle
_EVIDENCE_TO_START, _EVIDENCE_TO_GO_ON = 9.0, 6.0  # slopes in standard errors; a single step reaches 5.5
_EVIDENCE_FROM_EIGHT_ROWS = 0.5  # counts for less, because a wandering series often runs straight for so long
_STRAY_SPREADS, _STRAY_SHARE = 3.0, 0.05  # how far the series may be from the line: noise, and a share of the rise
_LEAST_SHARE = 0.02  # a smaller change of the value is no trend
# A series that merely wanders also makes lines, but its blocks scatter by more than its rows' noise accounts for.
_SURE_EVIDENCE, _SURE_SIZE, _SURE_SCATTER = 40.0, 4, 1.5
_REACH = 2  # a line is followed for at most this many times its own length

LINE = np.dtype([("now", "f8"), ("slope", "f8"), ("reach", "i8"), ("direction", "i8"), ("is_sure", "?")])


def new_block_means() -> Array:
    """For each size of block, the mean of the one that ends at each of the latest rows."""
    return np.zeros((_SCALES, _KEPT))


@inner
def follow_trend(line: Record, means: Array, earlier: int, level: Record, least_change: float) -> None:
    """`earlier` counts the rows before this one. Without a trend, the line's direction is 0."""
    _add_row(means, earlier, level.despiked)
    before, best = line.direction, 0.0
    line.direction = 0
    for scale in range(_SCALES):
        size = 1 << scale
        if earlier + 1 < _BLOCKS * size:
            break
        mean, step, scatter = _fit(means, scale, earlier)
        rise, direction = abs(step) * _BLOCKS, 1 if step > 0 else -1
        if rise < max(least_change, _LEAST_SHARE * mean):
            continue
        evidence = abs(step) * math.sqrt(_SUM_OF_SQUARES) / max(scatter, least_change / 1000)
        evidence *= 1.0 if scale else _EVIDENCE_FROM_EIGHT_ROWS
        if evidence < max(best, _EVIDENCE_TO_GO_ON if direction == before else _EVIDENCE_TO_START):
            continue
        slope = step / size
        now = mean + step * _MIDDLE + slope * (size + 1) / 2  # despiking lags by a row
        if abs(level.despiked + slope - now) <= _STRAY_SPREADS * level.spread + _STRAY_SHARE * rise:
            best = evidence
            line.now, line.slope, line.reach, line.direction = now, slope, _REACH * _BLOCKS * size, direction
            is_only_noise = size >= _SURE_SIZE and scatter * math.sqrt(size) <= _SURE_SCATTER * level.jitter
            line.is_sure = is_only_noise or evidence >= _SURE_EVIDENCE


@inner
def _add_row(means: Array, row: int, value: float) -> None:
    means[0, row % _KEPT] = value
    for scale in range(1, _SCALES):
        halfway = max(row - (1 << (scale - 1)), 0)
        means[scale, row % _KEPT] = (means[scale - 1, row % _KEPT] + means[scale - 1, halfway % _KEPT]) / 2


@inner
def _fit(means: Array, scale: int, row: int) -> tuple[float, float, float]:
    """Least squares: the mean, the step from block to block, and the scatter about the line."""
    newest = means[scale, row % _KEPT]
    total = squares = moment = 0.0
    for block in range(1, _BLOCKS):
        offset = means[scale, (row - (block << scale)) % _KEPT] - newest
        total += offset
        squares += offset * offset
        moment += offset * (_MIDDLE - block)
    unexplained = squares - total * total / _BLOCKS - moment * moment / _SUM_OF_SQUARES
    return newest + total / _BLOCKS, moment / _SUM_OF_SQUARES, math.sqrt(max(unexplained, 0.0) / (_BLOCKS - 2))
