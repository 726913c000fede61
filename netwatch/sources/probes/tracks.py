"""What is known about one target: its address, its counters and the results that wait to be collected."""

import errno
import struct
import threading
from dataclasses import dataclass

import numpy as np

from netwatch.compiling import Array
from netwatch.health.probe_results import LOST, PROBE_RESULT
from netwatch.sources.probes.targets import Target

MOST_WAITING_RESULTS = 1024
_ROW = struct.Struct("qq")
# A firewall or a `prohibit` route of this host's own cuts a target off as surely as any other.
_NO_ROUTE = {errno.ENETUNREACH, errno.EHOSTUNREACH, errno.ENETDOWN, errno.EHOSTDOWN, errno.EPERM, errno.EACCES}


@dataclass(slots=True)
class TargetStatus:
    """Every probe that was `sent` is in flight, `answered`, `lost` or `unmeasured`."""

    address: str | None  # kept when a later look-up fails
    resolved: bool  # the target is an address, or its last look-up succeeded
    sent: int = 0
    answered: int = 0
    lost: int = 0
    unmeasured: int = 0  # this host may have dropped the answer, or could not time it
    duplicates: int = 0
    late_replies: int = 0  # to probes that count as lost
    send_errors: int = 0  # probes that this host failed to send; they do not count as sent
    failed_lookups: int = 0
    dropped_results: int = 0  # not drained in time


class Track:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.status = TargetStatus(target.address, resolved=target.address is not None)
        self._rows = bytearray()
        self._lock = threading.Lock()

    def answered(self, sent: int, round_trip: int) -> None:
        self.status.answered += 1
        self._keep(sent, round_trip)

    def lost(self, sent: int) -> None:
        self.status.lost += 1
        self._keep(sent, LOST)

    def failed_to_send(self, sent: int, error: OSError) -> None:
        if error.errno in _NO_ROUTE:
            self.status.sent += 1
            self.lost(sent)
        else:
            self.status.send_errors += 1

    def drain(self) -> Array:
        with self._lock:
            rows, self._rows = self._rows, bytearray()
        if len(rows) > _ROW.size:
            rows = bytearray().join(_ROW.pack(*row) for row in sorted(_ROW.iter_unpack(rows)))
        return np.frombuffer(rows, PROBE_RESULT)

    def _keep(self, sent: int, round_trip: int) -> None:
        with self._lock:
            if len(self._rows) == MOST_WAITING_RESULTS * _ROW.size:
                del self._rows[: _ROW.size]
                self.status.dropped_results += 1
            self._rows += _ROW.pack(sent, round_trip)
