"""The SQLite file of incidents: its layout, and how it is opened for writing and for reading."""

import contextlib
import sqlite3
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from netwatch.detection.incident import SEVERITIES, Incident
from netwatch.errors import InputError
from netwatch.state import create_private

STORE_NAME = "incidents.db"
SIDE_FILES = ("-wal", "-shm")
LOCK_WAIT_SECONDS = 0.1  # a pipeline waits with it

# Each step leads to the next version, which is kept in user_version. Add steps; never change one.
MIGRATIONS = (
    """
    CREATE TABLE incidents (
        id TEXT NOT NULL PRIMARY KEY,
        category TEXT NOT NULL,
        kind TEXT NOT NULL,
        severity INTEGER NOT NULL,  -- 0 is low
        status TEXT NOT NULL,
        start INTEGER NOT NULL,  -- nanoseconds, by the traffic's clock
        end INTEGER NOT NULL,
        written INTEGER NOT NULL,  -- by this machine's
        body BLOB NOT NULL  -- the whole incident: JSON, compressed by zlib
    );
    CREATE INDEX by_start ON incidents (start, id);
    CREATE INDEX by_worth ON incidents (severity, written, status);
    """,
)
# Not REPLACE, which would delete what refers to the row.
UPSERT = """
    INSERT INTO incidents (id, category, kind, severity, status, start, end, written, body)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET (category, kind, severity, status, start, end, written, body) = (
        excluded.category, excluded.kind, excluded.severity, excluded.status,
        excluded.start, excluded.end, excluded.written, excluded.body
    )
"""
_WRITER_SETTINGS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;  -- a commit outlives the process without waiting for the disk
    PRAGMA journal_size_limit = 4194304;
    PRAGMA foreign_keys = ON;
"""


class Row(NamedTuple):
    id: str
    category: str
    kind: str
    severity: int
    status: str
    start: int
    end: int
    written: int
    body: bytes


def row_of(each: Incident, written: int) -> Row:
    severity, body = SEVERITIES.index(each.severity), zlib.compress(msgspec.json.encode(each), 1)
    return Row(each.id, each.category, each.kind, severity, each.status, each.start, each.end, written, body)


class DamagedRowError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def incident_of(body: bytes) -> Incident:
    try:
        return msgspec.json.decode(zlib.decompress(body), type=Incident)
    except (zlib.error, msgspec.DecodeError, TypeError) as error:
        raise DamagedRowError("an incident in it is damaged") from error


def is_damage(error: Exception) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def open_for_writing(path: Path) -> sqlite3.Connection:
    create_private(path)  # SQLite gives the side files the same mode and owner
    connection = sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS, check_same_thread=False)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(connection.close)
        version = version_of(connection)
        if not version:
            connection.execute("PRAGMA auto_vacuum = FULL")
        connection.executescript(_WRITER_SETTINGS)
        for reached, step in enumerate(MIGRATIONS[version:], version + 1):
            connection.executescript(f"BEGIN IMMEDIATE; {step}; PRAGMA user_version = {reached}; COMMIT")
        on_failure.pop_all()
    return connection


@contextlib.contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """Writes nothing. Even a reader would make the side files, so a store that is whole without them is read bare."""
    log, index = (Path(f"{path}{ending}") for ending in SIDE_FILES)
    is_whole = not index.exists() and not (log.exists() and log.stat().st_size)
    address = f"{path.absolute().as_uri()}?mode=ro&{'immutable' if is_whole else 'readonly_shm'}=1"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
        yield connection


def version_of(connection: sqlite3.Connection) -> int:
    """0 until the first daemon has made the tables."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(MIGRATIONS):
        raise InputError("a newer netwatch wrote it")
    return version
