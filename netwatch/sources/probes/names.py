"""Looks up the targets' names again and again, in threads of its own."""

import heapq
import socket
import threading
import time
from collections.abc import Callable, Iterable, Sequence

from netwatch.sources.probes.targets import host_address
from netwatch.sources.probes.tracks import Track

type Resolve = Callable[[str], Sequence[str]]  # a name's addresses, best first; raises OSError

REFRESH_SECONDS = 60.0
RETRY_SECONDS = 10.0
_AT_ONCE = 8


def system_resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class Names:
    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve
        self._tracks: set[Track] = set()
        self._queue: list[tuple[float, int, Track]] = []  # a heap by the time due; ids break ties
        self._changed = threading.Condition()
        self._stopped = False
        self.threads: list[threading.Thread] = []

    def set_tracks(self, tracks: Iterable[Track]) -> None:
        with self._changed:
            named = {track for track in tracks if track.target.address is None}
            kept = [entry for entry in self._queue if entry[2] in named]
            self._queue = sorted(kept + [(0.0, id(track), track) for track in named - self._tracks])
            self._tracks = named
            self._changed.notify_all()
        while len(self.threads) < min(len(named), _AT_ONCE):
            thread = threading.Thread(target=self._work, name="probe-names", daemon=True)
            thread.start()
            self.threads.append(thread)

    def stop(self) -> None:
        """Does not wait: a look-up cannot be interrupted."""
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _work(self) -> None:
        while track := self._next_due():
            self._look_up(track)
            due = time.monotonic() + (REFRESH_SECONDS if track.status.resolved else RETRY_SECONDS)
            with self._changed:
                if track in self._tracks:
                    heapq.heappush(self._queue, (due, id(track), track))

    def _next_due(self) -> Track | None:
        with self._changed:
            while not self._stopped:
                wait = self._queue[0][0] - time.monotonic() if self._queue else None
                if wait is not None and wait <= 0:
                    return heapq.heappop(self._queue)[2]
                self._changed.wait(wait)
        return None

    def _look_up(self, track: Track) -> None:
        status = track.status
        try:
            # Blocking resolvers answer 0.0.0.0, which would probe this host and look healthy.
            addresses = [address for found in self._resolve(track.target.host) if (address := host_address(found))]
        except OSError:
            addresses = []
        if not addresses:
            status.failed_lookups += 1
        # Stay with one of a rotating set of addresses, or the rotation would read as jitter.
        elif status.address not in [each for each in addresses if (":" in each) == (":" in addresses[0])]:
            status.address = addresses[0]
        status.resolved = bool(addresses)
