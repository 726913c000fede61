"""What netwatch reads from a trial on the lab link, phase by phase."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from netwatch import pipeline
from netwatch.compiling import Array
from netwatch.detection.detector import SHIPPED_MODEL
from netwatch.detection.rules import load_rules
from netwatch.health.probe_results import LOST
from netwatch.health.report import Health
from netwatch.health.scorer import Scorer
from netwatch.health.stretches import INTERVAL
from netwatch.health.targets import TargetMonitor
from netwatch.learning.ensemble import Ensemble
from netwatch.sources.files import InputFiles
from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.observer import Observer
from netwatch.units import SECOND
from training.lab.link_trial import Outcome

SETTLING = SECOND  # left out of a phase's measurements, at its start


class Reading(NamedTuple):
    round_trip_seconds: float  # the median, of handshakes or of probes
    loss_ratio: float | None
    loss_samples: int  # segments or probes
    score: float | None
    data_round_trips: Array = np.empty(0)
    bits_per_second: float | None = None


def passive(outcome: Outcome, end: str) -> Iterator[Reading]:
    """Each phase is measured as a capture of its own, so its transfers began before the capture.

    The score is that of the phase's last interval in the whole capture, moved in time so that the second phase begins
    with an interval.
    """
    batches = [each for each in InputFiles([outcome.captures[end]]).batches() if isinstance(each, FrameBatch)]
    phases = _spans(outcome, outcome.start)
    shift = -phases[0][1] % INTERVAL
    for batch in batches:
        batch.frames["time"] += shift
    timeline = _health(_between(batches, outcome.start + shift, phases[-1][1] + shift)).timeline
    for start, stop in phases:
        part = _between(batches, start + shift + SETTLING, stop + shift)
        health = _health(part)
        measurements = [observed.measurements for observed in Observer().observe(part)]
        rows = np.concatenate([each.round_trips for each in measurements])
        yield Reading(
            health.handshake_rtt_seconds or np.nan,
            health.loss_ratio,
            sum(int(each.seconds["data_segments"].sum()) for each in measurements),
            [point.score for point in timeline if point.start < stop + shift][-1],
            rows["round_trip"][~rows["is_handshake"]] / SECOND,
            health.bits_per_second,
        )


def active(outcome: Outcome, target: str) -> Iterator[Reading]:
    """The score is the target's median over the second half of the phase."""
    monitor = TargetMonitor(Scorer.load(), [target])
    probes = np.concatenate([results[target] for _, results in outcome.drains if target in results])
    for start, stop in _spans(outcome, outcome.probe_start):
        scores = []
        for moment, results in outcome.drains:
            if start < moment <= stop:
                monitor.observe(results)
                scores.append(monitor.targets(moment)[target].rating.score)
        # Those still on their way at the end met other conditions.
        round_trips = probes["round_trip"][(start + SETTLING < probes["sent"]) & (probes["sent"] < stop - SETTLING)]
        answered = round_trips[round_trips != LOST] / SECOND
        score = round(float(np.median(np.array(scores[len(scores) // 2 :], float))), 1)
        yield Reading(float(np.median(answered)), 1 - len(answered) / len(round_trips), len(round_trips), score)


def _spans(outcome: Outcome, start: int) -> list[tuple[int, int]]:
    lengths = [phase.seconds * SECOND for phase in outcome.trial.phases]
    return list(itertools.pairwise(itertools.accumulate(lengths, initial=start)))


def _between(batches: list[FrameBatch], start: int, stop: int) -> list[FrameBatch]:
    parts = [FrameBatch(data, frames[(start <= frames["time"]) & (frames["time"] < stop)]) for data, frames in batches]
    return [part for part in parts if len(part.frames)]


def _health(batches: list[FrameBatch]) -> Health:
    return pipeline.analyze(batches, Ensemble.load(SHIPPED_MODEL), Scorer.load(), load_rules(None)).health
