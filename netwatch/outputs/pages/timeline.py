"""Score, bandwidth, loss and round trip on one time axis, with the incidents above them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from netwatch.detection.incident import SEVERITIES
from netwatch.health.report import Point, Spell
from netwatch.health.scales import BEST
from netwatch.health.stretches import INTERVAL
from netwatch.health.timeline import MOST_POINTS
from netwatch.outputs.pages.charts import Chart, Scale, Tick, paths, round_up
from netwatch.outputs.pages.incidents import Group, headline
from netwatch.outputs.pages.rendering import WORDS
from netwatch.units import HOUR, MINUTE, SECOND
from netwatch.wording import moment

DAY = 24 * HOUR
MOST_TIME_TICKS = 8
WIDEST_FITTED = 4  # times the measurements; an interval that reaches higher would flatten them, and is cut off
CELLS = 50  # of a lane; incidents that begin in the same one share a mark
_TIME_STEPS = (
    *(count * unit for unit in (SECOND, MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR for count in (1, 2, 3, 6, 12)),
    *(count * DAY for count in (1, 2, 7, 14, 30, 90, 365, 1461, 7305)),
)


class Measure(NamedTuple):
    field: str  # of a Point
    title: str
    words: Callable[[float | None], str]
    least_top: float  # of its axis, so that next to nothing does not look like much


MEASURES = (
    Measure("score", "Health score", WORDS["score"], BEST),
    Measure("bits_per_second", "Bandwidth", WORDS["rate"], 1000),
    Measure("loss_ratio", "Loss", WORDS["percent"], 0.02),
    Measure("round_trip_seconds", "Round trip", WORDS["seconds"], 0.002),
)


class Expected(NamedTuple):
    value: float
    low: float | None
    high: float | None


class Band(NamedTuple):
    x: float
    width: float
    label: str = ""


class Mark(NamedTuple):
    band: Band
    cell: float  # where its cell begins
    incidents: int
    anchor: str


class Panel(NamedTuple):
    field: str
    chart: Chart
    readings: list[Band]
    forecast: tuple[float, float, float] | None  # places of the value and its interval


@dataclass(frozen=True)
class Timeline:
    points: Sequence[Point]
    ticks: list[Tick]
    panels: list[Panel]
    lanes: dict[str, list[Mark]]  # by severity
    spells: list[Band]
    ahead: Band | None


def timeline_of(
    points: Sequence[Point],
    groups: Sequence[Group],
    spells: Sequence[Spell] = (),
    horizon: int = 0,
    forecasts: Mapping[str, Expected] | None = None,
) -> Timeline | None:
    """`forecasts` are by a Point's fields, for `horizon` after the last point."""
    if not points:
        return None
    start, end = min(point.start for point in points), max(point.end for point in points)
    time = Scale(start, max(end + horizon, start + SECOND))
    reach = max(INTERVAL, (end - start) // MOST_POINTS)
    points = [_without_burst(point) for point in points]
    panels = [_panel(each, points, time, reach, (forecasts or {}).get(each.field)) for each in MEASURES]
    return Timeline(
        points,
        _time_ticks(time),
        sorted(panels, key=lambda panel: not panel.chart.line),
        {severity: marks for severity in reversed(SEVERITIES) if (marks := _marks(groups, severity, time))},
        [_band(time, spell.start, spell.end) for spell in spells],
        _band(time, end, end + horizon) if horizon else None,
    )


def _without_burst(point: Point) -> Point:
    """Two packets a microsecond apart are no gigabit: a rate is taken over at least a second."""
    if point.bits_per_second is None or point.end - point.start >= SECOND:
        return point
    return replace(point, bits_per_second=point.bits_per_second * (point.end - point.start) / SECOND)


def _time_ticks(time: Scale) -> list[Tick]:
    start, end = int(time.first), int(time.last)
    step = next(step for step in _TIME_STEPS if end - start < MOST_TIME_TICKS * step)
    shape = "%H:%M:%S" if step < MINUTE else "%H:%M" if step < DAY else "%b %d" if step < 30 * DAY else "%Y-%m"
    return [
        Tick(time.at(tick), f"{moment(tick):{'%b %d' if step < DAY and tick % DAY == 0 else shape}}")
        for tick in range(start + -start % step, end + 1, step)
    ]


def _band(time: Scale, start: int, end: int, label: str = "") -> Band:
    return Band(time.at(start), round(max(time.at(end) - time.at(start), 0), 2), label)


def _panel(measure: Measure, points: Sequence[Point], time: Scale, reach: int, expected: Expected | None) -> Panel:
    known = [(point, value) for point in points if (value := getattr(point, measure.field)) is not None]
    values, words = [value for _, value in known], measure.words
    if not known:
        return Panel(measure.field, Chart(measure.title, "not measured", "", "", []), [], None)
    top = max(measure.least_top, *values, expected.value if expected else 0)
    if expected and expected.high and expected.high <= WIDEST_FITTED * top:
        top = max(top, expected.high)
    height = Scale(round_up(top), 0)
    runs = (
        [(time.at(edge), height.at(value)) for point, value in run for edge in (point.start, point.end)]
        for run in _unbroken(known, reach)
    )
    summary = " to ".join(dict.fromkeys([words(min(values)), words(max(values))]))
    ticks = [Tick(height.at(value), words(value) if value else "0") for value in (0, height.first / 2, height.first)]
    readings = [_band(time, each.start, each.end, f"{moment(each.start):%H:%M:%S}: {words(v)}") for each, v in known]
    forecast = None
    if expected:
        value, low, high = (height.at(expected.value if each is None else each) for each in expected)
        forecast = value, low, high
    return Panel(measure.field, Chart(measure.title, summary, *paths(runs), ticks), readings, forecast)


def _unbroken(known: list[tuple[Point, float]], reach: int) -> Iterator[list[tuple[Point, float]]]:
    """A line stops where nothing was measured for a while, and where the clock was set back."""
    run = known[:1]
    for point, value in known[1:]:
        if not -SECOND < point.start - run[-1][0].end < reach - SECOND:
            yield run
            run = []
        run.append((point, value))
    yield run


def _marks(groups: Sequence[Group], severity: str, time: Scale) -> list[Mark]:
    """Each links to the worst of its incidents."""
    cells: dict[int, list[tuple[Group, int]]] = {}
    for group in groups:
        for rank, incident in enumerate(group.incidents if group.severity == severity else ()):
            if incident.end >= time.first - INTERVAL:
                cells.setdefault(min(int(time.at(incident.start) * CELLS / 100), CELLS - 1), []).append((group, rank))
    marks = []
    for cell, members in sorted(cells.items()):
        (group, rank), incidents = members[0], [group.incidents[rank] for group, rank in members]
        label = headline(incidents[0]) + (f", and {len(members) - 1:,} more" if members[1:] else "")
        band = _band(time, min(each.start for each in incidents), max(each.end for each in incidents), label)
        marks.append(Mark(band, 100 * cell / CELLS, len(members), group.anchor(rank)))
    return marks
