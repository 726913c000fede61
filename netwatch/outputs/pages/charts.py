"""Geometry for the templates' SVG. Places are percentages, so that a chart stretches and its labels do not."""

import math
from collections.abc import Iterable
from typing import NamedTuple


class Tick(NamedTuple):
    at: float
    label: str


class Scale(NamedTuple):
    """From the left, or the top, to the other end."""

    first: float
    last: float

    def at(self, value: float) -> float:
        return round(min(max(0, 100 * (value - self.first) / (self.last - self.first)), 100), 2)


class Chart(NamedTuple):
    title: str
    summary: str
    line: str  # an SVG path; empty if nothing was measured
    area: str
    y_ticks: list[Tick]


def round_up(value: float) -> float:
    """To a number whose half is round too."""
    power = 10 ** math.floor(math.log10(value))
    return next(step * power for step in (1, 2, 3, 4, 6, 8, 10) if step * power >= value or step == 10)


def paths(runs: Iterable[list[tuple[float, float]]]) -> tuple[str, str]:
    """A line through each run of places, and the area under them. A run of one place shows as a dot."""
    line = area = ""
    for run in runs:
        places = " ".join(f"{x:g},{y:g}" for x, y in run)
        line += f"M{places}h0"
        area += f"M{run[0][0]:g},100 {places}V100z"
    return line, area
