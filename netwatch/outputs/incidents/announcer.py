"""Stores what has happened to incidents, and only then tells of it."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path

from netwatch.detection.incident import SEVERITIES, Incident
from netwatch.detection.ledger import Changes
from netwatch.outputs.incidents.alertmanager import Alertmanager, labels_of
from netwatch.outputs.incidents.eve_file import EveFile
from netwatch.outputs.incidents.journal import Journal
from netwatch.outputs.incidents.store import Store, cut_short
from netwatch.status import OutputStatus

REFRESH_SECONDS = 60
CLOSING_SECONDS = 1.5


class Announcer:
    """Making one only checks the URLs. Any thread may call any method."""

    def __init__(self, directory: Path, retention_days: float, eve: Path | None, alertmanagers: Sequence[str]) -> None:
        self._store = Store(directory, retention_days)
        self._journal = Journal()
        self._eve = EveFile(eve) if eve else None
        self._alertmanagers = [Alertmanager(url) for url in alertmanagers]
        self._open: dict[str, Incident] = {}
        self._refreshed = time.monotonic()
        self._lock = threading.Lock()

    def open(self) -> None:
        with self._lock:
            left_open = self._store.open()
            for incident in left_open:
                self._journal.tell("closed", incident, self._store.attempts.status().is_up)
            if self._eve:
                self._eve.append()
            for each in self._alertmanagers:
                each.send((), left_open)
                each.start()

    def publish(self, changes: Changes) -> None:
        with self._lock:
            self._publish(changes.new, changes.updated, changes.silenced)

    def maintain(self) -> None:
        with self._lock:
            self._store.maintain()
            self._journal.maintain()
            if self._eve:
                self._eve.append()
            if time.monotonic() - self._refreshed >= REFRESH_SECONDS:
                self._refreshed = time.monotonic()
                for each in self._alertmanagers:
                    each.send(self._open.values())

    def status(self) -> dict[str, OutputStatus]:
        """Of the outputs that are in use. It waits for none of them."""
        found = {"store": self._store.attempts.status()}
        if self._eve:
            found["eve"] = self._eve.attempts.status()
        if self._alertmanagers:
            are_up, failures, dropped = zip(*(each.attempts.status() for each in self._alertmanagers), strict=True)
            found["alertmanager"] = OutputStatus(all(are_up), sum(failures), sum(dropped))
        return found

    def close(self) -> None:
        """Closes the incidents that are still open, since nobody will be watching them."""
        deadline = time.monotonic() + CLOSING_SECONDS
        with self._lock:
            self._publish((), [cut_short(each) for each in self._open.values()])
            for each in self._alertmanagers:
                each.stop()
            if self._eve:
                self._eve.append()
            self._journal.end_period()
            self._store.close()
        for each in self._alertmanagers:
            each.wait(deadline)

    def _publish(self, new: Sequence[Incident], updated: Sequence[Incident], silenced: Sequence[Incident] = ()) -> None:
        unheard_of = [each for each in new if not self._store.has_told(each)]
        is_stored = self._store.put([*new, *updated, *silenced])
        firing, resolved = [], []
        for incidents, is_new in ((new, True), (updated, False)):
            for incident in incidents:
                before = self._open.pop(incident.id, None)
                is_open = incident.status == "open"
                if is_open:
                    self._open[incident.id] = incident
                if event := _event(before, incident, is_new):
                    self._journal.tell(event, incident, is_stored)
                is_same_alert = before and is_open and labels_of(before) == labels_of(incident)
                if before and not is_same_alert:
                    resolved.append(before)
                # One that is over when first heard of fires for one lease: a resolved alert would reach nobody.
                if (is_open and not is_same_alert) or (is_new and not before and incident.status == "closed"):
                    firing.append(incident)
        if self._eve and unheard_of:
            self._eve.append(unheard_of)
        if firing or resolved:
            for each in self._alertmanagers:
                each.send(firing, resolved)


def _event(before: Incident | None, incident: Incident, is_new: bool) -> str | None:
    """`before` is the incident as it last was, if it was open."""
    if incident.status != "open":
        return incident.status if before else f"opened and {incident.status}" if is_new else None
    if not before:
        return "opened" if is_new else "reopened"
    return "escalated" if SEVERITIES.index(incident.severity) > SEVERITIES.index(before.severity) else None
