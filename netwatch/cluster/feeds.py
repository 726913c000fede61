"""Has the captures read ahead, within a bound, and gives each one's pieces in order and verified."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from netwatch.cluster import pieces
from netwatch.cluster.guessing import was_right
from netwatch.cluster.parcels import Job
from netwatch.cluster.pieces import DECODED_BYTES, Capture, Report
from netwatch.cluster.session import Session, Task
from netwatch.sources.captures.reader import CaptureReader

BUNDLES_PER_WORKER = 3
MOST_FILES_PER_BUNDLE = 128
USUAL_GROWTH = {False: 2, True: 4}  # from a file to its decoded form, by whether it is compressed


@dataclass
class Piece:
    bundle: Task
    number: int = 0  # in the bundle
    span: tuple[int, int] = (0, 0)  # of bytes, if its file is cut


@dataclass
class Feed:
    """A large plain file is cut into ranges of bytes. Any other is streamed: one piece after the other."""

    capture: Capture
    is_cut: bool
    waiting: deque[Piece] = field(default_factory=deque)
    asked: int = 0  # bytes if it is cut, else pieces
    share: int = 0  # the weight of its first piece
    latest: Piece | None = None  # asked for
    reader: CaptureReader | None = None  # after the pieces that were taken


class Feeds:
    def __init__(self, session: Session, job: Job, captures: list[Capture]) -> None:
        self._session, self._job = session, job
        self._later = deque(Feed(each, not each.is_compressed and _weight(each) > job.piece_bytes) for each in captures)
        self._begun: list[Feed] = []
        self._held: Counter[Task] = Counter()  # pieces that wait, by bundle
        self.warnings: list[str] = []
        self.bytes_read = 0

    def begin_next(self) -> Iterator[tuple[Piece, Report]]:
        """The pieces of the next capture."""
        if not self._later[0].waiting:
            self._ask(self._later[0])
        self._begun.append(self._later.popleft())
        return self._pieces(self._begun[-1])

    def _pieces(self, feed: Feed) -> Iterator[tuple[Piece, Report]]:
        while not (feed.reader and feed.reader.ended):
            if not feed.waiting:
                self._ask(feed)
            piece, report = self._verified(feed)
            self._take(feed)
            feed.reader = report.reader
            self.bytes_read += report.bytes_read
            yield piece, report
        while feed.waiting:  # they lie beyond damage
            self._take(feed)
        self._begun = [each for each in self._begun if each is not feed]
        self.warnings += feed.reader.warnings()

    def _take(self, feed: Feed) -> None:
        self._held -= Counter([feed.waiting.popleft().bundle])

    def _verified(self, feed: Feed) -> tuple[Piece, Report]:
        piece, before = feed.waiting[0], feed.reader
        report = self._report(piece)
        if not (feed.is_cut and before):
            return piece, report
        if report and report.marks and was_right(report.guess, report.marks[0].first, before):
            report.reader.packets += before.packets
            report.reader.strays.count += before.strays.count
            return piece, report
        piece = Piece(self._session.start(pieces.read_range, self._job, feed.capture, *piece.span, before, True))
        return piece, self._report(piece)

    def _report(self, piece: Piece) -> Any:
        return piece.bundle.summary(meanwhile=self._read_ahead)[piece.number]

    def _read_ahead(self) -> None:
        while len(self._held) < BUNDLES_PER_WORKER * self._session.workers and (feed := self._most_urgent()):
            self._ask(feed)

    def _most_urgent(self) -> Feed | None:
        """Opening more streams than there are workers would only fill the memory with their first pieces."""
        streaming = set()
        for feed in chain(sorted(self._begun, key=lambda feed: len(feed.waiting)), self._later):
            if feed.reader and feed.reader.ended:
                continue
            if feed.is_cut or not feed.latest:
                if feed.asked < feed.capture.size:
                    return feed
            elif not feed.latest.bundle.is_ready():
                streaming.add(feed.latest.bundle)
                if len(streaming) > self._session.workers:
                    break
            elif not feed.latest.bundle.summary()[feed.latest.number].reader.ended:
                return feed
        return None

    def _ask(self, feed: Feed) -> None:
        if feed.is_cut:
            self._ask_for_range(feed)
            return
        group = [feed] if feed.latest else self._small_neighbours(feed)
        room, total = self._job.piece_bytes, sum(_weight(each.capture) for each in group)
        # A file's first share decides where all its pieces end, so it has to be the same in every request.
        for each in group:
            each.share = each.share or max(room * _weight(each.capture) // total, 1)
        shares = [(each.capture.path, each.share) for each in group]
        bundle = self._session.start(pieces.read_on, self._job, shares, feed.asked, feed.latest and feed.latest.bundle)
        for number, each in enumerate(group):
            each.latest, each.asked = Piece(bundle, number), each.asked + 1
            self._hold(each, each.latest)

    def _small_neighbours(self, feed: Feed) -> list[Feed]:
        """A file of which nothing was asked yet, and the next ones that fit in with it."""
        group, room = [feed], self._job.piece_bytes - _weight(feed.capture)
        unasked = (each for each in self._later if not each.asked and each is not feed)
        for each in islice(unasked, MOST_FILES_PER_BUNDLE - 1):
            if (room := room - _weight(each.capture)) < 0:
                break
            group.append(each)
        return group

    def _ask_for_range(self, feed: Feed) -> None:
        reader = feed.reader
        growth = 1 + DECODED_BYTES * reader.packets / reader.position if reader else USUAL_GROWTH[False]
        span = feed.asked, min(feed.asked + int(self._job.piece_bytes / growth), feed.capture.size)
        bundle = self._session.start(pieces.read_range, self._job, feed.capture, *span, reader, False)
        feed.asked = span[1]
        self._hold(feed, Piece(bundle, span=span))

    def _hold(self, feed: Feed, piece: Piece) -> None:
        feed.waiting.append(piece)
        self._held[piece.bundle] += 1


def _weight(capture: Capture) -> int:
    return capture.size * USUAL_GROWTH[capture.is_compressed]
