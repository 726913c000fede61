"""Turns export datagrams into flows. It does no I/O and reads no clock."""

import ipaddress
import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from netwatch.compiling import Array
from netwatch.hashing import new_secret
from netwatch.sources.exports import exporters
from netwatch.sources.exports.catalogue import learn_templates, templates_of, use_quota
from netwatch.sources.exports.datagrams import DATAGRAM, FORMAT_NAMES, NO_EXPORT, DatagramBatch, formats_of
from netwatch.sources.exports.elements import ROLES
from netwatch.sources.exports.exporters import DOMAIN_BITS, ID_BITS, MOST_EXPORTERS
from netwatch.sources.exports.holding import HOLD_TIME, REPLAYED, new_hold, release
from netwatch.sources.exports.progress import BATCH_COUNTS, SKIP_REASONS, STATUS
from netwatch.sources.exports.saving import dump_state, restore_state
from netwatch.sources.exports.sflow import SAMPLE, with_headers_decoded
from netwatch.sources.exports.templates import TEMPLATE, V5_FIELDS, plan
from netwatch.sources.exports.walking import AT_TEMPLATES, OUTPUT_FULL, State, walk
from netwatch.traffic.addresses import address_text
from netwatch.traffic.decoding.decoder import Decoder
from netwatch.traffic.flows.flow import FLOW, ONE_WAY, FlowBatch, blank_flow
from netwatch.units import HIGHEST_SAMPLING_RATE

FLOWS_PER_BATCH = 8192  # no datagram holds more
HELD_SETS_PER_TEMPLATE = 2000  # searching so many takes as long as learning one
END_OF_TIME = (1 << 63) - 1


