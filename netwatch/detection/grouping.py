"""Groups the verdicts of one finding into episodes, which open, grow and close."""

import heapq
import math
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.episode import Episode
from netwatch.detection.findings import VERDICTS, Finding
from netwatch.detection.history import History, leading_up
from netwatch.detection.precedence import DOUBLINGS, room_factors
from netwatch.detection.rules import Network, Threshold
from netwatch.traffic.features import sliding
from netwatch.units import SECOND

PENDING_VERDICTS = 1 << 17
MOST_OPEN, MOST_KEPT = 1000, 10_000
_END_FACTOR = 0x1B873593CC9E2D51  # folds a finding's ends into one key; an address's own factor would confuse them


def _distinct(culprits: Array) -> Array:
    return np.unique_counts(culprits).values  # by sorting, which is quicker here than `unique`'s hashing


class Grouper:
    def __init__(self, finding: Finding, threshold: Threshold, on_close: Callable[[Episode], None]) -> None:
        self.finding, self._verdict, self._on_close = finding, VERDICTS[finding.name], on_close
        self.episodes: dict[int, Episode] = {}  # by culprit; those gone quiet stay until `close_quiet`
        self._ended: OrderedDict[int, int] = OrderedDict()  # by culprit, the clock of its last closed episode
        self.kept = 0  # incidents that take up room, open or closed
        self.omitted = 0  # verdicts that would have opened an incident, had there been room
        self.set_threshold(threshold)

    def set_threshold(self, threshold: Threshold) -> None:
        """Verdicts that have not opened an incident yet are forgotten."""
        self.threshold = threshold
        self._window, self._quiet = int(threshold.window_seconds * SECOND), int(threshold.quiet_seconds * SECOND)
        weight = np.array([(sliding.SUM, sliding.AS_IS, 0)], sliding.REPORT)
        self._none_quiet_until: float = -math.inf
        self._recent = sliding.new_windows(threshold.verdicts << DOUBLINGS, self._window, PENDING_VERDICTS, 0, weight)

    def close_quiet(self, clock: int) -> None:
        if clock > self._none_quiet_until:
            for culprit in [key for key in self.episodes if not self.is_open(key, clock)]:
                self._close(culprit)
            self._none_quiet_until = min([clock, *(each.clock for each in self.episodes.values())]) + self._quiet

    def _close(self, culprit: int) -> None:
        episode = self.episodes.pop(culprit)
        if self._window > self._quiet:  # only then can the next one look back into it
            self._ended[culprit] = episode.clock
            if len(self._ended) > 2 * MOST_KEPT:
                self._ended.popitem(last=False)
        self._on_close(episode)

    def weigh(self, rows: Array) -> Array:
        """For each row with this verdict, those like it shortly before, over the number that opens an incident."""
        judged = (rows["verdict"] == self._verdict) & ~rows["is_inherited"]
        weights = np.maximum(rows["is_first_verdict"], rows["failed_logins"])
        if self.threshold.packets_per_verdict:
            weights = weights + rows["packets"] // self.threshold.packets_per_verdict
        weights = np.minimum(weights, 255).astype(np.uint8)[np.newaxis]
        # A row that weighs nothing must not push one that does out of the window.
        modes = np.where(judged, np.where(weights[0], sliding.ADD, sliding.LOOK), sliding.SKIP).astype(np.uint8)
        sums, no_members = np.zeros((1, len(rows)), np.uint16), np.empty((0, len(rows)), np.int64)
        sliding.slide(self._recent, modes, rows["clock"].copy(), self._culprits(rows), weights, no_members, sums)
        return sums[0] / self.threshold.verdicts

    def group(
        self, rows: Array, weights: Array, home: Sequence[Network], history: History, explain: Callable[[int], str]
    ) -> None:
        """`weights` is what `weigh` gave, `history` has the rows under 1, and `explain` says why of a record."""
        at, decisive = np.flatnonzero(rows["verdict"] == self._verdict), weights >= 1
        culprits = self._culprits(rows)[at]
        # Ranks cost time, and matter only if the room can run out: each culprit may open one for each quiet time.
        most_new = len(_distinct(culprits[decisive[at]])) * (np.ptp(rows["clock"]) // self._quiet + 1)
        room = np.ones(len(rows)) if self._has_room(1, most_new) else room_factors(rows, weights, home)

        def may_open(some: Array) -> Array:
            may_be_free = (rows["clock"][some] > self._none_quiet_until) & (self.kept < MOST_KEPT * room[some])
            return decisive[some] & (self._has_room(room[some]) | may_be_free)

        wanted = np.isin(culprits, [*self.episodes, *_distinct(culprits[may_open(at)]).tolist()])
        waiting = self._runs(rows, at[wanted], culprits[wanted], decisive)
        self.omitted += int(decisive.sum())
        while waiting:
            _, culprit, run = heapq.heappop(waiting)
            first = rows[run[0]]
            if self.is_open(culprit, first["clock"]) or self._begin(culprit, first, room[run[0]], history, explain):
                self.episodes[culprit].add(rows.take(run))
                self.omitted -= int(decisive[run].sum())
            elif len(retry := np.flatnonzero(may_open(run))):
                heapq.heappush(waiting, (run[retry[0]], culprit, run[retry[0] :]))

    def _has_room(self, factor: Any, wanted: int = 1) -> Any:
        return (len(self.episodes) + wanted - 1 < MOST_OPEN * factor) & (self.kept + wanted - 1 < MOST_KEPT * factor)

    def _culprits(self, rows: Array) -> Array:
        key = np.zeros(len(rows), np.int64)
        for end in self.finding.ends:
            key = key * _END_FACTOR + rows[end]
        return key

    def is_open(self, culprit: int, clock: int) -> bool:
        return culprit in self.episodes and clock - self.episodes[culprit].clock <= self._quiet

    def _runs(self, rows: Array, at: Array, culprits: Array, decisive: Array) -> list[tuple[int, int, Array]]:
        """Each culprit's rows, cut at quiet times, from where they continue or open an episode, by first row."""
        order = np.argsort(culprits, kind="stable")
        at, culprits = at[order], culprits[order]
        clocks = rows["clock"][at]
        is_first = np.ones(len(at), np.bool_)
        is_first[1:] = (np.diff(culprits) != 0) | (np.diff(clocks) > self._quiet)
        starts = np.flatnonzero(is_first).tolist()
        runs = []
        for start, end in zip(starts, [*starts[1:], len(at)], strict=False):
            culprit, run = int(culprits[start]), at[start:end]
            if self.is_open(culprit, clocks[start]):
                runs.append((run[0], culprit, run))
            elif decisive[run].any():
                run = run[decisive[run].argmax() :]
                runs.append((run[0], culprit, run))
        return sorted(runs)

    def _begin(
        self, culprit: int, first: np.void, room: float, history: History, explain: Callable[[int], str]
    ) -> bool:
        self.close_quiet(first["clock"])
        if not self._has_room(room):
            return False
        self.episodes[culprit] = episode = Episode(self.finding, first, explain(first["record"]))
        self.kept += 1
        earliest = first["clock"] - self._window
        if culprit in self._ended:
            earliest = max(earliest, self._ended.pop(culprit) + 1)
        before = history.between(earliest, first["number"])
        before = before[self._culprits(before) == culprit]
        if len(leading := leading_up(before, self._verdict, first)):
            episode.add(leading)
        return True
