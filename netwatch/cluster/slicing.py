"""Plans the merge of the captures from the times of their batches alone, as slices that can be merged apart."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from netwatch.cluster.feeds import Feeds, Piece
from netwatch.cluster.pieces import Capture, Report
from netwatch.cluster.session import Task
from netwatch.cluster.steps import Address, Turn


class Slice(NamedTuple):
    addresses: dict[Task, list[Address]]  # by bundle
    after: Turn
    until: Turn


class _Batch(NamedTuple):
    address: Address
    bundle: Task
    weight: int
    ends_bundle: bool


def slices(captures: list[Capture], feeds: Feeds, most_weight: int) -> Iterator[Slice]:
    """A slice ends with a bundle, so that unless captures overlap, each is worked on where it was read."""
    waiting = deque(enumerate(captures))
    current: list[tuple[Turn, _Batch, Iterator[_Batch]]] = []  # a heap, with a batch of each capture
    passed: list[_Batch] = []
    after, weight = Turn(-1, 0, 0), 0

    def advance(batches: Iterator[_Batch]) -> None:
        if batch := next(batches, None):
            heapq.heappush(current, (batch.address.last, batch, batches))

    while waiting or current:
        if waiting and (not current or waiting[0][1].began < current[0][0].time):
            rank, capture = waiting.popleft()
            advance(_batches(feeds.begin_next(), rank, capture.began))
            continue
        until, batch, batches = heapq.heappop(current)
        passed.append(batch)
        weight += batch.weight
        if batch.ends_bundle or weight >= 2 * most_weight:
            yield _slice(passed + [each for _, each, _ in current], after, until)
            passed, after, weight = [], until, 0
        advance(batches)
    if passed:
        yield _slice(passed, after, passed[-1].address.last)


def _slice(batches: list[_Batch], after: Turn, until: Turn) -> Slice:
    addresses = defaultdict(list)
    for batch in batches:
        if batch.address.first <= until:
            addresses[batch.bundle].append(batch.address)
    return Slice(addresses, after, until)


def _batches(pieces: Iterator[tuple[Piece, Report]], rank: int, began: int) -> Iterator[_Batch]:
    reached, numbers = 0, count()
    for piece, report in pieces:
        is_last_piece = piece.number == len(piece.bundle.summary()) - 1
        for at, mark in enumerate(report.marks):
            number = next(numbers)
            first, reached = Turn(max(reached, mark.first), rank, number), max(reached, mark.latest)
            address = Address(piece.number, at, began, first, Turn(reached, rank, number))
            yield _Batch(address, piece.bundle, mark.weight, is_last_piece and at == len(report.marks) - 1)
