"""All the features of a connection, by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netwatch.columns import Categorical, Table
from netwatch.compiling import Array
from netwatch.traffic import records
from netwatch.traffic.content.session import CONTENT
from netwatch.traffic.features.context import Context
from netwatch.traffic.features.windows import WINDOW_FEATURES
from netwatch.traffic.protocols import ICMP, ICMPV6, TCP, UDP
from netwatch.traffic.services import (
    CARRIERS,
    LOGIN_SERVICE,
    LOGIN_SERVICES,
    SERVER_RANK,
    SERVICES,
    carrier_codes,
    service_codes,
)
from netwatch.units import SECOND

CONTENT_FEATURES: tuple[str, ...] = CONTENT.names or ()
KDD_FEATURES = (
    *("duration", "protocol_type", "service", "flag", "src_bytes", "dst_bytes", "land", "wrong_fragment", "urgent"),
    *CONTENT_FEATURES,
    *("count", "srv_count", "serror_rate", "srv_serror_rate", "rerror_rate", "srv_rerror_rate"),
    *("same_srv_rate", "diff_srv_rate", "srv_diff_host_rate", "dst_host_count", "dst_host_srv_count"),
    *("dst_host_same_srv_rate", "dst_host_diff_srv_rate", "dst_host_same_src_port_rate"),
    *("dst_host_srv_diff_host_rate", "dst_host_serror_rate", "dst_host_srv_serror_rate"),
    *("dst_host_rerror_rate", "dst_host_srv_rerror_rate"),
)
PROTOCOL_TYPES = ("other", "tcp", "udp", "icmp")
PORT_CLASSES = ("ephemeral", "unknown", "registered", "well_known")
LOGIN_BYTES, LOGIN_PACKETS = (400, 12_000), (5, 80)  # the range that is told apart
FULL_PACKET = 1500  # what is larger only shows that the sensor's host offloads segmentation
KDD_FLAGS = records.STATES[: records.OTH + 1]

_IS_CLOSED = np.isin(np.arange(len(records.STATES)), records.CLOSED_STATES)
_PROTOCOL_CODES = np.zeros(256, np.uint8)
_PROTOCOL_CODES[[TCP, UDP, ICMP, ICMPV6]] = 1, 2, 3, 3


# Features that are a field of the record, which may be UNKNOWN.
COUNTS = {
    "src_bytes": "originator_bytes",
    "dst_bytes": "responder_bytes",
    "wrong_fragment": "wrong_fragments",
    "urgent": "urgent_packets",
    "src_packets": "originator_packets",
    "dst_packets": "responder_packets",
    "src_ip_bytes": "originator_ip_bytes",
    "dst_ip_bytes": "responder_ip_bytes",
    "retransmissions": "retransmissions",
    "unanswered_segments": "unanswered_segments",
    "sampling": "sampling",
}
NEEDS_CONTENT = (*CONTENT_FEATURES, "session_failed_logins", "session_login_rate")
_OWN = (
    "duration_seconds",
    "state",
    "outcome",
    "closed",
    "fruitless",
    "held_open",
    "port_class",
    "login_service",
    "odd_flags",
    "carrier",
)
_DERIVED = (
    "src_packets_per_second",
    "src_mean_bytes",
    "dst_mean_bytes",
    "login_src_bytes",
    "login_dst_bytes",
    "login_dst_packets",
)
MAY_BE_UNKNOWN = frozenset([*COUNTS, *NEEDS_CONTENT, *_DERIVED])
FEATURES = tuple(dict.fromkeys([*KDD_FEATURES, *_OWN, *COUNTS, *_DERIVED, *WINDOW_FEATURES]))


class FeatureExtractor:
    def __init__(self, slots: int, wanted: Sequence[str] = FEATURES) -> None:
        self.context = Context(slots, wanted)
        self._wanted = wanted

    def extract(self, connections: Array) -> Table:
        """A row for each record, of which there must be at least one."""
        protocol, port = connections["protocol"].copy(), connections["responder_port"].copy()
        source_port, duration = connections["originator_port"].copy(), connections["duration"].copy()
        services = service_codes(protocol, source_port, port, replies_only=connections["originator_packets"] == 0)
        columns: dict[str, Any] = {
            "duration": duration // SECOND,
            "protocol_type": Categorical(_PROTOCOL_CODES.take(protocol), PROTOCOL_TYPES),
            "service": Categorical(services, SERVICES),
            "flag": Categorical(_kdd_flags(protocol, connections["state"]), KDD_FLAGS),
            "land": _is_land(connections, protocol, source_port == port),
            "duration_seconds": duration / SECOND,
            "state": Categorical(connections["state"], records.STATES),
            "outcome": Categorical(connections["outcome"], records.OUTCOMES),
            "port_class": Categorical(SERVER_RANK.take(port), PORT_CLASSES),
            "closed": (protocol == TCP) & _IS_CLOSED.take(connections["state"]),
            "login_service": Categorical(LOGIN_SERVICE.take(port) * (protocol == TCP), LOGIN_SERVICES),
            "odd_flags": connections["odd_flags"],
            "carrier": Categorical(carrier_codes(protocol, port), CARRIERS),
            **{name: connections["content"][name] for name in CONTENT_FEATURES},
            **self.context.features(connections, services),
        }
        columns |= _derived(connections, columns)
        no_content = ~connections["content_known"]
        for name in self._wanted:
            if name in COUNTS:
                counts = connections[COUNTS[name]].copy()
                columns[name] = _unknown_where(counts == records.UNKNOWN, counts)
            elif name in NEEDS_CONTENT:
                columns[name] = _unknown_where(no_content, columns[name])
        return {name: columns[name] for name in self._wanted}


def _derived(connections: Array, columns: dict[str, Any]) -> dict[str, Array]:
    """A failed login is only a little smaller than a good one, which is lost among sizes from a byte to a terabyte."""

    def mean_size(end: str) -> Array:
        size, count = (connections[f"{end}_{name}"].astype(np.float32) for name in ("ip_bytes", "packets"))
        return _unknown_where((size < 0) | (count < 0), np.rint(size / np.maximum(count, 1)).clip(max=FULL_PACKET))

    packets = connections["originator_packets"].astype(np.float32)
    rate = np.rint(packets / np.maximum(columns["duration_seconds"], 1, dtype=np.float32))
    logins = np.flatnonzero(columns["closed"] & (columns["login_service"].codes > 0))
    rows, shape = connections.take(logins), np.full((3, len(connections)), np.nan, np.float32)
    for column, end in zip(shape, ("originator", "responder"), strict=False):
        estimate = rows[f"{end}_ip_bytes"] - records.IPV4_HEADERS * rows[f"{end}_packets"]
        column[logins] = np.where(rows[f"{end}_bytes"] == records.UNKNOWN, estimate, rows[f"{end}_bytes"]).clip(
            *LOGIN_BYTES
        )
    shape[2, logins] = rows["responder_packets"].clip(*LOGIN_PACKETS)
    shape[:, logins[(rows["responder_ip_bytes"] <= 0) | (rows["originator_ip_bytes"] <= 0)]] = np.nan
    return dict(
        zip(
            _DERIVED,
            [_unknown_where(packets < 0, rate), *map(mean_size, ("originator", "responder")), *shape],
            strict=True,
        )
    )


def _kdd_flags(protocol: Array, state: Array) -> Array:
    return np.where(protocol == TCP, np.minimum(state, records.OTH), np.uint8(records.SF))


def _is_land(connections: Array, protocol: Array, same_port: Array) -> Array:
    land = same_port & ((protocol == TCP) | (protocol == UDP))
    for half in ("low", "high") if land.any() else ():
        land &= connections[f"originator_{half}"] == connections[f"responder_{half}"]
    return land


def _unknown_where(unknown: Array, values: Array) -> Array:
    return np.where(unknown, np.float32("nan"), values) if unknown.any() else values
