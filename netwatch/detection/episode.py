"""An incident while it is open: running totals of its evidence, bounded however long the attack."""

import hashlib

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.evidence import EVIDENCE
from netwatch.detection.findings import NO_VERDICT, Finding
from netwatch.detection.tally import HostTally
from netwatch.traffic.protocols import ICMP, ICMPV6, TCP, UDP
from netwatch.traffic.records import OUTCOMES

PORT_PROTOCOLS = {TCP: "TCP", UDP: "UDP"}
SAMPLES = 3
MOST_WAITING = 128  # rows: adding any number has a fixed cost, which a thousand scanners would pay for a few each
_CONFIDENCE_UNITS = 1 << 20  # whole numbers add up the same in any order


class Episode:
    def __init__(self, finding: Finding, first: np.void, moved_by: str) -> None:
        self.finding, self.moved_by = finding, moved_by
        identity = f"{finding.name} {[int(first[name]) for name in ('start', 'end', 'source', 'target', 'port')]}"
        self.id = hashlib.sha256(identity.encode()).hexdigest()[:12]
        self.rows = 0
        self.samples: list[np.void] = []
        self.clock, self.start, self.end = int(first["clock"]), int(first["start"]), int(first["end"])
        self._new = self.packets = self.failed_logins = self.odd_flags = self.with_syn = 0
        self.sources, self.targets = HostTally(), HostTally()
        self.pinged = HostTally()  # these are not among the targets
        self.outcomes = np.zeros(len(OUTCOMES), np.int64)  # of connections
        self.convicted = np.zeros(len(OUTCOMES), np.int64)  # the same, of those with a verdict
        self.packets_by_protocol = np.zeros(256, np.int64)
        self._port_bits = dict.fromkeys(PORT_PROTOCOLS, 0)
        self._waiting = bytearray()
        self._verdicts = self._confidence = 0

    def add(self, rows: Array) -> None:
        """Only `clock` and `rows` show them before `settle`."""
        self.clock, self.rows = max(self.clock, int(rows["clock"][-1])), self.rows + len(rows)
        if len(rows) >= MOST_WAITING:
            self.settle()
            self._count(rows)
        else:
            self._waiting += rows.tobytes()
            if len(self._waiting) >= MOST_WAITING * EVIDENCE.itemsize:
                self.settle()

    def settle(self) -> None:
        if self._waiting:
            rows, self._waiting = np.frombuffer(self._waiting, EVIDENCE), bytearray()
            self._count(rows)

    def _count(self, rows: Array) -> None:
        packets, is_new, protocols = rows["packets"].copy(), rows["is_new"].copy(), rows["protocol"].copy()
        self.start, self.end = min(self.start, int(rows["start"].min())), max(self.end, int(rows["end"].max()))
        self._new += int(np.count_nonzero(is_new))
        self.convicted += np.bincount(rows["outcome"][rows["is_first_verdict"]], minlength=len(OUTCOMES))
        self.packets += int(packets.sum(dtype=float))
        self.failed_logins += int(rows["failed_logins"].sum())
        self.odd_flags += int(np.count_nonzero(rows["odd_flags"] & is_new))
        self.with_syn += int(np.count_nonzero(rows["had_syn"] & is_new))
        self.sources.add(rows["source"].copy(), rows["source_high"], packets, is_new)
        is_ping = (protocols == ICMP) | (protocols == ICMPV6)
        for tally, chosen in (self.pinged, is_ping), (self.targets, ~is_ping):
            if chosen.any():
                tally.add(rows["target"][chosen], rows["target_high"][chosen], is_new[chosen], is_new[chosen])
        is_sample = rows["is_first_verdict"].copy()
        if not self.samples:  # a lasting connection may have had its first verdict before this episode
            is_sample[np.flatnonzero(rows["verdict"] != NO_VERDICT)[:1]] = True
        self.samples += list(rows[np.flatnonzero(is_sample)[: SAMPLES - len(self.samples)]])
        self.outcomes += np.bincount(rows["outcome"][is_new], minlength=len(OUTCOMES))
        np.add.at(self.packets_by_protocol, protocols, packets)
        for protocol in PORT_PROTOCOLS:
            if len(ports := rows["port"][protocols == protocol]):
                seen = np.zeros(int(ports.max()) + 1, np.bool_)
                seen[ports] = True
                self._port_bits[protocol] |= int.from_bytes(np.packbits(seen, bitorder="little").tobytes(), "little")
        confidences = rows["confidence"][rows["verdict"] != NO_VERDICT]
        self._verdicts += len(confidences)
        self._confidence += int((confidences * _CONFIDENCE_UNITS).astype(np.int64).sum())

    @property
    def connections(self) -> int:
        """One that lasts may get its verdict long after it was new."""
        return max(self._new, int(self.convicted.sum()))

    @property
    def ports(self) -> dict[str, Array]:
        """By the protocol's name, for those that were used."""
        return {PORT_PROTOCOLS[protocol]: _set_bits(bits) for protocol, bits in self._port_bits.items() if bits}

    @property
    def protocol(self) -> int:
        return int(self.packets_by_protocol.argmax())

    @property
    def protocols(self) -> list[int]:
        return np.flatnonzero(self.packets_by_protocol).tolist()

    @property
    def confidence(self) -> float:
        return self._confidence / _CONFIDENCE_UNITS / self._verdicts


def _set_bits(bits: int) -> Array:
    packed = np.frombuffer(bits.to_bytes(bits.bit_length() // 8 + 1, "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little").view(np.bool_))