class Collector:
    def __init__(self, sampling_overrides: Mapping[str | None, int], saved: object = None) -> None:
        """An override is for an exporter's address, or for None: all others. `saved` is what `dump` gave."""
        self.formats: list[str] = []
        self._state = _new_state(sampling_overrides)
        self._status = self._state.status[0]
        self._flows, self._samples = np.empty(FLOWS_PER_BATCH, FLOW), np.empty(FLOWS_PER_BATCH, SAMPLE)
        self._header_decoder = Decoder()
        if saved is not None:
            restore_state(self._state, saved)

    def decode(self, batch: DatagramBatch) -> Iterator[FlowBatch]:
        """At least one batch. Its data is not needed once the last has been taken."""
        formats = formats_of(batch)
        seen = (FORMAT_NAMES[each] for each in dict.fromkeys(formats.tolist()) if each != NO_EXPORT)
        self.formats += [name for name in seen if name not in self.formats]
        is_export = formats != NO_EXPORT
        self._status["not_an_export"] += np.count_nonzero(~is_export)
        datagrams, formats = batch.datagrams[is_export], formats[is_export]
        yield from self._walk(batch.data, datagrams, formats, batch.data)
        yield self._take_batch(batch.data)

    def expire(self, now: int = END_OF_TIME) -> FlowBatch:
        """Give up on data that has waited too long for its template; by default on all. The batch counts it."""
        release(self._state.held, self._state.exporters, self._state.status, now)
        return self._take_batch(self._state.held_data)

    def dump(self) -> dict[str, Any]:
        """The templates and rates, as data that JSON can hold."""
        return dump_state(self._state)

    @property
    def sampling_rates(self) -> dict[str, int]:
        """The latest of each exporter that samples."""
        return self._by_exporter("rate", above=1)

    @property
    def sets_without_template(self) -> dict[str, int]:
        """Those given up on, by exporter."""
        return self._by_exporter("lost_sets", above=0)

    @property
    def awaiting_templates(self) -> set[str]:
        """The exporters that have sent data without its template."""
        return {*self._by_exporter("held_bytes", above=0), *self.sets_without_template}

    def _by_exporter(self, field: str, above: int) -> dict[str, int]:
        rows = self._state.exporters[self._state.exporters[field] > above][["high", "low", field]]
        return {address_text(high, low): value for high, low, value in rows.tolist()}

    def _walk(self, data: Array, datagrams: Array, formats: Array, sampled_data: Array) -> Iterator[FlowBatch]:
        data = data.view()
        data.flags.writeable = False  # one type of array, so one compilation
        resume_at, may_replay = 0, False
        while len(datagrams):
            # Held data waits for the end of the datagram that brought its template: a rate may follow in it.
            part = slice(1 if may_replay else None)
            done, stop = walk(self._state, data, datagrams[part], formats[part], resume_at, self._flows, self._samples)
            datagrams, formats, resume_at = datagrams[done:], formats[done:], 0
            if stop == OUTPUT_FULL:
                yield self._take_batch(sampled_data)
            elif stop == AT_TEMPLATES:
                resume_at = int(self._status["set_end"])
                learn_templates(
                    self._state, data[datagrams["offset"][0] :][self._status["set_start"] : resume_at].tobytes()
                )
                may_replay = self._state.exporters["held_bytes"][self._status["slot"]] > 0
            elif may_replay:
                may_replay = False
                yield from self._replay(sampled_data)

    def _replay(self, sampled_data: Array) -> Iterator[FlowBatch]:
        """The held data of the exporter in hand that now has a template: options first, then in order of arrival."""
        state, status, slot = self._state, self._status, int(self._status["slot"])
        held, exporter, templates = state.held, state.exporters[slot], templates_of(state, slot)
        templates = templates[abs(templates["time"] - status["now"]) <= exporters.LIFETIME]
        rows = np.arange(status["released"], status["held"]) % len(held)
        use_quota(state, len(rows) // HELD_SETS_PER_TEMPLATE)
        rows = rows[(held["exporter_low"][rows] == exporter["low"]) & (held["exporter_high"][rows] == exporter["high"])]
        rows = rows[abs(held["time"][rows] - status["now"]) <= HOLD_TIME]
        status["replaying"] = True
        for is_options in (True, False):
            ready = rows[np.isin(held["key"][rows], templates["key"][templates["is_options"] == is_options])]
            datagrams = held[ready][list(DATAGRAM.names or ())].astype(DATAGRAM)
            yield from self._walk(state.held_data, datagrams, held["key"][ready] >> ID_BITS + DOMAIN_BITS, sampled_data)
            held["key"][ready] = REPLAYED
        status["replaying"] = False

    def _take_batch(self, sampled_data: Array) -> FlowBatch:
        """`sampled_data` is where the headers of its sFlow samples are."""
        status = self._status
        flows, samples = self._flows[: status["flows"]], self._samples[: status["samples"]]
        if len(samples):
            flows = with_headers_decoded(flows, samples, sampled_data, self._header_decoder)
            status["no_addresses"] += status["flows"] - len(flows)
        skipped = {reason: int(status[reason]) for reason in SKIP_REASONS if status[reason]}
        batch = FlowBatch(flows, int(status["records"]), int(status["exported_bytes"]), skipped)
        for name in BATCH_COUNTS:
            status[name] = 0
        self._flows = np.empty(FLOWS_PER_BATCH, FLOW)
        return batch


def _new_state(sampling_overrides: Mapping[str | None, int]) -> State:
    rates = {exporter: min(max(rate, 1), HIGHEST_SAMPLING_RATE) for exporter, rate in sampling_overrides.items()}
    status = np.zeros(1, STATUS)
    status["general_override"] = rates.get(None, 0)
    overrides = [(*address_halves(exporter), rate) for exporter, rate in rates.items() if exporter is not None]
    v5_template = plan(V5_FIELDS, is_options=False)
    assert v5_template is not None
    return State(
        status,
        np.zeros(MOST_EXPORTERS, exporters.EXPORTER),
        np.zeros((MOST_EXPORTERS, exporters.MOST_TEMPLATES), TEMPLATE),
        np.zeros((MOST_EXPORTERS, exporters.MOST_FACTS), exporters.FACT),
        np.array(overrides, exporters.OVERRIDE),
        *new_hold(),
        new_secret(),
        v5_template,
        blank_flow(ONE_WAY),
        np.zeros(ROLES, np.int64),
    )


def address_halves(text: str) -> tuple[int, int]:
    address = ipaddress.IPv6Address(text if ":" in text else f"::ffff:{text}")
    return struct.unpack("!qq", address.packed)
