"""The daemon's own page. It reads the views that the metrics read, and so never waits for a pipeline."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from netwatch.daemon.metrics import Status
from netwatch.daemon.situation import SituationView
from netwatch.detection.incident import Incident
from netwatch.detection.ledger import Changes
from netwatch.health.forecast.outlook import TRENDS
from netwatch.health.report import Point
from netwatch.health.stretches import measured
from netwatch.outputs.pages.incidents import grouped
from netwatch.outputs.pages.rendering import WORDS, render
from netwatch.outputs.pages.timeline import MEASURES, Expected, Measure, timeline_of
from netwatch.outputs.pages.verdict import verdict_of
from netwatch.units import HOUR, SECOND

REFRESH_SECONDS, CACHE_SECONDS = 10, 5
MOST_OPEN_LISTED, MOST_CLOSED = 100, 50
FURTHEST_DRAWN = HOUR  # a forecast further off would squeeze the past out of the timeline
_UTILIZATION = Measure("utilization_ratio", "Utilisation", WORDS["percent"], 1)
_FORECAST_OF = {
    "score": "score",
    "loss_ratio": "loss",
    "round_trip_seconds": "round_trip",
    "utilization_ratio": "utilization",
}


class Page:
    """Any thread may call it. `fault` says what has stalled, if anything."""

    def __init__(self, status: Callable[[], Status], fault: Callable[[], str | None]) -> None:
        self._status, self._fault = status, fault
        self._closed: list[Incident] = []
        self._cached: dict[bool, tuple[float, bytes]] = {}
        self._noting, self._rendering = threading.Lock(), threading.Lock()

    def note(self, changes: Changes) -> None:
        changed = {each.id: each for each in (*changes.new, *changes.updated, *changes.silenced)}
        with self._noting:
            kept = [each for each in self._closed if each.id not in changed]
            self._closed = [*kept, *(each for each in changed.values() if each.status == "closed")][-MOST_CLOSED:]

    def html(self, is_paused: bool) -> bytes:
        with self._rendering:
            if is_paused not in self._cached or time.monotonic() > self._cached[is_paused][0]:
                body = self._render(is_paused)
                self._cached[is_paused] = time.monotonic() + CACHE_SECONDS, body
            return self._cached[is_paused][1]

    def _render(self, is_paused: bool) -> bytes:
        status, stall, now = self._status(), self._fault(), time.time_ns()
        situation, views = status.situation.view, [sensor.view for sensor in status.sensors]
        watched = {name: each for sensor in status.sensors for name, each in sensor.source.status().items()}
        inputs = watched | {watch.name: watch.source.status() for watch in status.access}
        faults = [stall] if stall else []
        for kind, parts in ("input", inputs), ("output", status.outputs):
            faults += [f"the {kind} {name} is down" for name, each in parts.items() if not each.is_up]
        groups = grouped((each for view in views for each in view.open), most=MOST_OPEN_LISTED)
        closed = grouped(self._closed, "closed")
        blindness = "" if any(each.received for each in watched.values()) else "No traffic has arrived yet"
        verdict = verdict_of(
            groups,
            situation.whole.score,
            situation.whole.cause,
            noun="open incident",
            blindness=blindness if watched else "No traffic is watched for attacks",
            doubt=_first_of(faults),
        )
        forecasts, horizon = list(_forecasts(situation)), status.situation.horizon_seconds * SECOND
        drawn = {measure.field: each for measure, each, _ in forecasts if horizon <= FURTHEST_DRAWN}
        return render(
            "present.html",
            now=now,
            is_paused=is_paused,
            refresh_seconds=REFRESH_SECONDS,
            status=status,
            views=views,
            whole=situation.whole,
            latest=situation.history[-1] if situation.history else Point(now, now, None, None, None, None, None),
            verdict=verdict,
            faults=faults,
            inputs=inputs,
            groups=groups,
            closed=closed,
            timeline=timeline_of(situation.history, groups + closed, (), horizon if drawn else 0, drawn),
            forecasts=[(measure.title, measure.words, each, trend) for measure, each, trend in forecasts],
            targets=sorted(situation.targets.items(), key=lambda pair: pair[1].rating.score or 0),
        )


def _first_of(faults: Sequence[str]) -> str:
    return f"{faults[0]}, among other faults" if faults[1:] else "".join(faults)


def _forecasts(situation: SituationView) -> Iterator[tuple[Measure, Expected, str]]:
    for measure in (*MEASURES, _UTILIZATION):
        if situation.forecasts and measure.field in _FORECAST_OF:
            value, low, high, trend = (each[0] for each in getattr(situation.forecasts, _FORECAST_OF[measure.field]))
            if not math.isnan(value):
                yield measure, Expected(float(value), measured(low), measured(high)), TRENDS[int(trend)]
