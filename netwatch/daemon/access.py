"""Scores one followed access log in a thread of its own, and keeps a view of it for other threads."""

import contextlib
import logging
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array
from netwatch.config import AccessLog
from netwatch.detection.access.reviewing import Requests, Review, Tally
from netwatch.detection.access.scorer import MOST_ATTRIBUTES, AccessScorer
from netwatch.detection.access.suspects import Suspects
from netwatch.errors import InputError
from netwatch.outputs.access import suspect_lines
from netwatch.outputs.access_state import SAVE_SECONDS, AccessState
from netwatch.sources.access.columns import Choice, Columns
from netwatch.sources.access.following import FollowedAccessLog
from netwatch.sources.live import TICK_SECONDS
from netwatch.state import set_aside
from netwatch.status import Attempts

log = logging.getLogger(__name__)

BOUNDS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
REPORT_SECONDS = 10


class AccessView(NamedTuple):
    tally: Tally = Tally()
    counts: Array = np.zeros(len(BOUNDS) + 1, np.int64)  # by legitimacy
    legitimacy_sum: float = 0.0
    low_granted: int = 0


class AccessWatch(threading.Thread):
    def __init__(self, config: AccessLog, directory: Path) -> None:
        super().__init__(name=f"access:{config.title}", daemon=True)
        self.config, self.stopping = config, threading.Event()
        self.view, self.heard_at = AccessView(), time.monotonic()
        self._state = AccessState(directory / f"access-{config.title}.npz")
        self.saving = Attempts(f"keep what was learned from {config.log}")

    def check(self) -> None:
        """Finds what `open` would, and tries the next rows, but changes nothing."""
        with contextlib.ExitStack() as stack:
            self._open_log(self._state.scorer(), stack)
            if not list(self.source.read_until(time.monotonic())) and self.source.bad_lines > 1:
                raise InputError(f"{self.config.log}: none of its next {self.source.bad_lines:,} lines is a request")

    def open(self, stack: contextlib.ExitStack) -> None:
        stack.enter_context(self._state.held())
        try:
            scorer = self._state.scorer()
        except InputError as error:
            log.warning("%s", error)
            set_aside(self._state.path)
            scorer = None
        self._open_log(scorer, stack)
        self._review, self._saved = Review(scorer, most_suspects=1), self.source.bookmark()
        self.saving.succeeded()
        trial, identifiers = AccessScorer(("any",)), np.ones((1, 1), np.uint64)  # compiles before the watchdog runs
        trial.score_and_learn(identifiers, np.ones(1))
        trial.explain(identifiers[0])

    def run(self) -> None:
        saved_at = reported_at = time.monotonic()
        self._save(is_first=True)
        while not self.stopping.is_set():
            next_tick = time.monotonic() + TICK_SECONDS
            for requests in self.source.read_until(next_tick):
                self._take(requests)
            self.heard_at = time.monotonic()
            if self.heard_at - reported_at >= REPORT_SECONDS:
                self._report()
                reported_at = self.heard_at
            if self.heard_at - saved_at >= SAVE_SECONDS:
                self._save()
                saved_at = self.heard_at
            self.stopping.wait(next_tick - time.monotonic())
        self._save()
        self._report()

    def _open_log(self, scorer: AccessScorer | None, stack: contextlib.ExitStack) -> None:
        config = self.config
        choice = Choice(config.label, config.granted, config.denied, config.attributes, config.ignore)
        self.source = FollowedAccessLog(
            config.log, Columns(choice, MOST_ATTRIBUTES, scorer.attributes if scorer else ())
        )
        stack.callback(self.source.close)
        self.source.open(self._state.bookmark() if scorer else None)
        self.view = AccessView(Tally(rows_learned=scorer.rows_learned if scorer else 0))

    def _take(self, requests: Requests) -> None:
        legitimacy, is_reviewed = self._review.take(requests)
        _, counts, total, low = self.view
        self.view = AccessView(
            self._review.tally(),
            counts + np.bincount(np.searchsorted(BOUNDS, legitimacy), minlength=len(counts)),
            total + float(legitimacy.sum()),
            low + int((is_reviewed & (legitimacy < self.config.low_legitimacy)).sum()),
        )
        self.heard_at = time.monotonic()

    def _report(self) -> None:
        for suspect, reasons in self._review.least_legitimate():
            if suspect.legitimacy < self.config.low_legitimacy:
                request, why = suspect_lines(suspect, reasons)
                log.info("%s: granted at legitimacy %.3f: %s (%s)", self.name, suspect.legitimacy, request, why)
        self._review.suspects = Suspects(1)

    def _save(self, is_first: bool = False) -> None:
        """The first gives a bookmark to a state that came without one."""
        bookmark, scorer = self.source.bookmark(), self._review.scorer
        if scorer and scorer.rows_learned and (is_first or bookmark != self._saved):
            try:
                self._state.save(scorer, bookmark)
            except InputError as error:
                self.saving.failed(error)
            else:
                self._saved = bookmark
                self.saving.succeeded()
