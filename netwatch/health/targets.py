"""Turns the results of probes into each target's round trip, jitter, loss and score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from netwatch.compiling import Array
from netwatch.health.probe_results import LOST, PROBE_RESULT
from netwatch.health.rating import Rating, rate
from netwatch.health.scorer import Scorer
from netwatch.health.stretches import measured
from netwatch.health.usual import UsualRoundTrips, judged_round_trips
from netwatch.units import MINUTE, SECOND

LOSS_PROBES = 60  # the latest, over which loss and jitter are taken
ROUND_TRIP_PROBES = 15
DEAD_PROBES = 5  # lost in a row
FEWEST_PROBES = 3
_NEVER = np.iinfo(np.int64).min


@dataclass(frozen=True)
class TargetHealth:
    round_trip_seconds: float | None
    usual_round_trip_seconds: float | None
    jitter_seconds: float | None
    loss_ratio: float | None
    rating: Rating


class TargetMonitor:
    """A target with no result for `stale_after` is unknown, and starts afresh but for its usual round trip."""

    def __init__(self, scorer: Scorer, names: Sequence[str], stale_after: int = MINUTE) -> None:
        self.scorer, self.stale_after = scorer, stale_after
        self._rows: dict[str, int] = {}
        self._probes, self._usual = np.empty((0, LOSS_PROBES), PROBE_RESULT), UsualRoundTrips(0)
        self.set_targets(names)

    def set_targets(self, names: Sequence[str]) -> None:
        """Those that stay keep their history."""
        rows, usuals = {name: row for row, name in enumerate(dict.fromkeys(names))}, self.usuals()
        probes = np.full((len(rows), LOSS_PROBES), np.array((_NEVER, LOST), PROBE_RESULT))
        for name in rows.keys() & self._rows.keys():
            probes[rows[name]] = self._probes[self._rows[name]]
        self._rows, self._probes, self._usual = rows, probes, UsualRoundTrips(len(rows))
        self._usual.paths["key"] = np.arange(len(rows))
        self.restore(usuals)

    def usuals(self) -> dict[str, tuple[int, float]]:
        """What `restore` takes."""
        paths = zip(self._rows, self._usual.paths, strict=True)
        return {name: (int(path["samples"]), float(path["level"])) for name, path in paths}

    def restore(self, usuals: Mapping[str, tuple[int, float]]) -> None:
        for name in usuals.keys() & self._rows.keys():
            path = self._usual.paths[self._rows[name]]
            path["samples"], path["level"] = usuals[name]

    def observe(self, results: Mapping[str, Array]) -> None:
        """Takes PROBE_RESULT rows by target, in any order."""
        known = {self._rows[name]: rows for name, rows in results.items() if name in self._rows and len(rows)}
        if not known:
            return
        rows = np.repeat(list(known), [len(each) for each in known.values()])
        new = np.frombuffer(b"".join(each.tobytes() for each in known.values()), PROBE_RESULT)
        self._usual.follow(rows, new["sent"], new["round_trip"] / SECOND)
        # A lost probe is settled after later ones that were answered, so all are put in order of sending.
        owners = np.append(np.repeat(np.arange(len(self._rows)), LOSS_PROBES), rows)
        probes = np.append(self._probes, new)
        order = np.lexsort((probes["sent"], owners))
        ends = np.bincount(owners).cumsum()
        self._probes = probes[order[ends[:, None] + np.arange(-LOSS_PROBES, 0)]]

    def targets(self, now: int) -> dict[str, TargetHealth]:
        """`now` is on the clock of the probes."""
        self._probes[self._probes["sent"][:, -1] < now - self.stale_after] = _NEVER, LOST
        sent, answered = self._probes["sent"] != _NEVER, self._probes["round_trip"] != LOST
        round_trips = np.where(answered, self._probes["round_trip"] / SECOND, np.nan)
        probes, lost = sent.sum(axis=1), (sent & ~answered).sum(axis=1)
        dead = (sent & ~answered)[:, -DEAD_PROBES:].all(axis=1)
        median = np.where(dead, np.nan, _medians(round_trips[:, -ROUND_TRIP_PROBES:]))
        rows = np.arange(len(probes))
        usual = self._usual.follow(rows, np.zeros_like(rows), np.full(len(rows), np.nan))
        # One lost probe in 60 is weak evidence of 1.7% loss.
        supported_loss = _ratios(lost - np.sqrt(lost), probes)
        conditions = np.column_stack([judged_round_trips(median, usual), supported_loss, np.full(len(rows), np.nan)])
        conditions[(probes < FEWEST_PROBES) | (lost == probes)] = np.nan
        conditions[dead, 1] = 1
        steps = np.abs(np.diff(round_trips, axis=1))
        jitter = np.where(dead, np.nan, _ratios(np.nansum(steps, axis=1), (steps >= 0).sum(axis=1)))
        figures = zip(median, usual, jitter, _ratios(lost, probes), strict=True)
        ratings = rate(self.scorer, conditions, dead)
        return {
            name: TargetHealth(measured(round_trip), measured(usually), measured(swing), measured(loss), rating)
            for name, (round_trip, usually, swing, loss), rating in zip(self._rows, figures, ratings, strict=True)
        }


def _ratios(parts: Array, wholes: Array) -> Array:
    return parts / np.where(wholes > 0, wholes, np.nan)


def _medians(values: Array) -> Array:
    """Of each row's known values."""
    ordered, counts, rows = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1), np.arange(len(values))
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
