"""How far an incident may go beyond a marked one and still be like it: an online MLP that each mark teaches."""

import copy
import functools
from collections.abc import Sequence

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.feedback.likeness import TOLERANCES, TOLERATED, excess
from netwatch.detection.incident import Incident
from netwatch.learning.online import Guard, OnlineMlp

PRIOR_ROWS, HIDDEN = 4000, 16
SHARE_DIFFERING = 0.25  # of a generated row's aspects
MARGIN = 1.25
GUARD = Guard(stiffness=1.0, most_rows=10.0)  # loose, since marks are few and each is meant


def _inputs(beyond: Array) -> Array:
    """Up to half a tolerance is nothing, so that many small differences do not add up to one."""
    return np.maximum(2 * np.atleast_2d(beyond) / TOLERATED - 1, 0)


@functools.cache
def untaught() -> OnlineMlp:
    """Knows only the usual tolerances, from generated rows."""
    random, shape = np.random.default_rng(0), (PRIOR_ROWS, len(TOLERANCES))
    rows = random.random(shape) ** 2 * (random.random(shape) < SHARE_DIFFERING)
    network = OnlineMlp(len(TOLERANCES), HIDDEN, guard=GUARD)
    network.learn(_inputs(rows), (rows.max(axis=1) <= TOLERATED).astype(float))
    return network


class Tolerance:
    def __init__(self) -> None:
        self._network = untaught()
        # A step spills over into other aspects, so each is held to what the operator has let pass in it.
        self._shown = np.full(len(TOLERANCES), TOLERATED)

    def allows(self, incident: Incident, model: Incident) -> bool:
        beyond = excess(incident, model)
        if beyond is None or (beyond > MARGIN * self._shown).any():
            return False
        return not beyond.any() or self.likeness(beyond) >= 0.5

    def learn(self, marked: Incident, false_alarms: Sequence[Incident], is_false_alarm: bool) -> None:
        """One step, on how `marked` differs from the likest of the earlier false alarms."""
        differences = [each for model in false_alarms if (each := excess(marked, model)) is not None]
        if differences and (nearest := max(differences, key=self.likeness)).any():
            self._network = copy.deepcopy(self._network)
            self._network.learn(_inputs(nearest), np.array([float(is_false_alarm)]))
            self._shown = np.maximum(self._shown, nearest * is_false_alarm)

    def likeness(self, beyond: Array) -> float:
        return float(self._network.predict(_inputs(beyond))[0])
