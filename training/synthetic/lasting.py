"""Single connections too long or too fast to generate packet by packet, made as records."""

import functools

import numpy as np

from netwatch.compiling import Array
from netwatch.traffic import records
from netwatch.traffic.addresses import IPV4_PREFIX
from netwatch.traffic.protocols import ICMP, TCP, UDP
from netwatch.traffic.services import QUERY_PORTS
from netwatch.units import SECOND

COUNT = 90
GRE, ESP, UNASSIGNED = 47, 50, 200
PORTS = (22, 53, 123, 2055, 443, 443, 445, 514, 873, 1194, 3389, 5004, 5432, 8009, 40000, 51820)


def lasting_connections(random: np.random.Generator) -> Array:
    """Backups, streams, tunnels, pings and idle sessions."""

    scale = functools.partial(_scale, random)
    rows = np.zeros(COUNT, records.CONNECTION)
    protocol = rows["protocol"] = random.choice([TCP, TCP, TCP, TCP, UDP, UDP, UDP, ICMP, GRE, ESP], COUNT)
    is_tcp, is_ping, seconds = (
        protocol == TCP,
        protocol == ICMP,
        np.where(random.random(COUNT) < 0.25, 2, scale(2, 300_000)),
    )
    rows["start"] = rows["start_clock"] = rows["clock"] = np.arange(COUNT) * SECOND
    rows["duration"], rows["sampling"], rows["content_known"] = seconds * SECOND, 1, True
    rows["stage"] = records.FIRST | records.CHANGED | records.FINAL
    for end in "originator", "responder":
        rows[f"{end}_low"] = IPV4_PREFIX + (random.integers(1 << 16, 224 << 16, COUNT) << 8) + 1
    rows["originator_port"] = np.where(is_ping, 8, 50000 * (protocol < GRE))
    rows["responder_port"] = random.choice(PORTS, COUNT) * np.isin(protocol, [TCP, UDP])

    rate = np.where(is_ping, scale(0.02, 5), scale(0.02, 80_000))
    is_download = (random.random(COUNT) < 0.5) & ~is_ping
    is_one_way = (random.random(COUNT) < 0.25) & ~is_download & (is_tcp | (rate < 1600))
    share_back = np.where(is_ping, 1, scale(0.02, 1)) * ~is_one_way
    size = np.where(
        is_ping, random.choice([60, 84, 104], COUNT), np.where(rate > 1000, scale(600, 9000), scale(60, 1500))
    )
    main = seconds * rate + 5, size
    other = main[0] * share_back, np.where(is_ping, size, np.where(random.random(COUNT) < 0.6, 56, scale(60, 1500)))
    is_query = (protocol == UDP) & np.isin(rows["responder_port"], QUERY_PORTS)  # a forwarder with a fixed port
    for end, sends_most, largest in ("originator", ~is_download, 120), ("responder", is_download, 300):
        packets, sizes = (np.where(sends_most, a, b) for a, b in zip(main, other, strict=True))
        packets = np.where(is_query & (packets > 0), main[0], packets)
        sizes = np.where(is_query, scale(60, largest), sizes)
        rows[f"{end}_packets"], rows[f"{end}_ip_bytes"] = np.ceil(packets), np.ceil(packets) * sizes
        rows[f"{end}_bytes"] = np.ceil(packets) * (sizes - 52)

    rows["unanswered_segments"] = np.where(is_tcp & ~is_download, random.choice([0, 1, 255], COUNT), 0)
    is_midstream = (is_tcp & (random.random(COUNT) < 0.4)) | ((protocol >= GRE) & is_one_way)
    open_or_closed = random.choice([records.S1, records.S1, records.SF, records.RSTO], COUNT)
    rows["state"] = np.where(is_midstream, records.OTH, np.where(is_tcp, open_or_closed, records.SF))
    answered = np.where(is_one_way & ~is_tcp, records.UNANSWERED, records.COMPLETED)
    rows["outcome"] = np.where(is_midstream, records.MIDSTREAM, answered)
    return rows


def flooding_flows(random: np.random.Generator) -> Array:
    """Pings beyond any monitor's rate, unanswered datagrams beyond any stream's, and one SYN over and over."""
    rows = lasting_connections(random)
    protocol = rows["protocol"] = random.choice([TCP, TCP, UDP, UDP, UDP, UDP, ICMP, ICMP, ICMP, UNASSIGNED], COUNT)
    seconds = np.where(random.random(COUNT) < 0.5, 2, _scale(random, 1, 600))
    size = np.where(protocol == TCP, _scale(random, 40, 80), _scale(random, 29, 1500))
    rows["responder_port"] = random.choice(PORTS, COUNT) * np.isin(protocol, [TCP, UDP])
    is_no_query = np.isin(rows["responder_port"], QUERY_PORTS) & (size > 300)
    slowest = np.where((protocol != UDP) | is_no_query, 200, np.where(size < 200, 1800, 3500))
    slowest[protocol == UNASSIGNED] = 1000
    packets = np.ceil(seconds * slowest * _scale(random, 1, 100))
    answers = packets * (np.isin(protocol, [TCP, ICMP]) & (random.random(COUNT) < 0.5))
    rows["duration"], rows["unanswered_segments"] = seconds * SECOND, 0
    rows["originator_port"] = np.where(protocol == ICMP, 8, 50000 * (protocol != UNASSIGNED))
    for end, count in ("originator", packets), ("responder", answers):
        rows[f"{end}_packets"], rows[f"{end}_ip_bytes"] = count, count * size
        rows[f"{end}_bytes"] = count * (size - 28) * (protocol != TCP)
    rows["state"] = np.where(protocol == ICMP, records.OTH, np.where(answers > 0, records.S1, records.S0))
    rows["outcome"] = np.where(
        answers == 0, records.UNANSWERED, np.where(protocol == TCP, records.HALF_OPEN, records.COMPLETED)
    )
    rows["state"][protocol == UNASSIGNED], rows["outcome"][protocol == UNASSIGNED] = records.OTH, records.MIDSTREAM
    return rows


def _scale(random: np.random.Generator, low: float, high: float) -> Array:
    return np.exp(random.uniform(np.log(low), np.log(high), COUNT))
