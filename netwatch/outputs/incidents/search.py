"""Finds stored incidents. It only reads, whether or not a daemon is writing."""

import contextlib
import dataclasses
import functools
import grp
import ipaddress
import itertools
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from netwatch.detection.incident import SEVERITIES, Incident
from netwatch.errors import InputError
from netwatch.outputs.incidents import database
from netwatch.state import is_owned, user_directory

MOST_CANDIDATES_NAMED = 5

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


@dataclass(frozen=True)
class Wanted:
    statuses: Sequence[str] = ()  # any, if empty; likewise categories and kinds
    categories: Sequence[str] = ()
    kinds: Sequence[str] = ()
    least_severity: str = SEVERITIES[0]
    since: int = 0
    id_prefix: str = ""
    network: Network | None = None


class StoredIncidents:
    """With no daemon to watch it, an incident stored as open has the status `unwatched`."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / database.STORE_NAME
        with self._explaining_failures():
            self._path.open("rb").close()  # SQLite would not say why it cannot
            self.is_watched = is_owned(directory)

    def newest(self, wanted: Wanted, limit: int | None) -> list[Incident]:
        """The newest first."""
        with self._explaining_failures(), database.reading(self._path) as connection:
            rows = connection.execute(*_query(wanted)) if database.version_of(connection) else ()
            found: Iterator[Incident] = (database.incident_of(body) for (body,) in rows)
            if wanted.network:
                found = filter(_involving(wanted.network), found)
            return [self._as_it_stands(each) for each in itertools.islice(found, limit)]

    def by_id(self, prefix: str) -> Incident:
        found = self.newest(Wanted(id_prefix=prefix.lower()), MOST_CANDIDATES_NAMED)
        only_match([each.id for each in found], prefix, f"incident in {self._path}")
        return found[0]

    def _as_it_stands(self, incident: Incident) -> Incident:
        is_stale = incident.status == "open" and not self.is_watched
        return dataclasses.replace(incident, status="unwatched") if is_stale else incident

    @contextlib.contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise InputError(
                f"there is no incident store in {self._path.parent}: `netwatch run` makes one; {self._elsewhere()}"
            ) from None
        except PermissionError:
            raise InputError(f"you may not read {self._path}: {self._way_in()}; {self._elsewhere()}") from None
        except (OSError, sqlite3.Error, InputError) as error:
            raise InputError(f"cannot read {self._path}: {getattr(error, 'strerror', None) or error}") from error

    def _way_in(self) -> str:
        with contextlib.suppress(OSError, KeyError):
            if group := self._path.parent.stat().st_gid:  # nobody should be told to join root's
                name = grp.getgrgid(group).gr_name
                return f"use sudo, or join its group with `sudo usermod -aG {name} $USER` and log in again"
        return "use sudo"

    def _elsewhere(self) -> str:
        own = user_directory()
        if own != self._path.parent and os.access(own / database.STORE_NAME, os.R_OK):
            return f"for the incidents of your own runs add --state-dir {own}"
        return "--state-dir names another directory"


def only_match(ids: Sequence[str], prefix: str, what: str) -> str:
    found = [each for each in ids if each.startswith(prefix.lower())]
    if not found:
        raise InputError(f"no {what} has an id that begins with {prefix}")
    if len(found) > 1:
        raise InputError(f"several ids begin with {prefix}, such as {', '.join(found[:MOST_CANDIDATES_NAMED])}")
    return found[0]


def _query(wanted: Wanted) -> tuple[str, list[object]]:
    conditions = ["severity >= ?", "end >= ?"]
    values: list[object] = [SEVERITIES.index(wanted.least_severity), wanted.since]
    for column, choices in (("status", wanted.statuses), ("category", wanted.categories), ("kind", wanted.kinds)):
        if choices:
            conditions.append(f"{column} IN ({', '.join('?' * len(choices))})")
            values += choices
    if wanted.id_prefix:
        conditions.append("id BETWEEN ? AND ?")
        values += [wanted.id_prefix, f"{wanted.id_prefix}~"]
    return f"SELECT body FROM incidents WHERE {' AND '.join(conditions)} ORDER BY start DESC, id DESC", values


def _involving(network: Network) -> Callable[[Incident], bool]:
    @functools.lru_cache(1 << 16)
    def holds(address: str | None) -> bool:
        return address is not None and ipaddress.ip_address(address) in network

    def involves(incident: Incident) -> bool:
        sampled = (address for sample in incident.samples for address in (sample.source, sample.target))
        return any(map(holds, (incident.source, incident.target, *sampled, *(s.address for s in incident.sources))))

    return involves
