"""The granted requests that looked least legitimate, and why."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.access.scorer import AccessScorer

MOST_REASONS = 3


class Suspect(NamedTuple):
    legitimacy: float
    line: int
    request: Mapping[str, str]  # the row, by the titles of its columns
    values: Mapping[str, str]  # by attribute
    identifiers: Array
    against: tuple[int, ...]  # the attribute or the pair whose record spoke most against it

    def reasons(self, scorer: AccessScorer) -> list[str]:
        """The counts are the scorer's present ones, so they include later requests, and this one."""
        granted, denied = (counts.tolist() for counts in scorer.explain(self.identifiers))
        named = [f"{name} {self.values[name] or '(empty)'}" for name in scorer.attributes]
        shares = [refused / max(allowed + refused, 1) for allowed, refused in zip(granted, denied, strict=True)]
        reasons = []
        if len(self.against) > 1:
            reasons.append(f"{' with '.join(named[at] for at in self.against)} had been denied before")
        for at in sorted(range(len(named)), key=lambda at: (at not in self.against, -shares[at])):
            if denied[at] and (at in self.against or shares[at] >= 0.5):
                reasons.append(f"{named[at]}: {denied[at]:,} of {granted[at] + denied[at]:,} requests denied")
        reasons += [f"{named[at]}: in no other request" for at in range(len(named)) if granted[at] + denied[at] == 1]
        return reasons[:MOST_REASONS] or ["no one value stands out"]


class Suspects:
    """Requests with the same attributes take one place, at their lowest. Of equals, the earlier stays."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._kept: dict[bytes, Suspect] = {}
        self._bar = np.inf if most else -np.inf

    def offer(self, legitimacy: Array, eligible: Array, suspect: Callable[[int], Suspect]) -> None:
        """`suspect` describes a row, and is asked only for those that may earn a place."""
        for row in np.flatnonzero(eligible & (legitimacy < self._bar)).tolist():
            if legitimacy[row] < self._bar:
                self._keep(suspect(row))

    def lowest(self) -> list[Suspect]:
        return sorted(self._kept.values(), key=lambda each: each.legitimacy)[: self._most]

    def _keep(self, suspect: Suspect) -> None:
        key = suspect.identifiers.tobytes()
        if key in self._kept and self._kept[key].legitimacy <= suspect.legitimacy:
            return
        self._kept.pop(key, None)
        self._kept[key] = suspect
        if len(self._kept) >= 2 * self._most:
            lowest = self.lowest()
            self._kept, self._bar = {each.identifiers.tobytes(): each for each in lowest}, lowest[-1].legitimacy
