"""Writes captures of NetFlow, IPFIX or sFlow datagrams, as a router at the edge of a busy network would send them."""

import itertools
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from netwatch.compiling import Array
from netwatch.traffic.protocols import ACK, FIN, PSH, RST, SYN, TCP, UDP
from netwatch.units import MILLISECOND

FIELDS = {
    "source": (8, 4),
    "destination": (12, 4),
    "next_hop": (15, 4),
    "input": (10, 4),
    "output": (14, 4),
    "packets": (2, 4),
    "bytes": (1, 4),
    "first": (22, 4),
    "last": (21, 4),
    "source_port": (7, 2),
    "destination_port": (11, 2),
    "flags": (6, 1),
    "protocol": (4, 1),
    "class_of_service": (5, 1),
    "source_as": (16, 2),
    "destination_as": (17, 2),
    "source_mask": (9, 1),
    "destination_mask": (13, 1),
    "direction": (61, 1),
}
IPFIX_FIELDS = FIELDS | {"first": (152, 8), "last": (153, 8)}  # milliseconds since 1970
V5_SIZES = {
    **{"source": 4, "destination": 4, "next_hop": 4, "input": 2, "output": 2, "packets": 4, "bytes": 4, "first": 4},
    **{"last": 4, "source_port": 2, "destination_port": 2, "gap": 1, "flags": 1, "protocol": 1, "class_of_service": 1},
    **{"source_as": 2, "destination_as": 2, "source_mask": 1, "destination_mask": 1, "padding": 2},
}
RECORD, IPFIX_RECORD, V5_RECORD = (
    np.dtype([(name, f">u{size}") for name, size in sizes.items()])
    for sizes in (*({name: size for name, (_, size) in each.items()} for each in (FIELDS, IPFIX_FIELDS)), V5_SIZES)
)
TEMPLATE_ID = 256
RECORDS_PER_DATAGRAM, DATAGRAMS_PER_TEMPLATE = 28, 20
SAMPLES_PER_DATAGRAM, SFLOW_RATE = 11, 1000

CLIENTS, SERVERS, CONNECTIONS_PER_SECOND = 4000, 20_000, 1000
CLIENT_NETWORK, SERVER_NETWORK, ROUTER, COLLECTOR = 0x0A000100, 0xC6120001, 0x0A000001, 0x0A000002
SERVICES = {(TCP, 443): 0.66, (TCP, 80): 0.1, (TCP, 993): 0.02, (UDP, 443): 0.1, (UDP, 53): 0.1, (UDP, 123): 0.02}
REFUSED_SHARE = 0.005
BOOTED, FIRST_UPTIME, IDLE_TIMEOUT = 1_767_000_000_000, 86_400_000, 15_000  # milliseconds


