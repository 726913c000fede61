"""One run of `netwatch access`. A file is done whole or not at all; a stream keeps whatever it got to."""

import contextlib
import logging
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from netwatch.detection.access.reviewing import Requests, Review
from netwatch.detection.access.scorer import MOST_ATTRIBUTES
from netwatch.errors import InputError
from netwatch.outputs.access import ScoreTable, measures_line
from netwatch.outputs.access_state import SAVE_SECONDS, AccessState
from netwatch.outputs.files import replacing
from netwatch.sources.access.columns import Choice, Columns
from netwatch.sources.access.opening import read_requests
from netwatch.sources.streams import STANDARD_INPUT
from netwatch.wording import counted

log = logging.getLogger(__name__)

PROGRESS_SECONDS = 2


def review_log(path: Path, choice: Choice, output: Path | None, state_file: Path | None, top: int) -> Review:
    is_stream = path == STANDARD_INPUT or path.is_fifo()
    state = AccessState(state_file) if state_file else None
    with contextlib.ExitStack() as stack:
        if state:
            stack.enter_context(state.held())
        review = Review(state.scorer() if state else None, top)
        keeper = _Keeper(review, state)
        columns = Columns(choice, MOST_ATTRIBUTES, review.scorer.attributes if review.scorer else ())
        batches, stop = read_requests(path, columns), _Stop()
        if is_stream:
            batches = stop.ending(batches)
            stack.callback(keeper.save)
        table = ScoreTable(stack.enter_context(replacing(output, in_place=is_stream))) if output else None
        progress_at = time.monotonic() + PROGRESS_SECONDS
        for requests in batches:
            scored = review.take(requests)
            if table:
                table.write(requests, scored.legitimacy)
            if time.monotonic() >= progress_at:
                tally, progress_at = review.tally(), time.monotonic() + PROGRESS_SECONDS
                log.info("%s: %s", counted(tally.rows, "request"), measures_line(tally))
            if is_stream and time.monotonic() - keeper.saved_at >= SAVE_SECONDS:
                keeper.save()
        if not (review.tally().rows or stop.is_asked):
            raise InputError(f"{'standard input' if path == STANDARD_INPUT else path}: has no rows")
        keeper.save()
    return review


class _Keeper:
    def __init__(self, review: Review, state: AccessState | None) -> None:
        self._review, self._state = review, state
        self._rows_saved, self.saved_at = review.rows_learned, time.monotonic()

    def save(self) -> None:
        if self._state and self._review.scorer and self._review.rows_learned != self._rows_saved:
            self._state.save(self._review.scorer)
        self._rows_saved, self.saved_at = self._review.rows_learned, time.monotonic()


class _Stop:
    """Ctrl-C and SIGTERM end a stream between two batches, so that every row that was learned is also answered."""

    def __init__(self) -> None:
        self.is_asked = self._is_reading = False

    def ending(self, batches: Iterator[Requests]) -> Iterator[Requests]:
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, self._ask)
        with contextlib.suppress(KeyboardInterrupt):
            try:
                self._is_reading = True
                while not self.is_asked and (requests := next(batches, None)):
                    self._is_reading = False
                    yield requests
                    self._is_reading = True
            finally:
                self._is_reading = False

    def _ask(self, number: int, _: object) -> None:
        self.is_asked = True
        signal.signal(number, signal.SIG_DFL)  # a second one ends a run that is stuck on its output
        if self._is_reading:
            raise KeyboardInterrupt
