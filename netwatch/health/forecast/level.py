"""The level that a series sits at: it ignores spikes, and moves at once when the series has really shifted.

The constants were chosen on the tuning series of docs/forecast.md.
"""

import numpy as np

from netwatch.compiling import Record, inner

SITUATIONS = CALM, ROSE, FELL, PLUNGED, UNSETTLED, SHIFTED, SETTLING = range(7)
MEDIAN_ROWS = 31

_FAR = 5.0  # in spreads from the level, as are the next two
_LARGEST_PULL = 2.4
_LARGEST_SPREAD = 4.0
_LEAST_GAIN = 0.085
_SPREAD_GAIN = 0.005
_FIRST_SAMPLES = 5  # before these there is no spread to limit a sample by
_AGREEMENT = 0.3  # two far samples are one new level if they differ by less than this share of the jump

LEVEL = np.dtype(
    [(name, "f8") for name in ("value", "spread", "jitter", "last", "before_last", "despiked")]
    + [(name, "i8") for name in ("samples", "age", "side")]
)


@inner
def follow_level(level: Record, sample: float, resolution: float, plunge: float) -> int:
    """Returns the situation that the sample leaves the series in."""
    if level.samples == 0:
        level.value = level.last = level.before_last = sample
        level.age = level.side = 0
    gap, step = sample - level.value, sample - level.last
    is_still = max(abs(step), abs(level.last - level.before_last)) < resolution
    level.despiked = max(min(sample, level.last), min(max(sample, level.last), level.before_last))
    level.before_last, level.last = level.last, sample
    level.spread = _with_distance(level.spread, abs(gap), level.samples, resolution)  # about the level
    level.jitter = _with_distance(level.jitter, abs(step), level.samples, resolution)  # from row to row
    level.samples += 1

    side = int(gap > _FAR * level.spread) - int(gap < -_FAR * level.spread)
    was_far, level.side = side == level.side, side
    if is_still and abs(gap) > resolution:  # an early shift leaves a spread so wide that nothing seems far
        level.value, level.age, level.side = sample, 1, 0
        return SHIFTED
    if side == 0:
        level.age += 1
        pull = min(max(gap, -_LARGEST_PULL * level.spread), _LARGEST_PULL * level.spread)
        level.value = sample if abs(gap) < resolution else level.value + pull * max(2 / (level.age + 1), _LEAST_GAIN)
        return CALM if level.age > MEDIAN_ROWS // 2 else SETTLING  # while the median is still of the old level
    if not was_far:
        return ROSE if side > 0 else FELL if gap > -plunge else PLUNGED
    level.value, level.age = level.despiked, 1
    if abs(step) > _AGREEMENT * abs(gap):
        return UNSETTLED
    level.side = 0
    return SHIFTED


@inner
def _with_distance(mean: float, distance: float, earlier: int, resolution: float) -> float:
    if earlier > _FIRST_SAMPLES:
        distance = min(distance, _LARGEST_SPREAD * mean)
    return max(mean + max(1 / max(earlier, 1), _SPREAD_GAIN) * (distance - mean), resolution)