def write_netflow9(path: Path, records: int, seed: int = 0) -> None:
    def messages() -> Iterator[tuple[int, bytes]]:
        sequence = itertools.count()
        for number, (uptime, part) in enumerate(_exported(records, seed)):
            sets = [(1, _template(0, FIELDS))] if number % DATAGRAMS_PER_TEMPLATE == 0 else []
            for count, content in [*sets, (len(part), _set(TEMPLATE_ID, part.tobytes()))]:
                header = struct.pack("!HHIIII", 9, count, uptime, (BOOTED + uptime) // 1000, next(sequence), 0)
                yield uptime, header + content

    _write_capture(path, messages())


def write_netflow5(path: Path, records: int) -> None:
    def message(number: int, uptime: int, part: Array) -> tuple[int, bytes]:
        seconds, milliseconds = divmod(BOOTED + uptime, 1000)
        times = uptime, seconds, milliseconds * MILLISECOND
        header = struct.pack("!HH4I4x", 5, len(part), *times, number * RECORDS_PER_DATAGRAM)
        return uptime, header + _as(V5_RECORD, part).tobytes()

    _write_capture(path, (message(number, *each) for number, each in enumerate(_exported(records))))


def write_ipfix(path: Path, records: int) -> None:
    def message(number: int, uptime: int, part: Array) -> tuple[int, bytes]:
        part = _as(IPFIX_RECORD, part)
        part["first"] += BOOTED
        part["last"] += BOOTED
        sets = _template(2, IPFIX_FIELDS) * (number % DATAGRAMS_PER_TEMPLATE == 0) + _set(TEMPLATE_ID, part.tobytes())
        header = struct.pack("!HHII4x", 10, 16 + len(sets), (BOOTED + uptime) // 1000, number * RECORDS_PER_DATAGRAM)
        return uptime, header + sets

    _write_capture(path, (message(number, *each) for number, each in enumerate(_exported(records))))


def write_sflow(path: Path, records: int) -> None:
    """One sampled packet of each flow, with its headers."""

    def sample(source: int, destination: int, protocol: int, flags: int, *ports: int) -> bytes:
        transport = struct.pack("!HH8xBB6x", *ports, 0x50, flags) if protocol == TCP else _udp(ports, bytes(12))
        frame = _frame(source, destination, protocol, transport)
        header = struct.pack("!6I", 1, 16 + len(frame) + 2, 1, len(frame), 0, len(frame)) + frame + bytes(2)
        return struct.pack("!II8xI16xI", 1, 32 + len(header), SFLOW_RATE, 1) + header

    def message(number: int, uptime: int, part: Array) -> tuple[int, bytes]:
        ends = part[["source", "destination", "protocol", "flags", "source_port", "destination_port"]].tolist()
        header = struct.pack("!7I", 5, 1, ROUTER, 0, number, uptime, len(part))
        return uptime, header + b"".join(itertools.starmap(sample, ends))

    parts = _exported(records, per_datagram=SAMPLES_PER_DATAGRAM)
    _write_capture(path, (message(number, *each) for number, each in enumerate(parts)))


def _exported(records: int, seed: int = 0, per_datagram: int = RECORDS_PER_DATAGRAM) -> Iterator[tuple[int, Array]]:
    """Each datagram's uptime and flows."""
    flows = _flows((records + 1) // 2, np.random.default_rng(seed))[:records]
    # A router exports a TCP flow when it closes, and any other once it has been idle.
    due = flows["last"] + np.where(flows["protocol"] == TCP, 1, IDLE_TIMEOUT)
    order = np.argsort(due, kind="stable")
    flows, due = flows[order], due[order]
    for at in range(0, records, per_datagram):
        part = flows[at : at + per_datagram]
        yield int(due[at + len(part) - 1]), part


def _flows(connections: int, random: np.random.Generator) -> Array:
    """Two records for each connection: the client's, then the server's."""
    popularity = 1 / np.arange(1, SERVERS + 1)
    server = random.choice(SERVERS, connections, p=popularity / popularity.sum())
    protocol, port = random.choice(list(SERVICES), SERVERS, p=list(SERVICES.values()))[server].T
    refused = (protocol == TCP) & (random.random(connections) < REFUSED_SHARE)
    is_brief = refused | np.isin(port, (53, 123))
    start = FIRST_UPTIME + np.cumsum(random.exponential(1000 / CONNECTIONS_PER_SECOND, connections))
    round_trip = random.uniform(5, 80, SERVERS)[server]
    duration = np.where(is_brief, 0, np.minimum(3 * round_trip + random.lognormal(6, 1.5, connections), 60_000))
    downloaded = np.where(is_brief, 1, 5 + random.lognormal(2, 1.3, connections).astype(int))
    ends = (
        (
            CLIENT_NETWORK + random.integers(CLIENTS, size=connections),
            random.integers(32768, 61000, connections),
            0,
            16,
        ),
        (SERVER_NETWORK + server, port, 64512 + server % 1000, 24),
    )
    flows = np.zeros((connections, 2), RECORD)
    for side in (0, 1):
        flow = flows[:, side]
        flow["source"], flow["source_port"], flow["source_as"], flow["source_mask"] = ends[side]
        flow["destination"], flow["destination_port"], flow["destination_as"], flow["destination_mask"] = ends[1 - side]
        flow["next_hop"], flow["input"], flow["output"], flow["protocol"] = (
            ROUTER + 2 + side,
            1 + side,
            2 - side,
            protocol,
        )
        flow["first"], flow["last"] = start + side * round_trip, start + duration + side * round_trip
        flow["packets"] = downloaded if side else np.where(is_brief, 1, 4 + downloaded // 2)
        usual_size = random.integers(*((400, 1400) if side else (70, 250)), connections)
        flow["bytes"] = flow["packets"] * np.where(refused, 40 if side else 60, np.where(is_brief, 76, usual_size))
        flow["flags"] = np.where(refused, RST | ACK if side else SYN, SYN | ACK | PSH | FIN) * (protocol == TCP)
    return flows.ravel()


def _set(identifier: int, content: bytes) -> bytes:
    content += bytes(-len(content) % 4)
    return struct.pack("!HH", identifier, 4 + len(content)) + content


def _template(identifier: int, fields: dict[str, tuple[int, int]]) -> bytes:
    return _set(
        identifier, struct.pack(f"!{2 + 2 * len(fields)}H", TEMPLATE_ID, len(fields), *sum(fields.values(), ()))
    )


def _as(record: np.dtype[np.void], flows: Array) -> Array:
    converted = np.zeros(len(flows), record)
    shared = [name for name in record.names or () if name in FIELDS]
    converted[shared] = flows[shared]
    return converted


def _udp(ports: tuple[int, ...], payload: bytes) -> bytes:
    return struct.pack("!HHH2x", *ports, 8 + len(payload)) + payload


def _frame(source: int, destination: int, protocol: int, transport: bytes) -> bytes:
    """The checksums are left zero, as with offloading."""
    ethernet = bytes.fromhex("020000000002 020000000001 0800")
    ip = struct.pack("!BxH4xBB2xII", 0x45, 20 + len(transport), 64, protocol, source, destination)
    return ethernet + ip + transport


def _write_capture(path: Path, messages: Iterable[tuple[int, bytes]]) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 65535, 1))
        for uptime, message in messages:
            frame = _frame(ROUTER, COLLECTOR, UDP, _udp((50000, 2055), message))
            seconds, milliseconds = divmod(BOOTED + uptime, 1000)
            file.write(struct.pack("<4I", seconds, milliseconds * 1000, len(frame), len(frame)) + frame)
