"""Probes a list of targets in the background and hands over the results."""

import copy
import math
import threading
import time
from collections.abc import Callable, Iterable

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.sources.probes.connect import ConnectProbes
from netwatch.sources.probes.echo import EchoProbes
from netwatch.sources.probes.names import Names, Resolve, system_resolve
from netwatch.sources.probes.rounds import Method, Rounds
from netwatch.sources.probes.targets import Target
from netwatch.sources.probes.tracks import TargetStatus, Track
from netwatch.units import LONGEST_PROBE_INTERVAL_SECONDS, LONGEST_PROBE_TIMEOUT_SECONDS, SECOND, SHORTEST_PROBE_SECONDS

MOST_TARGETS = 5000
MOST_PROBES_A_SECOND = 5000
MOST_OPEN_CONNECTS = 600  # well under the usual limit of 1,024 open files
_STOP_SECONDS = 0.8

_Kind = Callable[[int], Method]


class Prober:
    """Every method may be called from any thread. A prober that was stopped cannot be started again."""

    def __init__(
        self,
        targets: Iterable[Target],
        interval_seconds: float = 1.0,
        timeout_seconds: float = 2.0,
        resolve: Resolve = system_resolve,
    ) -> None:
        self._interval = _nanoseconds("interval", interval_seconds, LONGEST_PROBE_INTERVAL_SECONDS)
        self._timeout = _nanoseconds("timeout", timeout_seconds, LONGEST_PROBE_TIMEOUT_SECONDS)
        self._names = Names(resolve)
        self._tracks: dict[str, Track] = {}
        self._rounds: dict[_Kind, Rounds] = {}
        self._running = False
        self._lock = threading.Lock()
        self.set_targets(targets)

    def check(self) -> None:
        """Raises what `start` would, and sends nothing."""
        for method in self._open(list({_kind_of(track) for track in self._tracks.values()})).values():
            method.close()

    def start(self) -> None:
        with self._lock:
            self._put_to_work(self._tracks)
            self._running = True

    def stop(self) -> None:
        with self._lock:
            self._running = False
            self._names.stop()
            self._end(list(self._rounds))

    def set_targets(self, targets: Iterable[Target]) -> None:
        """Unchanged targets keep their state. After an InputError the old list stays in use."""
        by_name = {target.name: target for target in targets}
        self._check_limits(list(by_name.values()))
        with self._lock:
            tracks = {name: self._tracks.get(name) or Track(target) for name, target in by_name.items()}
            if self._running:
                self._put_to_work(tracks)
            self._tracks = tracks

    def is_alive(self) -> bool:
        with self._lock:
            return self._running and all(each.is_alive() for each in [*self._rounds.values(), *self._names.threads])

    def drain(self) -> dict[str, Array]:
        """The probes settled since the last call, in the order of sending. Targets with none are left out."""
        return {name: rows for name, track in self._tracks.items() if len(rows := track.drain())}

    def status(self) -> dict[str, TargetStatus]:
        return {name: copy.copy(track.status) for name, track in self._tracks.items()}

    def _check_limits(self, targets: list[Target]) -> None:
        most = min(MOST_TARGETS, MOST_PROBES_A_SECOND * self._interval // SECOND)
        if len(targets) > most:
            raise InputError(f"{len(targets)} targets are too many: the limit at this interval is {most}")
        most = MOST_OPEN_CONNECTS // (math.ceil(self._timeout / self._interval) + 1)
        if (connects := sum(target.port is not None for target in targets)) > most:
            raise InputError(f"{connects} TCP targets are too many: the limit at this interval and timeout is {most}")

    def _put_to_work(self, tracks: dict[str, Track]) -> None:
        by_kind: dict[_Kind, list[Track]] = {}
        for track in tracks.values():
            by_kind.setdefault(_kind_of(track), []).append(track)
        for kind, method in self._open([kind for kind in by_kind if kind not in self._rounds]).items():
            self._rounds[kind] = Rounds(method, self._interval)
            self._rounds[kind].start()
        for kind, its_tracks in by_kind.items():
            self._rounds[kind].set_tracks(its_tracks)
        self._end([kind for kind in self._rounds if kind not in by_kind])
        self._names.set_tracks(tracks.values())

    def _open(self, kinds: list[_Kind]) -> dict[_Kind, Method]:
        """All or none."""
        opened: dict[_Kind, Method] = {}
        try:
            for kind in kinds:
                opened[kind] = kind(self._timeout)
        except (OSError, InputError) as error:
            for method in opened.values():
                method.close()
            raise InputError(f"cannot start probing: {error}") from error
        return opened

    def _end(self, kinds: list[_Kind]) -> None:
        ending = [self._rounds.pop(kind) for kind in kinds]
        for rounds in ending:
            rounds.stopping.set()
        deadline = time.monotonic() + _STOP_SECONDS
        for rounds in ending:
            rounds.join(deadline - time.monotonic())


def _nanoseconds(what: str, seconds: float, longest: int) -> int:
    if not SHORTEST_PROBE_SECONDS <= seconds <= longest:
        raise InputError(f"the probe {what} must be from {SHORTEST_PROBE_SECONDS} to {longest} seconds, not {seconds}")
    return round(seconds * SECOND)


def _kind_of(track: Track) -> _Kind:
    return EchoProbes if track.target.port is None else ConnectProbes
