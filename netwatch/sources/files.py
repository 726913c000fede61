"""The input that a user names: captures or flow logs, in files, in folders or on standard input."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from netwatch.errors import InputError, UnknownFormatError
from netwatch.sources.captures.reader import CHUNK_BYTES, is_capture, read_capture
from netwatch.sources.exports.hint import ExportHint
from netwatch.sources.folders import files_at
from netwatch.sources.merging import merge_captures, merge_logs
from netwatch.sources.notes import Notes
from netwatch.sources.stray_flows import without_stray_flows
from netwatch.sources.streams import STANDARD_INPUT, open_stream
from netwatch.traffic.flows.flow import FlowBatch
from netwatch.traffic.frames import FrameBatch
lazy from netwatch.sources.exports.capture import read_exports
lazy from netwatch.sources.logs.reader import read_log

FIRST_BATCH_BYTES = 1 << 12
SMALLEST_CHUNK_BYTES = 1 << 16


class _Source(NamedTuple):
    path: Path
    first: FrameBatch | FlowBatch
    batches: Iterator[Any]  # from the start


class InputFiles:
    """`sampling_rates` maps an exporter's address, or None for all, to a rate that replaces the announced one."""

    def __init__(
        self,
        paths: Sequence[Path],
        flow_exports: bool = False,
        timezone: tzinfo = UTC,
        sampling_rates: Mapping[str | None, int] | None = None,
    ) -> None:
        self.notes = Notes()
        self.bytes_read = 0
        self.folder: Path | None = None  # what relative paths count from, if not the current one
        self.paths = files_at(paths)
        self._named, self._open_files = set(paths), 0
        self._flow_exports, self._timezone, self._sampling_rates = flow_exports, timezone, sampling_rates or {}
        if not self.paths:
            raise InputError(f"there are no files in {', '.join(map(str, paths))}")

    @property
    def size(self) -> int | None:
        """In bytes as stored; None if there is a pipe among them."""
        return sum(map(self.size_of, self.paths)) if all(map(self._can_reopen, self.paths)) else None

    def size_of(self, path: Path) -> int:
        return self._located(path).stat().st_size

    def batches(self) -> Iterator[FrameBatch | FlowBatch]:
        """All their frames in time order, or all their flow records."""
        captures, logs = self._captures_and_logs()
        if logs:
            yield from _at_rate(merge_logs([source[1:] for source in logs]), self._sampling_rates.get(None))
        elif self._flow_exports:
            flows = read_exports(self._merged(captures), self.notes, self._sampling_rates)
            yield from without_stray_flows(flows, lambda news: self.notes.warnings.append(f"the capture {news}"))
        else:
            hint = ExportHint()
            for batch in self._merged(captures):
                hint.watch(batch)
                yield batch
            self.notes.warnings += hint.warnings()

    def captures(self) -> dict[Path, int] | None:
        """For whoever reads them instead: those with packets, and the time of the first. None if they give flows."""
        captures, logs = self._captures_and_logs()
        return None if logs or self._flow_exports else {each.path: _first_time(each.first) for each in captures}

    def _merged(self, captures: list[_Source]) -> Iterator[FrameBatch]:
        yield from merge_captures([source[1:] for source in captures])
        self.notes.warnings.sort()  # by file: which one ends first depends on the size of batches

    def _captures_and_logs(self) -> tuple[list[_Source], list[_Source]]:
        sources = self._sources()
        captures = [source for source in sources if isinstance(source.first, FrameBatch)]
        logs = [source for source in sources if isinstance(source.first, FlowBatch)]
        if captures and logs:
            raise InputError(f"{captures[0].path} is a capture and {logs[0].path} a flow log; analyse them separately")
        return captures, logs

    def _sources(self) -> list[_Source]:
        sources, strays = [], []
        for path in self.paths:
            try:
                sources.append(self._source(path))
            except UnknownFormatError as error:
                if path in self._named:
                    raise
                strays.append(error)
        if not sources:
            raise strays[0]
        self.notes.warnings += [f"{error}; left out" for error in strays]
        return list(filter(None, sources))

    def _source(self, path: Path) -> _Source | None:
        """None for a file of a known format that holds nothing."""
        batches = self._read_counted(path)
        if len(self.paths) > 1 and self._can_reopen(path):
            # It stays closed until its time comes: a folder may hold more files than can be open at once.
            first = next(self._read(path, Notes(), lambda size: None, FIRST_BATCH_BYTES), None)
            if first is not None:
                return _Source(path, _first_row(first), batches)
        first = next(batches, None)
        return None if first is None else _Source(path, _first_row(first), itertools.chain([first], batches))

    def _read_counted(self, path: Path) -> Iterator[FrameBatch | FlowBatch]:
        def count(size: int) -> None:
            self.bytes_read += size

        self._open_files += 1
        try:
            yield from self._read(path, self.notes, count, max(CHUNK_BYTES // self._open_files, SMALLEST_CHUNK_BYTES))
        finally:
            self._open_files -= 1

    def _read(
        self, path: Path, notes: Notes, on_read: Callable[[int], object], chunk_bytes: int
    ) -> Iterator[FrameBatch | FlowBatch]:
        with open_stream(path, on_read, self.folder) as stream:
            if is_capture(stream):
                yield from read_capture(stream, notes.warnings.append, chunk_bytes)
            elif not stream.peek(1):
                raise UnknownFormatError(f"{stream.name} {stream.fault or 'is empty'}")
            else:
                flows = read_log(stream, notes, self._timezone, chunk_bytes)
                yield from without_stray_flows(flows, lambda news: notes.warnings.append(f"{stream.name} {news}"))

    def _located(self, path: Path) -> Path:
        return self.folder / path if self.folder else path

    def _can_reopen(self, path: Path) -> bool:
        return path != STANDARD_INPUT and self._located(path).is_file()


def _at_rate(batches: Iterator[FlowBatch], sampling_rate: int | None) -> Iterator[FlowBatch]:
    for batch in batches:
        if sampling_rate:
            batch.flows["sampling"] = sampling_rate
        yield batch


def _first_row(batch: FrameBatch | FlowBatch) -> FrameBatch | FlowBatch:
    """A copy, so that the batch's memory can go."""
    if isinstance(batch, FlowBatch):
        return batch._replace(flows=batch.flows[:1].copy())
    return FrameBatch(batch.data[:0].copy(), batch.frames[:1].copy())


def _first_time(batch: Any) -> int:
    return int(batch.frames["time"][0])
