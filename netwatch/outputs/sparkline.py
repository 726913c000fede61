"""Health over time as one line of a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console, ConsoleOptions
from rich.text import Text

from netwatch.health.report import Point
from netwatch.health.scales import BEST, level_of

LEVEL_COLOURS = {"good": "green", "fair": "yellow", "poor": "red", "bad": "red", "unknown": "default"}
MOST_CELLS = 48
BARS, ASCII_BARS, UNKNOWN = "▁▂▃▄▅▆▇█", "__--==##", "?"


class Sparkline:
    """Each cell shows the worst score in its share of the time."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        bars, line = ASCII_BARS if options.ascii_only else BARS, Text("over time ")
        for score in self._cells():
            bar = UNKNOWN if score is None else bars[min(int(score / BEST * len(bars)), len(bars) - 1)]
            line.append(bar, LEVEL_COLOURS[level_of(score)])
        yield line

    def _cells(self) -> list[float | None]:
        points = self._points
        count, first = min(len(points), MOST_CELLS), min(point.start for point in points)
        span = max(point.end for point in points) - first + 1
        scores: list[list[float]] = [[] for _ in range(count)]
        for point in points:
            # The cell of its middle, and those whose middles it covers.
            start, end = ((time - first) * count / span for time in (point.start, point.end))
            for cell in {min(int((start + end) / 2), count - 1), *range(round(start), round(end))}:
                scores[cell] += [] if point.score is None else [point.score]
        return [min(cell, default=None) for cell in scores]
