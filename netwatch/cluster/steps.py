"""Tasks that take a slice of the merged captures from bundles to connection records. Only `track` is serial."""

import copy
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from netwatch.cluster.parcels import Job, Parcel, keep, take_kept
from netwatch.sources.exports.hint import ExportHint
from netwatch.sources.merging import latest_times, merge_parts
from netwatch.traffic.connections.tracker import Observations, Tracker
from netwatch.traffic.decoding.decoder import Decoder
from netwatch.traffic.frames import FrameBatch, joined
from netwatch.traffic.observer import Handover


class Turn(NamedTuple):
    """Frames are merged in this order."""

    time: int  # the latest in their capture so far
    rank: int  # of the capture, by its beginning
    batch: int  # in the capture


class Address(NamedTuple):
    """Of a batch in its bundle, and in the merged order."""

    piece: int
    number: int
    began: int
    first: Turn
    last: Turn


class _Part(NamedTuple):
    rank: int
    number: int
    began: int
    earliest: int
    batch: FrameBatch


def cut(bundle: Parcel, addresses: list[Address], after: Turn, until: Turn) -> Parcel:
    """The frames whose turn is in that range. If captures overlap, no more than these have to travel."""
    parts = []
    for piece, number, began, first, last in addresses:
        batch, earliest = bundle.content[piece][number], first.time
        if first <= after or until < last:
            times = latest_times(batch.frames, earliest)
            start, stop = (
                int(np.searchsorted(times, turn.time, "right" if first[1:] <= turn[1:] else "left"))
                for turn in (after, until)
            )
            if start == stop:
                continue
            batch, earliest = joined([FrameBatch(batch.data, batch.frames[start:stop])]), int(times[start])
        parts.append(_Part(first.rank, first.batch, began, earliest, batch))
    return Parcel(parts)


def draft(job: Job, *cuts: Parcel) -> Parcel:
    parts = sorted((part for each in cuts for part in each.content), key=attrgetter("rank", "number"))
    captures = [list(group) for _, group in groupby(parts, attrgetter("rank"))]
    merged = merge_parts((each[0].began, each[0].earliest, map(attrgetter("batch"), each)) for each in captures)
    decoder = Decoder(job.secret)
    return Parcel([(batch.frames, decoder.draft(batch)) for batch in merged])


def track(job: Job, before: Parcel | None, drafts: Parcel) -> Parcel:
    """The content is what the next slice starts from, and the summary is this one's observations."""
    decoder, hint = Decoder(job.secret), ExportHint()
    tracker = (before and take_kept(job, Tracker)) or Tracker(job.limits)  # fresh memory is slow
    if before:
        handover, hint = before.content[0], copy.deepcopy(before.content[1])
        decoder.restore(handover.decoder)
        tracker.restore(handover.table)
    observations: list[Observations] = []
    for frames, each in drafts.content:
        hint.watch(FrameBatch(each.data, frames))
        for packets in decoder.complete(each):
            observations += tracker.track(packets)
    observations.append(tracker.drain())
    handover = Handover(decoder.save(), tracker.save())
    keep(job, Tracker, tracker)
    return Parcel((handover, hint), observations)
