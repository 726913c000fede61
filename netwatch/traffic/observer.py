"""The first half of the pipeline: frames or flow records in, connection records with their features out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from netwatch.columns import Table
from netwatch.compiling import Array
from netwatch.overlap import in_background
from netwatch.traffic.connections.packing import PackedTable
from netwatch.traffic.connections.table import TrackerLimits
from netwatch.traffic.connections.tracker import Observations, Tracker
from netwatch.traffic.decoding.decoder import Decoder, DecoderState
from netwatch.traffic.features.extractor import FEATURES, FeatureExtractor
from netwatch.traffic.flows.flow import FlowBatch
from netwatch.traffic.flows.tracker import FlowTracker
from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.measurements import Measurements
from netwatch.traffic.packets import NOT_IP, SKIP_REASONS, PacketBatch
from netwatch.traffic.protocols import TCP, UDP
from netwatch.wording import percent

UNREADABLE = [reason for status, reason in SKIP_REASONS.items() if status != NOT_IP]


class Tick(NamedTuple):
    """The time, from a source that has no packet to tell it by."""

    time: int


class Handover(NamedTuple):
    """Where decoding and tracking stand. A source that has done them elsewhere gives its observations, then this."""

    decoder: DecoderState
    table: PackedTable


type Input = FrameBatch | FlowBatch | Tick | Observations | Handover
type Decoded = PacketBatch | FlowBatch | Tick | Observations | Handover


class Progress(NamedTuple):
    """The latest tick that has passed through, and where it left the clocks. All are 0 before the first."""

    tick: int = 0
    clock: int = 0
    seconds_clock: int = 0  # of the measurements, which differs for live flows


class Observed(NamedTuple):
    records: Array
    features: Table  # a row for each record; no columns if there is none
    measurements: Measurements
    progress: Progress


@dataclass(frozen=True)
class Totals:
    packets: int
    wire_bytes: int
    tcp_packets: int
    udp_packets: int
    retransmissions: int | None
    flow_records: int
    flow_bytes: int  # as exported; packets and wire bytes allow for sampling
    late_flow_records: int  # too late to be put in order
    skipped: dict[str, int]  # packets and records that belong to no connection, by reason
    evicted: dict[str, int]  # what a full table let go early, by kind
    time_steps: int  # how often the capture's clock was set back

    def warnings(self) -> list[str]:
        unread = sum(self.skipped[reason] for reason in UNREADABLE)
        if self.flow_records or 10 * unread <= self.packets:
            return []
        reason = max(UNREADABLE, key=self.skipped.__getitem__).replace("_", " ")
        return [f"{percent(unread / self.packets)} of the packets could not be decoded (mostly: {reason})"]


class Observer:
    """Takes either frames or flow records."""

    def __init__(
        self,
        limits: TrackerLimits | None = None,
        all_finals: bool = False,
        features: Sequence[str] = FEATURES,
        live_flows: bool = False,
    ) -> None:
        self._limits, self._features = limits or TrackerLimits(), features
        self._decoder = Decoder()
        self._tracker = Tracker(self._limits, all_finals)
        self._flows = FlowTracker(self._tracker, live_flows)
        self._live_flows = live_flows
        self._extractor = FeatureExtractor(self._limits.connections, features)

    def want(self, features: Sequence[str]) -> None:
        """Give these too from some batches on. If any is new, the windows start afresh."""
        if not set(features) <= set(self._features):
            self._features = tuple(dict.fromkeys([*self._features, *features]))
            self._extractor = FeatureExtractor(self._limits.connections, self._features)

    def observe(self, inputs: Iterable[Input]) -> Iterator[Observed]:
        """Reading with decoding, tracking, the features and the caller's work each have a thread. Call once."""
        decoded = in_background(self._decode(inputs))
        return in_background(map(self._with_features, in_background(self._track(decoded))))

    def _decode(self, inputs: Iterable[Input]) -> Iterator[Decoded]:
        for item in inputs:
            if isinstance(item, Handover):
                self._decoder.restore(item.decoder)
            yield from self._decoder.decode(item) if isinstance(item, FrameBatch) else [item]

    def _track(self, inputs: Iterable[Decoded]) -> Iterator[Observed]:
        progress = Progress()
        for item in chain(inputs, [None]):
            for records, measurements in self._observations(item):
                yield Observed(records, {}, measurements, progress)
            if isinstance(item, Tick):
                clock = self._tracker.clock
                progress = Progress(item.time, clock, self._flows.seconds_clock if self._live_flows else clock)

    def _observations(self, item: Decoded | None) -> Iterator[Observations]:
        if item is None:
            return chain(self._flows.finish(), self._tracker.finish())
        if isinstance(item, Tick):
            return (self._flows if self._live_flows else self._tracker).tick(item.time)
        if isinstance(item, Observations):
            return iter([item])
        if isinstance(item, Handover):
            self._tracker.restore(item.table)
            return iter([])
        if isinstance(item, FlowBatch):
            return self._flows.track(item)
        return self._tracker.track(item)

    def _with_features(self, observed: Observed) -> Observed:
        return (
            observed._replace(features=self._extractor.extract(observed.records)) if len(observed.records) else observed
        )

    @property
    def tracked(self) -> int:
        return self._tracker.tracked

    @property
    def connections(self) -> dict[str, int]:
        return self._tracker.connections

    @property
    def totals(self) -> Totals:
        decoder, tracker, flows = self._decoder, self._tracker, self._flows
        return Totals(
            packets=decoder.packets + flows.bandwidth.packets,
            wire_bytes=decoder.wire_bytes + flows.bandwidth.bytes,
            tcp_packets=decoder.packets_of(TCP) + flows.bandwidth.packets_of(TCP),
            udp_packets=decoder.packets_of(UDP) + flows.bandwidth.packets_of(UDP),
            retransmissions=None if flows.seen or self._live_flows else tracker.retransmissions,
            flow_records=flows.records,
            flow_bytes=flows.exported_bytes,
            late_flow_records=flows.order.late,
            skipped=decoder.skipped | flows.skipped,
            evicted=tracker.evicted | {"window_rows": self._extractor.context.evicted},
            time_steps=tracker.time_steps + flows.order.steps,
        )
