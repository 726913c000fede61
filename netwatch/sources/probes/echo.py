"""Probing by ICMP and ICMPv6 echo: which request a reply answers, and when a request is lost."""

import errno
import hashlib
import itertools
import os
import socket
from collections import deque
from dataclasses import dataclass
from time import monotonic_ns

from netwatch.sources.probes.echo_socket import TOKEN_BYTES, EchoSocket
from netwatch.sources.probes.system import LONGEST_CALL, endpoint
from netwatch.sources.probes.tracks import Track
from netwatch.sources.wall_clock import WallClock
from netwatch.units import SECOND

REMEMBERED = 10 * SECOND  # after its timeout, to recognise a probe's duplicates and late replies


@dataclass(slots=True)
class _Request:
    track: Track
    token: bytes
    address: bytes
    sent: int
    deadline: int
    left: int | None  # by the wall clock: our own reading, until the kernel's comes
    stamped: bool = False
    settled: bool = False
    lost: bool = False
    replied: bool = False
    maybe_dropped_here: bool = False


class EchoProbes:
    def __init__(self, timeout: int) -> None:
        self._timeout = timeout
        self._clock = WallClock()
        self._key, self._serials = os.urandom(16), itertools.count()
        self._by_token: dict[bytes, _Request] = {}
        self._before_deadline: deque[_Request] = deque()
        self._past_deadline: deque[_Request] = deque()
        self._overflows: dict[int, int] = {}
        self._sockets: dict[int, EchoSocket] = {socket.AF_INET: EchoSocket(socket.AF_INET)}
        try:
            self._sockets[socket.AF_INET6] = EchoSocket(socket.AF_INET6)
        except OSError as error:
            if error.errno != errno.EAFNOSUPPORT:
                self.close()
                raise

    def send(self, track: Track, address: str) -> None:
        to = endpoint(address)
        if to.family not in self._sockets:
            raise OSError(errno.EAFNOSUPPORT, "this host has no IPv6")
        token = hashlib.blake2s(self._key + next(self._serials).to_bytes(8), digest_size=TOKEN_BYTES).digest()
        before = monotonic_ns()
        self._sockets[to.family].send(to, track.status.sent & 0xFFFF, token)
        after = monotonic_ns()
        left = before + self._clock.offset if after - before < LONGEST_CALL else None
        request = self._by_token[token] = _Request(track, token, to.packed, before, after + self._timeout, left)
        self._before_deadline.append(request)

    def settle(self) -> None:
        # Read before the sockets are: whatever came by this time is then seen, however long the thread stalls.
        now = monotonic_ns()
        replies = [reply for each in self._sockets.values() for reply in each.replies()]
        for each in self._sockets.values():
            for token, stamp in each.departures():
                if (request := self._by_token.get(token)) and not request.stamped:  # stacked devices stamp again
                    request.left, request.stamped = stamp, True
        if self._clock.stepped():
            for request in self._before_deadline:
                _give_up(request)
        for token, sender, arrival in replies:
            if (request := self._by_token.get(token)) and request.address == sender:
                self._take_reply(request, arrival)
        self._notice_overflows()
        self._expire(now)

    def close(self) -> None:
        for each in self._sockets.values():
            each.close()

    def _take_reply(self, request: _Request, arrival: int | None) -> None:
        track = request.track
        if request.replied:
            track.status.duplicates += 1
            return
        request.replied = True
        if not request.settled:
            if arrival is None or request.left is None or arrival < request.left:
                _give_up(request)
            elif arrival - request.left > self._timeout:
                _lose(request)
            else:
                request.settled = True
                track.answered(request.sent, arrival - request.left)
        track.status.late_replies += request.lost

    def _notice_overflows(self) -> None:
        for family, each in self._sockets.items():
            if (overflows := each.overflows()) != self._overflows.get(family, 0):
                self._overflows[family] = overflows
                for request in self._before_deadline:
                    request.maybe_dropped_here = True

    def _expire(self, now: int) -> None:
        while self._before_deadline and self._before_deadline[0].deadline < now:
            request = self._before_deadline.popleft()
            self._past_deadline.append(request)
            if request.maybe_dropped_here:
                _give_up(request)
            elif not request.settled:
                _lose(request)
        while self._past_deadline and self._past_deadline[0].deadline + REMEMBERED < now:
            del self._by_token[self._past_deadline.popleft().token]


def _lose(request: _Request) -> None:
    request.settled = request.lost = True
    request.track.lost(request.sent)


def _give_up(request: _Request) -> None:
    if not request.settled:
        request.settled = True
        request.track.status.unmeasured += 1
