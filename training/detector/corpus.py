"""All that the detector learns from, in cases: a capture, a log, a lab run or a generated scene."""

import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from netwatch.columns import Categorical, Table, take
from netwatch.compiling import Array
from netwatch.sources.files import InputFiles
from netwatch.traffic import records
from netwatch.traffic.frames import FrameBatch
from training.detector import labelling, public_logs, scenes, variants
from training.detector.labelling import CLASSES, NORMAL, UNCLEAR, Examples, harmless, is_among, views
from training.lab.recordings import Recording, load

FOLDS = 3
ALWAYS_TRAINED_ON = -1
TRAINING_SEEDS, TEST_SEED = (0, 1), 2  # of the lab, whose recordings are in a folder for each
# Quiet runs that stay recognisable with one direction missing. A monitor's pings alone, say, are a sweep.
ONE_WAY_SCENARIOS = ("browsing", "busy_web", "backup", "call", "passive_ftp", "ssh_automation", "database_pool")


class Case(NamedTuple):
    fold: int
    rows: int  # the most to take for each class from each of its views
    views: Callable[[np.random.Generator], Iterable[Examples]]
    is_public: bool = False


class Sampled(NamedTuple):
    fold: int
    is_public: bool
    table: Table
    codes: Array
    weights: Array


def frames_of(path: Path) -> list[FrameBatch]:
    return cast(list[FrameBatch], list(InputFiles([path]).batches()))


def benign_captures(data: Path) -> list[tuple[Path, int]]:
    """With their folds."""
    return [(path, number % FOLDS) for number, path in enumerate(sorted((data / "benign").glob("*.pcap*")))]


def poorer_views(run: Recording, frames: list[FrameBatch]) -> Iterator[list[FrameBatch]]:
    if not run.attacks:
        yield variants.begun_late(frames)
    if run.scenario.startswith(ONE_WAY_SCENARIOS):
        yield from filter(None, (variants.one_way(frames, outbound) for outbound in (True, False)))


def _lab_label(run: Recording, connections: Array) -> Array:
    codes = harmless(connections)
    for attack in run.attacks:
        attacking = is_among(connections, "originator", attack.sources)
        attacking_code = CLASSES.index(attack.category) if attack.category in CLASSES else UNCLEAR
        codes[attacking] = np.where(connections["outcome"][attacking] == records.REPLY_ONLY, UNCLEAR, attacking_code)
    return codes


def _lab_views(run: Recording, random: np.random.Generator) -> Iterator[Examples]:
    frames, label = frames_of(run.path), functools.partial(_lab_label, run)
    yield from views(frames, label, random, every=True)
    for poorer in poorer_views(run, frames):
        yield from views(poorer, label, random, every=False)


def _capture_views(path: Path, random: np.random.Generator) -> Iterator[Examples]:
    return views(frames_of(path), harmless, random, every=True)


def _log_views(folder: Path, log: public_logs.Log, _: np.random.Generator) -> list[Examples]:
    label = functools.partial(public_logs.label, log=log, sessions=public_logs.failed_sessions(folder, log))
    return [labelling.examples(InputFiles([folder / log.path]).batches(), label)[0]]


def cases(data: Path, lab: Path) -> list[Case]:
    logs = [log for log in public_logs.LOGS if not log.path.startswith(public_logs.NOT_FOR_TRAINING)]
    runs = [run for seed in TRAINING_SEEDS for run in load(lab / str(seed))]
    return [
        *(Case(ALWAYS_TRAINED_ON, 50, each) for each in scenes.all_views()),
        *(Case(fold, 150, functools.partial(_capture_views, path), True) for path, fold in benign_captures(data)),
        *(Case(log.fold, 2000, functools.partial(_log_views, data / "labelled/flows", log), True) for log in logs),
        *(Case(run.fold, 80, functools.partial(_lab_views, run)) for run in runs),
    ]


def sample(number: int, case: Case) -> list[Sampled]:
    """A long case must not outweigh a short one, and its early rows are the hard ones."""
    random, parts = np.random.default_rng(number), []
    for table, codes in case.views(random):
        for code in np.unique(codes[codes >= NORMAL]):
            rows = np.flatnonzero(codes == code)
            odds = (np.arange(len(rows)) + case.rows) ** -0.5
            rows = random.choice(rows, min(len(rows), case.rows), replace=False, p=odds / odds.sum())
            columns = {
                name: column if isinstance(column, Categorical) else column.astype(np.float32)
                for name, column in take(table, rows).items()
            }
            weights = np.full(len(rows), min(case.rows / len(rows), 64) ** 0.5)
            parts.append(Sampled(case.fold, case.is_public, columns, codes[rows], weights))
    return parts
