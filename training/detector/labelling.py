"""Runs traffic through the real pipeline, and labels the records that a detector would judge."""

from collections.abc import Callable, Iterable, Iterator
from ipaddress import ip_address
from typing import NamedTuple, cast

import numpy as np

from netwatch.columns import Categorical, Table, concatenate, take
from netwatch.compiling import Array
from netwatch.traffic import records
from netwatch.traffic.addresses import IPV4_PREFIX
from netwatch.traffic.connections.table import TrackerLimits
from netwatch.traffic.features.windows import WINDOW_FEATURES
from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.observer import Input, Observer
from netwatch.traffic.protocols import TCP
from netwatch.traffic.services import CARRIERS
from training.detector.as_flows import exported, logged

CLASSES = ("normal", "probe", "dos", "r2l")
NORMAL, PROBE, DOS, R2L = range(len(CLASSES))
UNCLEAR = -1
# Behaviour only: no addresses, times or service names, and no window that depends on the rest of the network.
FEATURES = (
    *("protocol_type", "outcome", "closed", "fruitless", "held_open", "port_class", "login_service", "odd_flags"),
    *("duration_seconds", "src_packets", "dst_packets", "src_ip_bytes", "dst_ip_bytes", "sampling"),
    *("src_packets_per_second", "unanswered_segments", "login_src_bytes", "login_dst_bytes", "login_dst_packets"),
    *("src_mean_bytes", "dst_mean_bytes", "num_failed_logins", "count", "serror_rate", "rerror_rate", "carrier"),
    *(
        name
        for name in WINDOW_FEATURES
        if name.startswith(("host_", "target_", "source_", "pair_", "sweep_", "session_"))
    ),
)
LIMITS = TrackerLimits(connections=60_000)

Labeller = Callable[[Array], Array]  # from records to indexes into CLASSES


class Examples(NamedTuple):
    table: Table
    codes: Array


def harmless(connections: Array) -> Array:
    return np.full(len(connections), NORMAL)


def is_among(connections: Array, end: str, addresses: Iterable[str]) -> Array:
    numbers = [int(each) | IPV4_PREFIX * (each.version == 4) for each in map(ip_address, addresses)]
    halves = np.array([divmod(number, 1 << 64) for number in numbers], np.uint64).astype(np.int64).reshape(-1, 2)
    return np.isin(connections[f"{end}_high"], halves[:, 0]) & np.isin(connections[f"{end}_low"], halves[:, 1])


def examples(inputs: Iterable[Input], label: Labeller) -> tuple[Examples, Array]:
    """Also returns the connections' final records."""
    parts = [part for part in Observer(LIMITS, True, FEATURES).observe(inputs) if len(part.records)]
    if not parts:
        return Examples({}, np.empty(0, int)), np.empty(0, records.CONNECTION)
    connections = np.concatenate([part.records for part in parts])
    judged = connections["stage"] & records.CHANGED != 0
    table = take(concatenate([part.features for part in parts]), judged)
    finals = connections[connections["stage"] & records.FINAL != 0]
    return Examples(table, _only_evident(label(connections[judged]), connections[judged], table)), finals


def _only_evident(codes: Array, connections: Array, table: Table) -> Array:
    """An attack's row teaches only if its features could show the attack. Its first rows cannot, nor a lone probe."""
    f = cast(dict[str, Array], table)
    trickling = (f["unanswered_segments"] >= 2) & (f["duration_seconds"] >= 20)
    held, sampled = (f["held_open"] != 0) & ((f["fruitless"] != 0) | trickling), f["sampling"] > 1
    crowded = np.maximum(f["target_count"], f["count"]) >= np.where(sampled, 30, 150)
    unasked = f["source_count"] >= np.where((f["dst_packets"] >= 10) & (f["dst_mean_bytes"] >= 400), 30, 150)
    crowded |= (connections["outcome"] == records.REPLY_ONLY) & unasked & ~sampled
    replied = (connections["protocol"] == TCP) & (connections["outcome"] == records.COMPLETED)
    repeated = (f["session_count"] >= 6) & f["closed"] & (cast(Categorical, table["login_service"]).codes > 0)
    host_rate, own_rate = f["count"] / (f["host_seconds"] + 0.01), f["pair_count"] / (f["pair_seconds"] + 0.01)
    crowded &= (f["pair_ports"] < 13) | (f["src_mean_bytes"] > 200) | (host_rate > 5 * own_rate)  # or it is a scan
    is_query = cast(Categorical, table["carrier"]).codes == CARRIERS.index("dns_or_ntp")
    crowded |= is_query & (f["target_sources"] >= 30) & (f["src_packets_per_second"] >= 2) & ~sampled
    evident = {
        PROBE: (f["pair_ports"] >= 13) | (f["sweep_hosts"] >= 16),
        DOS: np.where(
            replied, held & (f["pair_count"] >= 80), crowded | (np.fmax(f["src_packets"], f["dst_packets"]) >= 400)
        ),
        R2L: (np.fmax(f["session_failed_logins"], f["num_failed_logins"]) >= 8) | repeated,
    }
    shows_in_samples = np.isin(connections["outcome"], [records.OPENING_SEEN, records.REFUSED])
    for code, shown in evident.items():
        shown &= ~sampled | (shows_in_samples & (crowded if code == DOS else code == PROBE))
        codes = np.where((codes == code) & ~shown, UNCLEAR, codes)
    # Samples are scaled up at will, which can give a harmless stream or harmless retries the rate of a flood.
    fast_stream = (f["src_packets_per_second"] > 200) & (connections["protocol"] != TCP)
    fast_retries = (codes == NORMAL) & crowded & (f["target_opening_rate"] >= 0.8)
    return np.where(sampled & (fast_stream | fast_retries), UNCLEAR, codes)


def views(frames: list[FrameBatch], label: Labeller, random: np.random.Generator, every: bool) -> Iterator[Examples]:
    """The traffic as packets, and as a log, as NetFlow and as sampled flows: `every` one of those, or one by chance."""
    from_packets, finals = examples(frames, label)
    yield from_packets
    for sampling in (0, 1, 5) if every else (int(random.choice([0, 0, 1, 1, 5])),):
        flows = exported(frames, sampling, random) if sampling else logged(finals)
        if sampling > 1:  # as if there had been that much more of the same
            flows.flows["sampling"] = 2 ** random.integers(2, 13)
        yield examples([flows], label)[0]
