"""Keeps one Alertmanager's alerts in step with the incidents, from a thread of its own."""

import heapq
import socket
import threading
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

from netwatch.detection.incident import SEVERITIES, Incident
from netwatch.outputs.incidents.receiver import Receiver
from netwatch.outputs.incidents.words import parties, title
from netwatch.outputs.plain_text import printable
from netwatch.status import Attempts
from netwatch.units import MINUTE, SECOND
from netwatch.wording import rfc3339

LEASE = 5 * MINUTE  # an alert ends by itself unless it is sent again, as after a crash
MOST_WAITING, MOST_IN_A_POST = 10_000, 200
RETRY_SECONDS = (1, 2, 4, 8, 15)  # the last repeats
GIVE_UP_SECONDS = 900

Labels = tuple[tuple[str, str], ...]


def labels_of(incident: Incident) -> Labels:
    named = {
        name: getattr(incident, name) or "many" for name in ("id", "category", "kind", "severity", "source", "target")
    }
    return tuple(named.items())


class _Alert(NamedTuple):
    incident: Incident
    is_firing: bool
    queued: float


class Alertmanager:
    def __init__(self, url: str) -> None:
        self._receiver = Receiver(url)
        self.attempts = Attempts(f"send alerts to {self._receiver.name}")
        self._own_labels = {"alertname": "NetwatchIncident", "instance": socket.gethostname()}
        self._waiting: dict[Labels, _Alert] = {}  # only the latest word on each alert
        self._lock = threading.Lock()
        self._has_work, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="alertmanager", daemon=True)

    def start(self) -> None:
        self._has_work.set()  # an empty post shows whether it is there, before an incident depends on it
        self._thread.start()

    def send(self, firing: Iterable[Incident], resolved: Iterable[Incident] = ()) -> None:
        now = time.monotonic()
        with self._lock:
            for incidents, is_firing in ((resolved, False), (firing, True)):
                self._waiting |= {labels_of(each): _Alert(each, is_firing, now) for each in incidents}
            self._drop(heapq.nsmallest(len(self._waiting) - MOST_WAITING, self._waiting, key=self._urgency))
        self._has_work.set()

    def stop(self) -> None:
        """What is waiting gets one more try."""
        self._stopping.set()
        self._has_work.set()

    def wait(self, deadline: float) -> None:
        if self._thread.is_alive():
            self._thread.join(max(deadline - time.monotonic(), 0))

    def _run(self) -> None:
        failures = 0
        while self._has_work.wait():
            self._has_work.clear()
            is_last = self._stopping.is_set()
            failures = 0 if self._deliver() else failures + 1
            if is_last:
                return
            if failures:
                self._stopping.wait(RETRY_SECONDS[min(failures, len(RETRY_SECONDS)) - 1])
                self._has_work.set()

    def _deliver(self) -> bool:
        while True:
            with self._lock:
                oldest = time.monotonic() - GIVE_UP_SECONDS
                self._drop([labels for labels, alert in self._waiting.items() if alert.queued < oldest])
                urgent = heapq.nlargest(MOST_IN_A_POST, self._waiting, key=self._urgency)
                batch = {labels: self._waiting[labels] for labels in urgent}
            try:
                self._receiver.post([self._document(*each) for each in batch.items()])
            except OSError as error:
                self.attempts.failed(error)
                return False
            self.attempts.succeeded()
            with self._lock:
                for labels, alert in batch.items():
                    if self._waiting.get(labels) is alert:
                        del self._waiting[labels]
                if not self._waiting:
                    return True

    def _urgency(self, labels: Labels) -> tuple[bool, int]:
        alert = self._waiting[labels]
        return alert.is_firing, SEVERITIES.index(alert.incident.severity)

    def _drop(self, unsent: list[Labels]) -> None:
        for labels in unsent:
            del self._waiting[labels]
        self.attempts.dropped += len(unsent)

    def _document(self, labels: Labels, alert: _Alert) -> dict[str, Any]:
        incident, now = alert.incident, time.time_ns()
        return {
            "labels": self._own_labels | dict(labels),
            "annotations": {
                "summary": f"{title(incident)} {parties(incident)}",
                "description": printable("; ".join(incident.reasons)),
            },
            # An exporter's clock may be ahead, and an alert that ends before it starts is refused.
            "startsAt": rfc3339(min(incident.start, now - SECOND)),
            "endsAt": rfc3339(now + LEASE if alert.is_firing else now),
        }
