"""Incidents as Suricata EVE alerts, one JSON object a line, with only the fields that its schema has."""

import json
import zlib
from collections.abc import Iterable
from typing import Any

from netwatch.detection.incident import Incident
from netwatch.traffic.protocols import ICMP, ICMPV6, SCTP, TCP, UDP
from netwatch.wording import moment

LOCAL_SIGNATURES = range(1_000_000, 2_000_000)
PRIORITIES = {"high": 1, "medium": 2, "low": 3}
PROTOCOLS = {TCP: "TCP", UDP: "UDP", ICMP: "ICMP", ICMPV6: "IPv6-ICMP", SCTP: "SCTP"}
PORTED = (TCP, UDP, SCTP)
CLASSES = {
    "probe": "Detection of a Network Scan",
    "dos": "Attempted Denial of Service",
    "r2l": "Attempted User Privilege Gain",
    "u2r": "Successful Administrator Privilege Gain",
    "anomaly": "Potentially Bad Traffic",
}


def eve_lines(incidents: Iterable[Incident]) -> bytes:
    return "".join(json.dumps(_alert(incident)) + "\n" for incident in incidents).encode()


def protocol_name(protocol: int) -> str:
    return PROTOCOLS.get(protocol, str(protocol))


def _alert(incident: Incident) -> dict[str, Any]:
    """The addresses are those of the first sample, since an alert has room for only one connection."""
    sample = incident.samples[0]
    event = {
        "timestamp": f"{moment(incident.start):%Y-%m-%dT%H:%M:%S.%f%z}",
        "flow_id": int(incident.id, 16),
        "event_type": "alert",
        "src_ip": sample.source,
        "dest_ip": sample.target,
        "proto": protocol_name(sample.protocol),
    }
    if sample.protocol in PORTED:
        event |= {"src_port": sample.source_port, "dest_port": sample.target_port}
    if sample.community_id:
        event["community_id"] = sample.community_id
    tags = [f"netwatch:{incident.id}", incident.category, incident.technique, *incident.reasons]
    alert = {
        "action": "allowed",
        "gid": 1,
        "signature_id": LOCAL_SIGNATURES[zlib.crc32(incident.kind.encode()) % len(LOCAL_SIGNATURES)],
        "rev": 1,
        "signature": f"NETWATCH {incident.kind}",
        "category": CLASSES[incident.category],
        "severity": PRIORITIES[incident.severity],
        "metadata": {"tag": tags},
    }
    return event | {"alert": alert}
