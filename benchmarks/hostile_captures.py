"""Captures of traffic that is made to exhaust netwatch, with small attacks hidden in it. They are only ever written."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from netwatch.compiling import Array
from netwatch.traffic.protocols import ACK, RST, SYN, TCP, UDP

FILE_HEADER = np.array([0xA1B2C3D4, 0x40002, 0, 0, 65535, 1], "<u4").tobytes()
EPOCH_MICROSECONDS, MICROSECONDS_APART = 1_700_000_000 * 10**6, 10
VICTIM, SCANNER, SCANNED = 0xC633640A, 0x0A000042, 0x0A000014  # 198.51.100.10, 10.0.0.66, 10.0.0.20
SCANNED_PORTS = 100
IP_IN_IP, MORE_FRAGMENTS, NESTING = 4, 0x2000, 40


def _columns(rows: int, *fields: tuple[str, Any]) -> Array:
    """A row of bytes for each packet."""
    return np.hstack([np.broadcast_to(value, rows).astype(kind)[:, None].view("u1") for kind, value in fields])


def _ip(source: Any, target: Any, protocol: int, payload: Array, identity: Any = 0, fragment: int = 0) -> Array:
    words = 0x4500, 20 + payload.shape[1], identity, fragment, 0x4000 | protocol, 0
    return np.hstack([_columns(len(payload), *((">u2", w) for w in words), (">u4", source), (">u4", target)), payload])


def _tcp(rows: int, source_port: Any, port: Any, flags: int = SYN, sequence: Any = 0) -> Array:
    rest = (">u4", 1), (">u2", 0x5000 | flags), (">u2", 1024), (">u4", 0)
    return _columns(rows, (">u2", source_port), (">u2", port), (">u4", sequence), *rest)


def _hosts(random: Generator, rows: int) -> Array:
    return random.integers(0x0B000000, 0x7F000000, rows)


def _ports(random: Generator, rows: int) -> Array:
    return random.integers(1024, 1 << 16, rows)


def _syns(random: Generator, rows: int, target: Any, port: Any) -> Array:
    segments = _tcp(rows, _ports(random, rows), port, sequence=random.integers(0, 1 << 32, rows))
    return _ip(_hosts(random, rows), target, TCP, segments)


def _scanners(random: Generator, rows: int) -> Array:
    sources = np.repeat(_hosts(random, rows // 50 + 1), 50)[:rows]
    return _ip(sources, VICTIM ^ sources & 0xFFFF, TCP, _tcp(rows, 40000, random.integers(1, 1024, rows)))


def _steady_scanners(random: Generator, rows: int) -> Array:
    scanners = random.integers(0, 900, rows)
    return _ip(0x0B000000 + scanners, VICTIM ^ scanners, TCP, _tcp(rows, 40000, _ports(random, rows)))


def _land(random: Generator, rows: int) -> Array:
    hosts = _hosts(random, rows)
    return _ip(hosts, hosts, TCP, _tcp(rows, 139, 139))


def _fragments(random: Generator, rows: int, field: int) -> Array:
    return _ip(_hosts(random, rows), VICTIM, UDP, np.zeros((rows, 16), "u1"), _ports(random, rows), field)


def _nested(random: Generator, rows: int) -> Array:
    packets = _syns(random, rows, VICTIM, 443)
    for _ in range(NESTING):
        packets = _ip(1, 2, IP_IN_IP, packets)
    return packets


NOISES: dict[str, Callable[[Generator, int], Array]] = {
    "new sources, one service": lambda r, n: _syns(r, n, VICTIM, 443),
    "new sources, every port": lambda r, n: _syns(r, n, VICTIM, _ports(r, n)),
    "new sources, a whole /16": lambda r, n: _syns(r, n, VICTIM ^ _ports(r, n), 443),
    "new sources and targets": lambda r, n: _syns(r, n, _hosts(r, n), _ports(r, n)),
    "one key": lambda r, n: _ip(1 << 24, VICTIM, TCP, _tcp(n, 40000, 443, sequence=r.integers(0, 1 << 32, n))),
    "a scanner every 50 packets": _scanners,
    "900 scanners at once": _steady_scanners,
    "land on ever new hosts": _land,
    "first fragments": lambda r, n: _fragments(r, n, MORE_FRAGMENTS),
    "last fragments of 64 kB": lambda r, n: _fragments(r, n, 8180),
    f"{NESTING} nested tunnels": _nested,
}


def _records(packets: Array, microseconds: Any) -> bytes:
    rows, size = len(packets), 14 + packets.shape[1]
    times = divmod(EPOCH_MICROSECONDS + microseconds, 10**6)
    header = _columns(
        rows, *(("<u4", each) for each in (*times, size, size)), (">u8", 2 << 56), (">u4", 2), (">u2", 0x800)
    )
    return np.hstack([header, packets]).tobytes()


def write(path: Path, noise: str, packets: int, scanned: int = SCANNED, scan_share: float = 0.5) -> Path:
    """100,000 packets a second. A scan of refused ports is spread over the last `scan_share` of them."""
    random, step = np.random.default_rng(0), int(packets * scan_share) // SCANNED_PORTS
    ports = random.permutation(np.arange(1, 1025))
    with path.open("wb") as file:
        file.write(FILE_HEADER)
        for first in range(0, packets, step):
            times = MICROSECONDS_APART * np.arange(first, min(first + step, packets))
            file.write(_records(NOISES[noise](random, len(times)), times))
            if (left := (packets - first - 1) // step) < SCANNED_PORTS:
                file.write(_records(_ip(SCANNER, scanned, TCP, _tcp(1, 50000, ports[left])), times[-1]))
                file.write(_records(_ip(scanned, SCANNER, TCP, _tcp(1, ports[left], 50000, RST | ACK)), times[-1]))
    return path
