"""Keeps out the datagrams of exporters that are not allowed."""

import logging
import struct
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network

import numpy as np

from netwatch.compiling import Array
from netwatch.sources.exports.collector import address_halves
from netwatch.traffic.addresses import address_text
from netwatch.units import MINUTE

LOG_INTERVAL = 10 * MINUTE
_log = logging.getLogger(__name__)


class Admission:
    def __init__(self, allowed: Sequence[IPv4Network | IPv6Network]) -> None:
        """With no network, everyone is allowed."""
        self._networks = [(*address_halves(str(each.network_address)), *_mask(each)) for each in allowed]
        self._logged = -LOG_INTERVAL

    def admitted(self, datagrams: Array) -> Array:
        if not self._networks:
            return datagrams
        highs, lows = datagrams["exporter_high"], datagrams["exporter_low"]
        is_allowed = np.zeros(len(datagrams), np.bool_)
        for high, low, high_mask, low_mask in self._networks:
            is_allowed |= (highs & high_mask == high) & (lows & low_mask == low)
        if not is_allowed.all():
            self._tell_of(datagrams[is_allowed.argmin()])
        return datagrams[is_allowed]

    def _tell_of(self, datagram: np.void) -> None:
        if abs(int(datagram["time"]) - self._logged) >= LOG_INTERVAL:
            self._logged = int(datagram["time"])
            _log.warning(
                "ignoring datagrams from %s; if it is your exporter, add it to flows.allowed_exporters",
                address_text(datagram["exporter_high"], datagram["exporter_low"]),
            )


def _mask(network: IPv4Network | IPv6Network) -> tuple[int, int]:
    return struct.unpack("!qq", network.netmask.packed.rjust(16, b"\xff"))
