"""Keeps the reports of episodes, joins them into incidents, and says what has changed."""

import dataclasses
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from netwatch.detection.crowds import can_join_a_crowd, in_order, joined, merged, runs_of_alike
from netwatch.detection.incident import Incident
from netwatch.detection.rules import Crowd
from netwatch.units import SECOND

MOST_CLOSED_MEMBERS = 1000  # of a crowd; more are folded into one

Reports = Mapping[str, Incident | None]  # by id; None for one that is suppressed


class Changes(NamedTuple):
    """An incident that stood alone and no longer does comes once more, as `merged`, `suppressed` or `silenced`."""

    new: tuple[Incident, ...]
    updated: tuple[Incident, ...]
    open: tuple[Incident, ...]
    silenced: tuple[Incident, ...] = ()  # to be stored, and not told; as `merged` once one is back in its crowd


class _Closed(NamedTuple):
    finding: str
    clock: int
    incident: Incident


class Ledger:
    def __init__(self) -> None:
        self._closed: dict[int, _Closed] = {}  # by object: a capture that is given twice repeats its ids
        self._suppressed_closed = 0
        self._told: dict[str, Incident] = {}
        self._silenced: dict[str, Incident] = {}
        self.ever_silenced = 0  # counted by `changes`

    def close(self, finding: str, clock: int, report: Incident | None) -> None:
        if report:
            self._closed[id(report)] = _Closed(finding, clock, report)
        self._suppressed_closed += report is None

    def suppressed(self, current: Reports) -> int:
        return self._suppressed_closed + sum(report is None for report in current.values())

    def kept(self) -> Counter[str]:
        """Closed incidents, by finding."""
        return Counter(each.finding for each in self._closed.values())

    def incidents(self, current: Reports, crowd: Crowd) -> tuple[Incident, ...]:
        return in_order(each for run in self._runs(current, crowd) for each in joined(run, crowd))

    def changes(self, current: Reports, crowd: Crowd, clock: int) -> Changes:
        """Since the last call. What can no longer change is forgotten."""
        runs = self._runs(current, crowd)
        now = {each.id: each for each in in_order(each for run in runs for each in joined(run, crowd))}
        silenced = {each.id: now.pop(each.id) for each in list(now.values()) if each.status == "silenced"}
        members = {each.id for run in runs for each in run}
        for told in self._told.values():
            if told.id in silenced:
                now[told.id] = silenced[told.id]
            elif told.id not in now and (told.id in members or told.id in current or told.status == "open"):
                now[told.id] = dataclasses.replace(told, status="merged" if told.id in members else "suppressed")
        new = tuple(each for each in now.values() if each.id not in self._told)
        updated = tuple(each for each in now.values() if self._told.get(each.id, each) != each)
        untold = tuple(each for each in silenced.values() if each.id not in now and self._silenced.get(each.id) != each)
        untold += tuple(
            dataclasses.replace(each, status="merged", like=None)
            for each in self._silenced.values()
            if each.id in members and each.id not in now and each.id not in silenced
        )
        self.ever_silenced += len(silenced.keys() - self._silenced.keys())
        self._told, self._silenced = now, silenced
        for run in runs:
            self._forget(run, crowd, clock)
        return Changes(new, updated, tuple(each for each in now.values() if each.status == "open"), untold)

    def _runs(self, current: Reports, crowd: Crowd) -> list[list[Incident]]:
        return runs_of_alike(
            [*(each.incident for each in self._closed.values()), *filter(None, current.values())], crowd
        )

    def _forget(self, run: list[Incident], crowd: Crowd, clock: int) -> None:
        closed = [self._closed[id(each)] for each in run if id(each) in self._closed]
        latest = max((each.clock for each in closed), default=clock)
        may_grow = can_join_a_crowd(run[0]) and clock - latest <= crowd.gap_seconds * SECOND
        is_over = len(closed) == len(run) and not may_grow
        if is_over or len(closed) > MOST_CLOSED_MEMBERS:
            for each in closed:
                del self._closed[id(each.incident)]
            if not is_over:
                self.close(closed[0].finding, latest, merged([each.incident for each in closed]))
