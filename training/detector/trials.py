"""Runs detectors over one fold's traffic, and notes for each trial what they got wrong."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from netwatch.detection.detector import Detector
from netwatch.detection.incident import Incident
from netwatch.detection.rules import load_rules
from netwatch.learning.ensemble import Ensemble
from netwatch.sources.files import InputFiles
from netwatch.sources.merging import merge_captures
from netwatch.traffic.frames import FrameBatch
from netwatch.traffic.observer import Input, Observer
from netwatch.units import HOUR
from training.detector import public_logs, unrecorded, variants
from training.detector.as_flows import exported
from training.detector.corpus import FOLDS, TEST_SEED, benign_captures, frames_of, poorer_views
from training.detector.labelling import LIMITS
from training.lab.recordings import Attack, Recording, load

INCIDENTS_PER_EPISODE = 2
BACKGROUND_PACKETS = 2000  # the least in a capture that attacks are merged into

Detectors = Mapping[str, Ensemble]


class Trial(NamedTuple):
    row: str  # of the table
    name: str
    detector: str
    attacks: int
    missed: int
    false: list[str]  # what each false incident was
    allowed: int = 0


def _incidents(inputs: Iterable[Input], models: Detectors) -> tuple[dict[str, Sequence[Incident]], int]:
    """Also returns the number of days that the traffic starts."""
    rules, first, last = load_rules(), math.inf, 0
    detectors = {name: Detector(model, rules, LIMITS.connections) for name, model in models.items()}
    for connections, features, *_ in Observer(LIMITS).observe(inputs):
        for detector in detectors.values() if len(connections) else ():
            first, last = min(first, connections["start"].min()), max(last, connections["start"].max())
            detector.judge(connections, features)
    days = math.ceil(max(last - first, 1) / (24 * HOUR))
    return {name: detector.findings().incidents for name, detector in detectors.items()}, days


def _sources(incident: Incident) -> set[str | None]:
    return {incident.source} if incident.source else {source.address for source in incident.sources}


def _words(incidents: Iterable[Incident]) -> list[str]:
    return [f"{each.kind} from {each.source}" for each in incidents]


def _is_of(incident: Incident, attack: Attack) -> bool:
    culprit = incident.source == attack.sources[0] if len(attack.sources) == 1 else incident.target in attack.targets
    return incident.category == attack.category and culprit


def _trial(row: str, name: str, inputs: Iterable[Input], attacks: list[Attack], models: Detectors) -> Iterator[Trial]:
    for detector, incidents in _incidents(inputs, models)[0].items():
        counts = [sum(_is_of(each, attack) for each in incidents) for attack in attacks]
        false = [each for each in incidents if not any(_is_of(each, attack) for attack in attacks)]
        missed = sum(not 1 <= count <= INCIDENTS_PER_EPISODE for count in counts)
        yield Trial(row, name, detector, len(attacks), missed, _words(false))


def _merged(frames: list[FrameBatch], background: Path) -> Iterable[Input]:
    parts = frames, variants.starting_at(frames_of(background), int(frames[0].frames["time"][0]))
    return merge_captures([(part[0], iter(part)) for part in parts])


def _lab_trials(run: Recording, background: Path, models: Detectors) -> Iterator[Trial]:
    frames = frames_of(run.path)
    flows = [exported(frames, 1, np.random.default_rng(0))]
    if not run.attacks:
        yield from _trial("Lab, quiet runs", run.name, frames, [], models)
        yield from _trial("Lab, quiet runs as NetFlow", run.name, flows, [], models)
        for poorer in poorer_views(run, frames):
            yield from _trial("Lab, quiet runs begun late or one way", run.name, poorer, [], models)
        return
    yield from _trial("Lab, attacks alone", run.name, frames, run.attacks, models)
    merged = _merged(frames, background)
    yield from _trial("Lab, attacks merged into a benign capture", run.name, merged, run.attacks, models)
    if run.attacks[0].category != "u2r" and run.scenario != "guess_http":  # only content shows these
        yield from _trial("Lab, attacks as NetFlow", run.name, flows, run.attacks, models)


def _log_trials(folder: Path, log: public_logs.Log, models: Detectors) -> Iterator[Trial]:
    results, days = _incidents(InputFiles([folder / log.path]).batches(), models)
    guessers = public_logs.guessers(public_logs.failed_sessions(folder, log))
    for detector, incidents in results.items():
        if log.harmless_hosts:
            everyone = log.harmless_hosts == public_logs.EVERYONE
            false = [each for each in incidents if everyone or _sources(each) & set(log.harmless_hosts)]
            yield Trial("Flow logs, harmless hosts", log.path, detector, 0, 0, _words(false), allowed=days)
        for attack in log.attacks:
            alike = [each for each in incidents if each.category == attack.category]
            found = sum(
                each.source == attack.source if attack.source else each.target == attack.target for each in alike
            )
            missed = not 1 <= found <= INCIDENTS_PER_EPISODE * attack.episodes
            yield Trial("Flow logs, scans and floods", f"{log.path} {attack.category}", detector, 1, missed, [])
        named = set().union(*(_sources(each) for each in incidents if each.category == "r2l"))
        for guesser in guessers:
            yield Trial("Flow logs, SSH guessers", guesser, detector, 1, guesser not in named, [])


def run_fold(fold: int, data: Path, lab: Path, models: Detectors) -> Iterator[Trial]:
    captures = [path for path, its_fold in benign_captures(data) if its_fold == fold]
    for path in captures:
        yield from _trial("Benign captures", path.name, frames_of(path), [], models)
    busy = [path for path in captures if sum(len(batch.frames) for batch in frames_of(path)) >= BACKGROUND_PACKETS]
    for number, run in enumerate(run for run in load(lab / str(TEST_SEED)) if run.fold == fold):
        yield from _lab_trials(run, busy[number % len(busy)], models)
    for number, (name, frames, attack) in enumerate(unrecorded.attacks(TEST_SEED * FOLDS + fold)):
        row = "Generated, " + ("lasting tunnels" if attack.category == "anomaly" else "land and overlapping fragments")
        yield from _trial(row, name, frames, [attack], models)
        yield from _trial(row, f"{name}, merged", _merged(frames, busy[number % len(busy)]), [attack], models)
    for log in public_logs.LOGS:
        if log.fold == fold:
            yield from _log_trials(data / "labelled/flows", log, models)
