"""Silences or raises incidents that are like marked ones. It is made from the marks alone, and never changes."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from netwatch.detection.feedback.likeness import actors, family
from netwatch.detection.feedback.marks import Mark
from netwatch.detection.feedback.tolerance import Tolerance
from netwatch.detection.incident import SEVERITIES, Incident

MOST_COMPARED = 32  # of the marks on one source, the latest


class _Precedent(NamedTuple):
    number: int  # in the order of marking
    mark: Mark
    tolerance: Tolerance

    @property
    def is_false_alarm(self) -> bool:
        return self.mark.verdict == "false_alarm"

    def covers(self, incident: Incident) -> bool:
        return self.tolerance.allows(incident, self.mark.incident)

    def is_reached_by(self, incident: Incident) -> bool:
        return self.tolerance.allows(self.mark.incident, incident)


class Advice:
    def __init__(self, marks: Sequence[Mark]) -> None:
        self.marks = marks
        self._by_actor: dict[tuple[str, str | None], list[_Precedent]] = defaultdict(list)
        # Each has its own tolerance, so that patience with one scanner makes room for no other.
        tolerances: dict[tuple[str, str | None, str | None], Tolerance] = defaultdict(Tolerance)
        for number, mark in enumerate(marks):
            marked = mark.incident
            tolerance = tolerances[family(marked), marked.source, None if marked.source else marked.target]
            earlier = [each for each in self._precedents(marked) if each.is_false_alarm and each.tolerance is tolerance]
            tolerance.learn(marked, [each.mark.incident for each in earlier], mark.verdict == "false_alarm")
            for actor in actors(marked):
                self._by_actor[family(marked), actor].append(_Precedent(number, mark, tolerance))

    def applied_to(self, incident: Incident) -> Incident:
        """The latest mark that fits decides. Short of a confirmed incident's size, a false alarm goes first."""
        precedents = self._precedents(incident)
        for each in precedents:
            if each.is_false_alarm and each.covers(incident):
                return _silenced(incident, each.mark)
            if not each.is_false_alarm and each.is_reached_by(incident):
                return _raised(incident, each.mark)
        begun = (each for each in precedents if not each.is_false_alarm and each.covers(incident))
        return next((_raised(incident, each.mark) for each in begun), incident)

    def _precedents(self, incident: Incident) -> list[_Precedent]:
        """The latest first."""
        keys = {(family(incident), actor) for actor in actors(incident)}
        found = {each.number: each for key in keys for each in self._by_actor.get(key, [])[-MOST_COMPARED:]}
        return [found[number] for number in sorted(found, reverse=True)[:MOST_COMPARED]]


def _silenced(incident: Incident, mark: Mark) -> Incident:
    return dataclasses.replace(_likened(incident, mark, "marked as a false alarm"), status="silenced")


def _raised(incident: Incident, mark: Mark) -> Incident:
    severity = SEVERITIES[min(SEVERITIES.index(incident.severity) + 1, len(SEVERITIES) - 1)]
    return dataclasses.replace(_likened(incident, mark, "confirmed"), severity=severity)


def _likened(incident: Incident, mark: Mark, words: str) -> Incident:
    like = mark.incident.id
    reason = f"{words} by an operator" if like == incident.id else f"like {like}, {words} by an operator"
    return dataclasses.replace(incident, like=like, reasons=(*incident.reasons[:1], reason, *incident.reasons[1:]))
