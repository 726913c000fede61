"""A thread that probes each of its targets once an interval."""

import itertools
import threading
from collections.abc import Iterable
from time import monotonic_ns
from typing import Protocol

from netwatch.sources.probes.tracks import Track
from netwatch.units import MILLISECOND, SECOND

STEP = 50 * MILLISECOND  # waking costs more than probing, so the probes of a step share one wake-up
_GOLDEN_RATIO = 0.6180339887498949  # its multiples fall evenly around a circle, however many are taken


class Method(Protocol):
    def send(self, track: Track, address: str) -> None:
        """Raises OSError if the probe did not leave."""

    def settle(self) -> None:
        """Gives the tracks what was answered or has timed out."""

    def close(self) -> None: ...


class Rounds(threading.Thread):
    def __init__(self, method: Method, interval: int) -> None:
        super().__init__(name="probe-rounds", daemon=True)
        self.stopping = threading.Event()
        self._method = method
        self._steps: list[list[Track]] = [[] for _ in range(-(-interval // STEP))]
        self._step_length = interval // len(self._steps)
        self._places: dict[Track, int] = {}
        self._arrivals = itertools.count()

    def set_tracks(self, tracks: Iterable[Track]) -> None:
        self._places = {track: self._places[track] if track in self._places else self._new_place() for track in tracks}
        steps: list[list[Track]] = [[] for _ in self._steps]
        for track, place in self._places.items():
            steps[place].append(track)
        self._steps = steps

    def run(self) -> None:
        try:
            due = monotonic_ns() + self._step_length
            for step in itertools.count():
                if self.stopping.wait((due - monotonic_ns()) / SECOND):
                    return
                self._method.settle()
                for track in self._steps[step % len(self._steps)]:
                    self._probe(track)
                # After a stall the schedule shifts: catching up would be a burst.
                due = max(due + self._step_length, monotonic_ns() - self._step_length)
        finally:
            self._method.close()

    def _new_place(self) -> int:
        return int(next(self._arrivals) * _GOLDEN_RATIO % 1 * len(self._steps))

    def _probe(self, track: Track) -> None:
        if address := track.status.address:
            try:
                self._method.send(track, address)
                track.status.sent += 1
            except OSError as error:
                track.failed_to_send(monotonic_ns(), error)
