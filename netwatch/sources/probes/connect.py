"""Probing by TCP connect. A refusal is an answer too."""

import ctypes
import errno
import socket
import struct
from time import monotonic_ns
from typing import NamedTuple

from netwatch.sources.probes.stopwatch import LONGEST_WAIT, Stopwatch
from netwatch.sources.probes.system import LIBC, LONGEST_CALL, endpoint
from netwatch.sources.probes.tracks import Track
from netwatch.sources.system import last_error
from netwatch.sources.wall_clock import WallClock
from netwatch.units import SECOND

_TCP_INFO = struct.Struct("68xI28xI")  # round trip in microseconds, retransmissions
_FIRST_RETRANSMISSION = SECOND
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)  # leaves neither side in TIME_WAIT


class _Attempt(NamedTuple):
    track: Track
    connection: socket.socket
    sent: int
    returned: int


class ConnectProbes:
    def __init__(self, timeout: int) -> None:
        self._timeout = timeout
        self._stopwatch = Stopwatch()
        self._attempts: dict[int, _Attempt] = {}
        self._serial = 0
        self._clock = WallClock()

    def send(self, track: Track, address: str) -> None:
        to = endpoint(address, track.target.port or 0)
        self._serial = (self._serial + 1) & 0xFFFFFFFF
        connection = socket.socket(to.family, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        try:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            sent = monotonic_ns()
            failed = LIBC.connect(connection.fileno(), to.socket_address, len(to.socket_address))
            if failed and ctypes.get_errno() != errno.EINPROGRESS:
                raise last_error()
            self._stopwatch.watch(connection, self._serial)
        except OSError:
            connection.close()
            raise
        self._attempts[self._serial] = _Attempt(track, connection, sent, monotonic_ns())

    def settle(self) -> None:
        now = monotonic_ns()
        if self._clock.stepped():  # the machine may have slept through the answers
            for each in self._attempts.values():
                each.connection.close()
                each.track.status.unmeasured += 1
            self._attempts.clear()
        for serial, earliest, latest in self._stopwatch.notes():
            if attempt := self._attempts.pop(serial, None):
                prompt = attempt.returned - attempt.sent < LONGEST_CALL
                awake = latest - max(earliest, attempt.sent) < LONGEST_WAIT
                self._finish(attempt, latest - attempt.sent if prompt and awake else None)
        for serial in [serial for serial, each in self._attempts.items() if each.returned + self._timeout < now]:
            self._finish(self._attempts.pop(serial), None)

    def close(self) -> None:
        self._stopwatch.close()
        for attempt in self._attempts.values():
            attempt.connection.close()

    def _finish(self, attempt: _Attempt, elapsed: int | None) -> None:
        track = attempt.track
        with attempt.connection as connection:
            refused = connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ECONNREFUSED
            facts = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size)
        microseconds, retransmissions = _TCP_INFO.unpack(facts)
        round_trip = elapsed if refused else microseconds * 1000
        # An answer to a repeated SYN means that the first was lost, unless TCP's timestamps show a path that slow.
        if (retransmissions and (refused or microseconds * 1000 < _FIRST_RETRANSMISSION)) or round_trip == 0:
            track.lost(attempt.sent)
        elif round_trip is None:
            track.status.unmeasured += 1
        elif round_trip > self._timeout:
            track.lost(attempt.sent)
            track.status.late_replies += 1
        else:
            track.answered(attempt.sent, round_trip)
