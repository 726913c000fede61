"""Places live flow records on the pipeline's clock by their arrival. Their own times only space them out.

Records wait a moment for their other direction. Each release then gets a span of the clock, and an exporter's records
lie in it as far apart as their starts were. Those that started earlier than the span reaches are folded into it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.hashing import new_secret
from netwatch.traffic.flows.flow import FLOW
from netwatch.traffic.flows.ordering import as_bytes
from netwatch.traffic.flows.pairing import ARRIVAL, TOGETHER, describe, leaders_of
from netwatch.traffic.flows.rhythm import LONGEST_PAUSE, LONGEST_SPAN, Rhythm
from netwatch.units import SECOND

SHORTEST_WAIT, LONGEST_WAIT = SECOND, 2 * SECOND
MOST_HELD = 1 << 17  # a power of two
FASTEST_PACE = 4  # of the clock against the wall time, once a reserve of LONGEST_SPAN is used up


class Release(NamedTuple):
    flows: Array
    clocks: Array  # in order
    clock: int  # after them
    replays: Array  # when each would start if its exporter's traffic were played back from `now`
    now: int  # the wall time, but never set back
    offset: int  # of that from the wall time


class Pacer:
    def __init__(self) -> None:
        self._clock = self.now = self._offset = 0
        self._paid_until = 0  # the wall time that the clock has accounted for
        self._reserve = LONGEST_SPAN  # by which it may still run ahead
        self._rhythms: dict[int, Rhythm] = {}  # by exporter
        self._flows, self._arrivals = np.empty(MOST_HELD, FLOW), np.empty(MOST_HELD, ARRIVAL)
        self._held = 0
        self._secret = new_secret()

    def add(self, flows: Array) -> Iterator[Release]:
        while len(flows):
            taken, flows = np.split(flows, [MOST_HELD - self._held])
            rows = slice(self._held, self._held + len(taken))
            as_bytes(self._flows)[rows] = as_bytes(taken)
            describe(self._flows[rows], self.now, self._secret, self._arrivals[rows])
            self._held = rows.stop
            if self._held == MOST_HELD:
                yield self._release(3 * MOST_HELD // 4)

    def tick(self, time: int) -> Release:
        if not self.now:
            self._begin(time)
        passed = min(max(time + self._offset - self.now, 0), LONGEST_SPAN)
        self.now += passed
        self._offset = self.now - time
        self._reserve = min(self._reserve + (FASTEST_PACE - 1) * passed, LONGEST_SPAN)
        # In silence the clock stands, since a burst may yet tell of that time. But incidents must close.
        overdue = max(self.now - LONGEST_PAUSE - self._paid_until, 0)
        self._clock, self._paid_until = self._clock + overdue, self._paid_until + overdue
        times = self._arrivals["time"][: self._held]
        is_due = self._held and (times[0] <= self.now - LONGEST_WAIT or times[-1] <= self.now - SHORTEST_WAIT)
        return self._release(int(np.searchsorted(times, self.now - SHORTEST_WAIT, "right")) if is_due else 0)

    def finish(self) -> Release:
        return self._release(self._held)

    def _begin(self, time: int) -> None:
        self.now = self._paid_until = self._arrivals["time"][: self._held] = time
        self._clock = max(self._clock, time)
        describe(self._flows[:0], 0, self._secret, self._arrivals[:0])  # compiles, as does the next line
        leaders_of(self._arrivals[:0])

    def _release(self, count: int) -> Release:
        """The first to have arrived, and the other records of their connections."""
        if count == 0:
            none = np.empty(0, np.int64)
            return Release(self._flows[:0], none, self._clock, none, self.now, self._offset)
        arrivals = self._arrivals[: self._held]
        leaders = leaders_of(arrivals)
        going, staying = np.flatnonzero(leaders < count), np.flatnonzero(leaders >= count)
        ages, own_spans = self._ages(arrivals, going)
        span = self._spend(int(own_spans.max()))
        # A connection is folded as a whole, so that its directions stay together and in order.
        leaders, starts = leaders[going], arrivals["start"]
        delays = starts[going] - starts[leaders]
        ages = ages[leaders]
        places = np.clip(span - ages % (span + 1) + delays * (abs(delays) <= TOGETHER), 0, span)
        order = _in_order(places, delays)
        flows, clocks = as_bytes(self._flows).take(going[order]).view(FLOW), self._clock + places[order]
        own_spans = np.maximum(own_spans[leaders], SHORTEST_WAIT)
        replays = self.now + (own_spans - ages % (own_spans + 1))[order]
        self._clock, self._held = self._clock + span, len(staying)
        as_bytes(self._flows)[: self._held] = as_bytes(self._flows).take(staying)
        self._arrivals[: self._held] = arrivals.take(staying)
        return Release(flows, clocks, self._clock, replays, self.now, self._offset)

    def _ages(self, arrivals: Array, going: Array) -> tuple[Array, Array]:
        """For each record that goes, how long before its exporter's latest it started, and that exporter's span."""
        exporters, starts = arrivals["exporter"][going], arrivals["start"][going]
        waiting, leaving = np.bincount(arrivals["exporter"]), np.bincount(exporters)
        latest, latest_end, spreads, spans = np.zeros((4, len(leaving)), np.int64)
        np.maximum.at(latest, exporters, starts)
        np.maximum.at(latest_end, exporters, arrivals["end"][going])
        ages = latest[exporters] - starts
        np.maximum.at(spreads, exporters, ages)
        for each in np.flatnonzero(leaving).tolist():
            rhythm = self._rhythms.setdefault(each, Rhythm(self.now))
            spans[each] = rhythm.span(
                self.now, int(spreads[each]), int(latest_end[each]), leaving[each] / waiting[each]
            )
        return ages, spans[exporters]

    def _spend(self, wanted: int) -> int:
        """The wall time that has passed, and more if an exporter needs it: others may have used that time already."""
        passed, self._paid_until = self.now - self._paid_until, self.now
        borrowed = min(max(wanted - passed, 0), self._reserve)
        self._reserve -= borrowed
        return passed + borrowed


def _in_order(places: Array, delays: Array) -> Array:
    """By place, then the delay's sign, then arrival. Sorting one number is many times faster than `lexsort`."""
    return np.sort((4 * places + np.sign(delays)) * MOST_HELD + np.arange(len(places))) & MOST_HELD - 1
