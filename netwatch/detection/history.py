"""An attack's first connections get no verdict, since nothing marks them yet. They are found by looking back."""

from bisect import bisect_left

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.evidence import EVIDENCE
from netwatch.detection.findings import NO_VERDICT
from netwatch.units import SECOND

LOOK_BACK_ROWS = 1 << 16
LONGEST_PAUSE = 10  # times the longest between two verdicts


class History:
    """The latest rows of evidence that opened nothing, so that an incident can count how its attack began."""

    def __init__(self) -> None:
        self._rows = np.empty(2 * LOOK_BACK_ROWS, EVIDENCE)
        self._count = 0

    def add(self, rows: Array) -> None:
        """At most LOOK_BACK_ROWS at a time."""
        if self._count + len(rows) > len(self._rows):
            self._rows[:LOOK_BACK_ROWS] = self._rows[self._count - LOOK_BACK_ROWS : self._count]
            self._count = LOOK_BACK_ROWS
        self._rows[self._count : self._count + len(rows)] = rows
        self._count += len(rows)

    def between(self, earliest_clock: int, number: int) -> Array:
        rows = self._rows[: self._count]
        end = bisect_left(rows["number"], number)
        return rows[max(end - LOOK_BACK_ROWS, bisect_left(rows["clock"], earliest_clock)) : end]


def leading_up(rows: Array, verdict: int, first: np.void) -> Array:
    """The culprit's earlier verdicts, and its earlier attempts that were like them and kept the same pace."""
    judged = rows["verdict"] == verdict
    model = np.append(rows[judged], first)
    alike = (rows["verdict"] == NO_VERDICT) & np.isin(rows["protocol"], model["protocol"])
    variety = {end: len(np.unique(model[end])) for end in ("target", "port")}
    for end, count in variety.items():  # what the attack keeps to: a scan its host, a sweep its port, a flood both
        if count == min(variety.values()):
            alike &= np.isin(rows[end], model[end])
    rows = rows[judged | alike]
    pace = max(np.diff(model["clock"]).max(initial=0), SECOND)
    pauses = np.flatnonzero(np.diff(np.append(rows["clock"], first["clock"])) > LONGEST_PAUSE * pace)
    return rows[pauses[-1] + 1 :] if len(pauses) else rows
