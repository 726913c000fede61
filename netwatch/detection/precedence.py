"""Who still gets an incident when there are very many, so that a mass of decoys cannot take all the room."""

from collections.abc import Sequence

import numpy as np

from netwatch.compiling import Array
from netwatch.detection.evidence import unfolded
from netwatch.detection.rules import Network

DOUBLINGS = 2  # of the verdicts that open an incident, each of which raises the rank
RESERVE = 0.05  # the further room of each rank


def room_factors(rows: Array, excesses: Array, home_networks: Sequence[Network]) -> Array:
    """For each row, how many times the usual room it may use. An excess is verdicts over those needed."""
    highs, lows = unfolded(rows["source"], rows["source_high"]).view(np.uint64)
    is_inside = np.zeros(len(rows), np.bool_)
    for network in home_networks:
        (high, low), (high_mask, low_mask) = (divmod(each, 1 << 64) for each in network.as_ipv6())
        is_inside |= (highs & high_mask == high) & (lows & low_mask == low)
    size = np.log2(excesses.clip(1, 2**DOUBLINGS)).astype(int)
    return 1 + RESERVE * (size + (DOUBLINGS + 1) * is_inside)
