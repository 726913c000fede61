"""Takes batches of flow records through ordering, joining and the measuring of bandwidth."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from netwatch.compiling import Array
from netwatch.hashing import new_secret
from netwatch.traffic.connections.tracker import Observations, Tracker
from netwatch.traffic.flows.bandwidth import Bandwidth
from netwatch.traffic.flows.flow import FlowBatch
from netwatch.traffic.flows.joining import settle, track_flows
from netwatch.traffic.flows.ordering import OrderedFlows, Reorderer
from netwatch.traffic.flows.pacing import Pacer, Release
from netwatch.traffic.measurements import ROUND_TRIP, Measurements
from netwatch.traffic.packets import PACKET
from netwatch.traffic.records import CONNECTION


class FlowTracker:
    """If `live`, records wait only a moment, and time passes by `tick`."""

    def __init__(self, tracker: Tracker, live: bool = False) -> None:
        self._tracker, self._secret = tracker, new_secret()
        self.order, self.bandwidth = Reorderer(), Bandwidth()
        self._pacer = Pacer() if live else None
        self.seen = False
        self.records = self.exported_bytes = 0
        self.skipped: Counter[str] = Counter()

    def track(self, batch: FlowBatch) -> Iterator[Observations]:
        self.seen = True
        self.records += batch.records
        self.exported_bytes += batch.exported_bytes
        self.skipped.update(batch.skipped)
        if self._pacer:
            return self._follow(self._pacer.add(batch.flows))
        return self._join(self.order.add(batch.flows))

    def tick(self, time: int) -> Iterator[Observations]:
        """Let the wall time pass, and give all that is then ready. The first compiles all that records will need."""
        assert self._pacer
        yield from self._follow([self._pacer.tick(time)])
        yield self._tracker.drain()

    @property
    def seconds_clock(self) -> int:
        """Live, busy seconds keep to the wall time, while the tracker's clock stands and leaps with the exports."""
        assert self._pacer
        return self._pacer.now

    def finish(self) -> Iterator[Observations]:
        if self._pacer:  # the seconds that lie ahead never come
            yield from self._follow([self._pacer.finish()])
            return
        yield from self._join(self.order.finish())
        yield from map(_measured, self.bandwidth.finish())

    def _join(self, blocks: Iterable[OrderedFlows]) -> Iterator[Observations]:
        for block in blocks:
            yield from self._feed(*block)
            yield from map(_measured, self.bandwidth.add(block))

    def _follow(self, releases: Iterable[Release]) -> Iterator[Observations]:
        for each in releases:
            yield from self._feed(each.flows, each.clocks)
            yield from self._tracker.feed(settle, [np.array([each.clock])])
            yield from map(_measured, self.bandwidth.add_ahead(each.flows, each.replays, each.now, each.offset))

    def _feed(self, flows: Array, clocks: Array) -> Iterator[Observations]:
        return self._tracker.feed(track_flows, [flows, clocks], self._secret, np.zeros(1, PACKET))


def _measured(seconds: Array) -> Observations:
    return Observations(np.empty(0, CONNECTION), Measurements(seconds, np.empty(0, ROUND_TRIP)))
