"""The hosts and services that carried most bytes, in fixed memory.

Services are counted exactly. Hosts are kept by lossy counting: a full table raises a floor and forgets the hosts below
it, so a flood of small senders displaces only itself. A host that enters later may have had up to the floor before.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, Record, inner, kernel, outlined
from netwatch.hashing import EMPTY, SECRET, hash_pair, locate, new_index, new_secret
from netwatch.intrinsics import prefetch
from netwatch.traffic.addresses import address_text
from netwatch.traffic.protocols import SCTP, TCP, UDP
from netwatch.traffic.records import FIRST, UNKNOWN

MOST_HOSTS, MOST_LISTED = 4096, 10
LEAST_RISE, RISE_FACTOR = 64.0, 4  # of the floor
RECORDS_AHEAD = 8

# Sizes are floating point, so that no exporter's claim can overflow them.
_HOST = np.dtype(
    [(name, "i8") for name in ("key", "high", "low", "connections")]
    + [(name, "f8") for name in ("sent", "received", "missed")]
)
_SERVICE = np.dtype([("bytes", "f8"), ("connections", "i8")])
_COUNTED = np.dtype([("sent", "f8"), ("received", "f8"), ("originator", "i8"), ("service", "i8")])
_STATUS = np.dtype([("secret", SECRET), ("hosts", "i8"), ("floor", "f8")])
_PORTED, _PORTS, _PROTOCOLS = (TCP, UDP, SCTP), 1 << 16, 256  # services are numbered by protocol, then by port


@dataclass(frozen=True)
class Host:
    address: str
    sent_bytes: int
    received_bytes: int
    connections: int
    missed_bytes: int  # at most so many more went uncounted; unless 0, the other figures are lower bounds


@dataclass(frozen=True)
class Service:
    protocol: int
    port: int | None  # the responder's
    bytes: int
    connections: int


@dataclass(frozen=True)
class Top:
    """Bytes are those of IP packets, or of payload where the source counts only that. They allow for sampling."""

    hosts: tuple[Host, ...]  # the largest first
    services: tuple[Service, ...]
    bytes: int  # of all connections


class _Tables(NamedTuple):
    cells: Array
    hosts: Array  # in order of arrival
    services: Array
    counted: Array  # by slot: what a connection's earlier records have added
    status: Array


class Talkers:
    def __init__(self, slots: int, most_hosts: int = MOST_HOSTS) -> None:
        services, status = np.zeros(_PROTOCOLS + len(_PORTED) * _PORTS, _SERVICE), np.zeros(1, _STATUS)
        status["secret"] = new_secret()
        hosts, counted = np.zeros(most_hosts, _HOST), np.zeros(slots + 1, _COUNTED)
        self._tables = _Tables(new_index(4 * most_hosts), hosts, services, counted, status)

    def add(self, records: Array) -> None:
        count_talkers(self._tables, records)

    def top(self) -> Top:
        hosts = self._tables.hosts[: self._tables.status["hosts"][0]]
        hosts = hosts[_largest(hosts["sent"] + hosts["received"], hosts["connections"])]
        services = self._tables.services
        used = np.flatnonzero(services["connections"])
        used = used[_largest(services["bytes"][used], services["connections"][used])]
        return Top(
            tuple(
                Host(address_text(high, low), int(sent), int(received), connections, int(missed))
                for _, high, low, connections, sent, received, missed in hosts.tolist()
            ),
            tuple(_service(number, *services[number].tolist()) for number in used.tolist()),
            int(services["bytes"].sum()),
        )


def _largest(sizes: Array, connections: Array) -> Array:
    return np.lexsort((-connections, -sizes))[:MOST_LISTED]


def _service(number: int, size: float, connections: int) -> Service:
    if number < _PROTOCOLS:
        return Service(number, None, int(size), connections)
    place, port = divmod(number - _PROTOCOLS, _PORTS)
    return Service(_PORTED[place], port, int(size), connections)


@kernel
def count_talkers(tables: _Tables, records: Array) -> None:
    for number in range(len(records)):
        prefetch(records, number + 2 * RECORDS_AHEAD)
        prefetch(tables.counted, records[min(number + RECORDS_AHEAD, len(records) - 1)].slot)
        record = records[number]
        counted, is_first = tables.counted[record.slot], record.stage & FIRST != 0
        originator = record.originator_high ^ record.originator_low
        if is_first:
            counted.sent = counted.received = 0
        else:
            _count_service(tables, counted, -1)
            if counted.originator != originator:  # a later flow record has shown who really began it
                counted.sent, counted.received = counted.received, counted.sent
        sent = max(_size(record.originator_ip_bytes, record.originator_bytes) - counted.sent, 0)
        received = max(_size(record.responder_ip_bytes, record.responder_bytes) - counted.received, 0)
        counted.sent, counted.received = counted.sent + sent, counted.received + received
        counted.originator, counted.service = originator, _service_number(record)
        _count_service(tables, counted, 1)
        if tables.status[0].hosts + 2 > len(tables.hosts):
            _forget_small_hosts(tables.cells, tables.hosts, tables.status)
        is_alone = record.originator_high == record.responder_high and record.originator_low == record.responder_low
        _count_host(tables, record.originator_high, record.originator_low, sent, received, is_first)
        _count_host(tables, record.responder_high, record.responder_low, received, sent, is_first and not is_alone)


@inner
def _size(ip_bytes: int, payload_bytes: int) -> int:
    return payload_bytes if ip_bytes == UNKNOWN else ip_bytes


@inner
def _service_number(record: Record) -> int:
    for place in range(len(_PORTED)):
        if record.protocol == _PORTED[place]:
            return _PROTOCOLS + place * _PORTS + record.responder_port
    return record.protocol


@inner
def _count_service(tables: _Tables, counted: Record, sign: int) -> None:
    service = tables.services[counted.service]
    service.bytes += sign * (counted.sent + counted.received)
    service.connections += sign


@inner
def _count_host(tables: _Tables, high: int, low: int, sent: float, received: float, is_new: bool) -> None:
    status = tables.status[0]
    key = hash_pair(status.secret, high, low)
    cell = tables.cells[locate(tables.cells, key)]
    if cell.key == EMPTY:
        cell.key, cell.value = key, status.hosts
        status.hosts += 1
        host = tables.hosts[cell.value]
        host.key, host.high, host.low, host.missed = key, high, low, status.floor
        host.sent = host.received = host.connections = 0
    host = tables.hosts[cell.value]
    host.sent += sent
    host.received += received
    host.connections += is_new


@inner
def _most_weight(host: Record) -> float:
    """Connections count a little, for sources that tell no sizes."""
    return host.sent + host.received + host.connections + host.missed


@outlined
def _forget_small_hosts(cells: Array, hosts: Array, statuses: Array) -> None:
    """At least half of them."""
    status, rise, kept = statuses[0], LEAST_RISE / RISE_FACTOR, len(hosts)
    while 2 * kept > len(hosts):
        rise, kept = rise * RISE_FACTOR, 0
        for row in range(status.hosts):
            kept += _most_weight(hosts[row]) > status.floor + rise
    for at in range(len(cells)):
        cells[at].key = EMPTY
    status.floor, kept = status.floor + rise, 0
    for row in range(status.hosts):
        if _most_weight(hosts[row]) > status.floor:
            hosts[kept] = hosts[row]
            cell = cells[locate(cells, hosts[kept].key)]
            cell.key, cell.value = hosts[kept].key, kept
            kept += 1
    status.hosts = kept
