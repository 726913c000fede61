"""Input files that a cluster reads. The pipeline gets from them what its own decoder and tracker would have made."""

import contextlib
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from netwatch.cluster import flows, pieces, steps
from netwatch.cluster.feeds import Feeds
from netwatch.cluster.parcels import Job, Parcel, content_of, drop_kept
from netwatch.cluster.session import Session, Task, connect
from netwatch.cluster.slicing import Slice, slices
from netwatch.compiling import source_fingerprint
from netwatch.errors import InputError
from netwatch.hashing import new_secret
from netwatch.sources.files import InputFiles
from netwatch.sources.notes import Notes
from netwatch.sources.streams import STANDARD_INPUT
from netwatch.traffic.connections.table import TrackerLimits
from netwatch.traffic.observer import Input

PIECE_BYTES = 1 << 28
SLICES_PER_CHECKPOINT = 8
RESULTS_AHEAD = 2
WORKERS_CODE = ("cluster/source.py", "sources/logs/reader.py", "sources/exports/capture.py")  # with all they import


class ClusterFiles:
    """Has the face of `InputFiles`."""

    def __init__(self, files: InputFiles, session: Session, job: Job) -> None:
        self._files, self._session, self._job = files, session, job
        self.paths, self.size, self.bytes_read = files.paths, files.size, 0
        self.notes = Notes()

    def batches(self) -> Iterator[Input]:
        captures, self.notes = self._session.start(pieces.survey, self._files).summary()
        yield from self._flows() if captures is None else self._observations(captures)

    def _flows(self) -> Iterator[Input]:
        def portions(latest: Task | None = None) -> Iterator[Task]:
            for number in count():
                yield (latest := self._session.start(flows.read_flows, self._job, self._files, number, latest))

        for task in _ahead(portions(), RESULTS_AHEAD):
            batches, self.bytes_read, notes = task.summary()
            yield from batches
            if notes:
                self.notes = notes
                return

    def _observations(self, captures: list[pieces.Capture]) -> Iterator[Input]:
        feeds = Feeds(self._session, self._job, captures)
        drafts = _ahead(map(self._draft, slices(captures, feeds, self._job.piece_bytes)), self._session.workers)
        last = None
        for step, state in _ahead(self._chain(drafts), RESULTS_AHEAD):
            last, self.bytes_read = state, feeds.bytes_read
            yield from step.summary()
        self.notes.warnings = sorted(self.notes.warnings + feeds.warnings)
        if last:
            handover, hint = last.whole().content
            self.notes.warnings += hint.warnings()
            yield handover

    def _draft(self, part: Slice) -> Task:
        submit = self._session.submit
        cuts = [submit(steps.cut, *each, part.after, part.until) for each in part.addresses.items()]
        return submit(steps.draft, self._job, *cuts)

    def _chain(self, drafts: Iterable[Task]) -> Iterator[tuple[Task, Task]]:
        """Dask redoes lost work from its inputs. That goes no further back than a state sent along as a value."""
        state: Task | None = None
        for number, each in enumerate(drafts):
            before: Task | Parcel | None = state.whole() if state and number % SLICES_PER_CHECKPOINT == 0 else state
            step = self._session.start(steps.track, self._job, before, each, is_urgent=True)
            state = self._session.submit(content_of, step, is_urgent=True)
            yield step, state


@contextlib.contextmanager
def on_cluster(
    files: InputFiles, address: str, limits: TrackerLimits | None = None, piece_bytes: int = PIECE_BYTES
) -> Iterator[ClusterFiles]:
    """`address` is a scheduler's, or "local". The limits must be those of the pipeline."""
    if files.size is None:
        odd = next(path for path in files.paths if path == STANDARD_INPUT or not path.is_file())
        raise InputError(_why_no_file(odd))
    files.folder = Path.cwd()
    job = Job(uuid.uuid4().hex, files.folder, piece_bytes, limits or TrackerLimits(), new_secret())
    sizes = {files.folder / path: files.size_of(path) for path in files.paths}
    with connect(address, check=(_unfit, _fingerprint(), sizes), farewell=(drop_kept, job)) as session:
        yield ClusterFiles(files, session, job)


def _why_no_file(path: Path) -> str:
    try:
        if path != STANDARD_INPUT:
            path.stat()
    except OSError as error:
        return f"{path}: {error.strerror}"
    what = "standard input" if path == STANDARD_INPUT else path
    return f"a cluster reads only files and folders, and {what} is neither"


def _fingerprint() -> str:
    package = Path(__file__).parent.parent
    return "".join(source_fingerprint(package / name) for name in WORKERS_CODE)


def _unfit(fingerprint: str, sizes: dict[Path, int]) -> str | None:
    """Why the worker that runs this cannot take part."""
    if fingerprint != _fingerprint():
        return "has another version of netwatch; install the same one everywhere"
    for path, size in sizes.items():
        if not path.is_file() or path.stat().st_size < size:
            return f"does not have {path}; every worker needs the same files under the same names"
    return None


def _ahead[Item](items: Iterable[Item], distance: int) -> Iterator[Item]:
    """Each item, once that many more have been made."""
    made: deque[Item] = deque()
    for item in items:
        made.append(item)
        if len(made) > distance:
            yield made.popleft()
    while made:
        yield made.popleft()
