"""How bad the measurements show the network to be at the least, so that chance does not lower a score.

A sample too small to count as bad, yet too bad to count as good, gives NaN.
"""

import numpy as np

from netwatch.compiling import Array
from netwatch.health.round_trips import RoundTrips
from netwatch.units import SECOND

DEVIATIONS = 2
RETRANSMISSION_BURST = 8  # one stalled connection retransmits many times, so counts vary more than by chance
SUSPECT_LOSS_RATIO = 0.2
ENOUGH_ROUND_TRIPS = 5  # the fastest of five is below the true median 97 times in 100
SUSPECT_ROUND_TRIP_SECONDS = 0.3
OUTAGE_SYNS = 15


def supported_conditions(
    stretches: Array, round_trips: RoundTrips, duration: Array | int, capacity: float | None
) -> Array:
    """The scorer's conditions for each stretch. `round_trips` is grouped by the stretches' `interval`."""
    utilization = stretches["wire_bytes"] * (8 * SECOND / duration / (capacity or np.nan))
    utilization[stretches["clock_end"] == stretches["clock_start"]] = np.nan  # no time, so no rate
    return np.column_stack([_round_trip(round_trips, stretches["interval"]), _loss(stretches), utilization])


def is_outage(stretches: Array, round_trips: RoundTrips) -> Array:
    """Whether hosts kept trying to connect while no handshake finished and no new data moved."""
    nothing_moved = stretches["data_segments"] == stretches["retransmitted_segments"]
    return (stretches["repeated_syns"] >= OUTAGE_SYNS) & nothing_moved & (round_trips.sizes(stretches["interval"]) == 0)


def _round_trip(round_trips: RoundTrips, groups: Array) -> Array:
    """A lower confidence bound on the median."""
    sizes = round_trips.sizes(groups)
    ranks = np.maximum((sizes - DEVIATIONS * np.sqrt(sizes)) // 2, 0).astype(np.int64)
    bound = round_trips.at_rank(groups, ranks)
    return np.where((sizes < ENOUGH_ROUND_TRIPS) & (bound > SUSPECT_ROUND_TRIP_SECONDS), np.nan, bound)


def _loss(stretches: Array) -> Array:
    segments, retransmitted = stretches["data_segments"], stretches["retransmitted_segments"]
    beyond_chance = np.maximum(retransmitted - DEVIATIONS * np.sqrt(retransmitted) - RETRANSMISSION_BURST, 0)
    unknown = (segments == 0) | ((beyond_chance == 0) & (retransmitted > SUSPECT_LOSS_RATIO * segments))
    return beyond_chance / np.where(unknown, np.nan, segments)
