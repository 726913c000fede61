"""What programs call. The commands `analyze` and `features` are thin layers over it."""

import contextlib
import logging
import operator
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

lazy from pandas import DataFrame

from netwatch import pipeline
from netwatch.detection.detector import SHIPPED_MODEL, Adviser
from netwatch.detection.rules import load_rules
from netwatch.errors import InputError
from netwatch.health.scorer import Scorer
from netwatch.learning.ensemble import Ensemble
from netwatch.reading import PathLike, Paths, Reading, input_files, path_of, with_progress
from netwatch.result import Result
from netwatch.sources.files import InputFiles
from netwatch.traffic.features.extractor import FEATURES, KDD_FEATURES
from netwatch.traffic.observer import Observer
from netwatch.wording import parse_rate
lazy from netwatch.detection.feedback.advice import Advice
lazy from netwatch.outputs.feature_frames import chunks_of, frame_of
lazy from netwatch.outputs.feature_table import row_groups
lazy from netwatch.outputs.feedback_file import read_marks

if TYPE_CHECKING:
    from netwatch.cluster.source import ClusterFiles


def analyze(
    path: Paths,
    *,
    model: PathLike | None = None,
    rules: PathLike | None = None,
    health_model: PathLike | None = None,
    capacity: float | str | None = None,
    state_dir: PathLike | None = None,
    cluster: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """The incidents, health and traffic of captures or flow records: a file, a folder, or several of them.

    The options are those of `netwatch analyze`. Input that cannot be used raises `netwatch.InputError`.
    """
    given = input_files(path, reading)
    classifier = Ensemble.load(path_of(model or SHIPPED_MODEL))
    policy = load_rules(path_of(rules) if rules else None)
    scorer = Scorer.load(path_of(health_model)) if health_model else Scorer.load()
    adviser = _adviser(path_of(state_dir)) if state_dir else None
    rate = _bits_per_second(capacity)
    with _read_by(cluster, given) as files:
        analysis = pipeline.analyze(with_progress(files, reading), classifier, scorer, policy, rate, adviser=adviser)
    files.notes.warnings += analysis.doubts()
    _log(files.notes.warnings)
    return Result(**vars(analysis), files=tuple(map(str, files.paths)), **vars(files.notes))


@overload
def features(path: Paths, *, kdd: bool = ..., chunksize: None = ..., **reading: Unpack[Reading]) -> DataFrame: ...
@overload
def features(path: Paths, *, kdd: bool = ..., chunksize: int, **reading: Unpack[Reading]) -> Iterator[DataFrame]: ...
def features(
    path: Paths, *, kdd: bool = False, chunksize: int | None = None, **reading: Unpack[Reading]
) -> DataFrame | Iterator[DataFrame]:
    """A row for each connection, in the order in which they ended. With `kdd`, exactly KDD's 41 columns.

    With `chunksize`, an iterator of frames with that many rows, which reads no further than it must.
    """
    if chunksize is not None and chunksize < 1:
        raise InputError(f"a chunk needs at least one row, not {chunksize}")
    tables = feature_tables(path, kdd, reading)
    return frame_of(tables, kdd) if chunksize is None else chunks_of(tables, operator.index(chunksize))


def feature_tables(path: Paths, kdd: bool, reading: Reading) -> Iterator[Any]:
    """The same rows as Arrow tables."""
    files = input_files(path, reading)

    def tables() -> Iterator[Any]:
        observer = Observer(all_finals=True, features=KDD_FEATURES if kdd else FEATURES)
        yield from row_groups(observer.observe(with_progress(files, reading)), kdd)
        _log(files.notes.warnings + observer.totals.warnings())

    return tables()


def _read_by(cluster: str | None, files: InputFiles) -> contextlib.AbstractContextManager[InputFiles | ClusterFiles]:
    if cluster is None:
        return contextlib.nullcontext(files)
    from netwatch.cluster.source import on_cluster  # not `lazy`, which `help` resolves: Dask is optional

    return on_cluster(files, cluster)


def _adviser(state_dir: Path) -> Adviser:
    return Advice(read_marks(state_dir)).applied_to


def _bits_per_second(capacity: float | str | None) -> float | None:
    if capacity is None:
        return None
    try:
        return parse_rate(capacity) if isinstance(capacity, str) else float(capacity)
    except ValueError as error:
        raise InputError(str(error)) from None


def _log(warnings: list[str]) -> None:
    for warning in warnings:
        logging.getLogger(__name__).warning("%s", warning)
