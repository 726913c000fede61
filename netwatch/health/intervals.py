"""Gathers the tracker's measurements into intervals."""

import numpy as np

from netwatch.compiling import Array
from netwatch.health.round_trips import Delays
from netwatch.health.stretches import INTERVAL, STRETCH, from_seconds, merge, run_starts
from netwatch.health.usual import UsualRoundTrips
from netwatch.traffic.measurements import BUSY_SECOND, ROUND_TRIP, Measurements
from netwatch.units import SECOND

ROWS_PER_PASS = 16_384  # a pass has a fixed cost, so rows wait for one another
PATHS = 1 << 17


class Intervals:
    def __init__(self) -> None:
        self.stretches = np.empty(0, STRETCH)
        self.delays = Delays()  # grouped by interval
        self.usual = UsualRoundTrips(PATHS)
        self._waiting_seconds, self._waiting_samples = bytearray(), bytearray()

    def add(self, measurements: Measurements) -> bool:
        """Returns whether enough rows are waiting to be absorbed."""
        self._waiting_seconds += measurements.seconds.tobytes()
        self._waiting_samples += measurements.round_trips.tobytes()
        waiting = len(self._waiting_seconds) // BUSY_SECOND.itemsize + len(self._waiting_samples) // ROUND_TRIP.itemsize
        return waiting >= ROWS_PER_PASS

    def absorb(self) -> tuple[Array, Array, Delays]:
        """Returns what was waiting: stretches of a second, round trips, and their delays by interval."""
        seconds = from_seconds(np.frombuffer(self._waiting_seconds, BUSY_SECOND))
        samples = np.frombuffer(self._waiting_samples, ROUND_TRIP)
        self._waiting_seconds, self._waiting_samples = bytearray(), bytearray()
        usuals = self.usual.follow(samples["path"], samples["clock"], samples["round_trip"] / SECOND)
        delays = Delays.of(samples["clock"] // INTERVAL, samples, usuals)
        self.delays += delays
        stretches = np.concatenate([self.stretches, seconds])
        self.stretches = merge(stretches, run_starts(stretches, reach=0))
        return seconds, samples, delays

    def keep_from(self, interval: int) -> None:
        self.stretches, self.delays = (
            self.stretches[self.stretches["interval"] >= interval],
            self.delays.since(interval),
        )
