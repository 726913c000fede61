"""Ways from an incident back to its packets: sample connections, and a display filter."""

from collections.abc import Sequence

import numpy as np
lazy import communityid

from netwatch.detection.evidence import unfolded
from netwatch.detection.incident import Sample
from netwatch.traffic.addresses import address_text
from netwatch.traffic.protocols import ICMP, ICMPV6, SCTP, TCP, UDP
from netwatch.units import SECOND

FILTER_NAMES = {TCP: "tcp", UDP: "udp", ICMP: "icmp", ICMPV6: "icmpv6"}


def sample_of(row: np.void) -> Sample:
    halves = unfolded(np.array([row["source"], row["target"]]), np.array([row["source_high"], row["target_high"]]))
    source, target = map(address_text, *halves, strict=True)
    protocol, ports = int(row["protocol"]), (int(row["source_port"]), int(row["port"]))
    try:
        has_ports = protocol in (TCP, UDP, ICMP, ICMPV6, SCTP)
        flow = communityid.FlowTuple(protocol, source, target, *(ports if has_ports else ()))
        community_id = communityid.CommunityID().calc(flow)
    except communityid.error.Error:  # a log can pair addresses of two families
        community_id = None
    return Sample(int(row["start"]), protocol, source, ports[0], target, ports[1], community_id)


def display_filter(
    hosts: Sequence[str | None], protocols: Sequence[int], port: int | None, start: int, end: int
) -> str:
    """Both directions of the traffic between the hosts, in the incident's time."""
    terms = [f"{'ipv6' if ':' in host else 'ip'}.addr == {host}" for host in dict.fromkeys(hosts) if host]
    if protocols and all(protocol in FILTER_NAMES for protocol in protocols):
        names = [
            FILTER_NAMES[each] + f".port == {port}" * (port is not None and each in (TCP, UDP)) for each in protocols
        ]
        terms.append(names[0] if len(names) == 1 else f"({' || '.join(names)})")
    return " && ".join([*terms, f"frame.time_epoch >= {start // SECOND}", f"frame.time_epoch < {end // SECOND + 1}"])
