"""Writes incidents to the database, and holds them while it cannot."""

import contextlib
import dataclasses
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path

from netwatch.detection.incident import Incident
from netwatch.errors import InputError
from netwatch.outputs.incidents import database
from netwatch.state import set_aside
from netwatch.status import Attempts
from netwatch.units import HOUR

MOST_ROWS = 50_000
MOST_WAITING = 5000
CUT_SHORT = "netwatch stopped while this was open, so it may have gone on"


def cut_short(incident: Incident) -> Incident:
    return dataclasses.replace(incident, status="closed", reasons=(*incident.reasons, CUT_SHORT))


class Store:
    """For one thread at a time. Trouble with the file is logged and shown, never raised."""

    def __init__(self, directory: Path, retention_days: float) -> None:
        self._path = directory / database.STORE_NAME
        self.attempts = Attempts(f"store incidents in {self._path}")
        self._retention = retention_days * 24 * HOUR
        self._connection: sqlite3.Connection | None = None
        self._waiting: dict[str, database.Row] = {}
        self._left_open: list[Incident] | None = None

    def open(self) -> list[Incident]:
        """Closes and returns what an earlier run left open."""
        self.maintain()
        return self._left_open or []

    def has_told(self, incident: Incident) -> bool:
        with contextlib.suppress(sqlite3.Error):  # the next write reports it
            if self._connection:
                query = "SELECT 1 FROM incidents WHERE id = ? AND status != 'silenced'"
                return bool(self._connection.execute(query, [incident.id]).fetchall())
        return False

    def put(self, incidents: Iterable[Incident]) -> bool:
        """Whether they are committed."""
        now = time.time_ns()
        self._waiting |= {each.id: database.row_of(each, now) for each in incidents}
        is_written = self._write(prune=False)
        if (excess := len(self._waiting) - MOST_WAITING) > 0:
            for row in sorted(self._waiting.values(), key=lambda row: (row.severity, row.written))[:excess]:
                del self._waiting[row.id]
            self.attempts.dropped += excess
        return is_written

    def maintain(self) -> None:
        if not self._path.exists():  # someone has deleted it, and what we wrote would go nowhere
            self._disconnect()
        self._write(prune=True)

    def close(self) -> None:
        if self._connection:
            with contextlib.suppress(sqlite3.Error):  # an empty log lets readers do without the side files
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self._disconnect()

    def _write(self, prune: bool, may_start_anew: bool = True) -> bool:
        try:
            with self._connected() as connection:
                connection.executemany(database.UPSERT, self._waiting.values())
                if prune:
                    self._prune(connection)
        except (sqlite3.Error, OSError, InputError) as error:
            self.attempts.failed(error)
            if not (may_start_anew and database.is_damage(error)):
                return False
            self._disconnect()
            with contextlib.suppress(OSError):  # the second attempt then fails as the first did
                set_aside(self._path, database.SIDE_FILES)
            return self._write(prune, may_start_anew=False)
        self._waiting.clear()
        self.attempts.succeeded()
        return True

    def _connected(self) -> sqlite3.Connection:
        self._connection = self._connection or database.open_for_writing(self._path)
        if self._left_open is None:
            found = self._connection.execute("SELECT body, written FROM incidents WHERE status = 'open'").fetchall()
            closed = [(cut_short(database.incident_of(body)), written) for body, written in found]
            self._left_open = [incident for incident, _ in closed]
            self._waiting = {each.id: database.row_of(each, written) for each, written in closed} | self._waiting
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _prune(self, connection: sqlite3.Connection) -> None:
        """Where rows are short, the mildest go first: the Internet's scanning must not push out a break-in."""
        oldest = int(max(time.time_ns() - self._retention, 0))
        connection.execute(
            "DELETE FROM incidents WHERE severity IN (0, 1, 2) AND written < ? AND status != 'open'", [oldest]
        )
        (rows,) = connection.execute("SELECT count(*) FROM incidents").fetchone()
        connection.execute(
            "DELETE FROM incidents WHERE rowid IN "
            "(SELECT rowid FROM incidents WHERE status != 'open' ORDER BY severity, written LIMIT ?)",
            [max(rows - MOST_ROWS, 0)],
        )
