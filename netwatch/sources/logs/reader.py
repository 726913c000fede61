"""One flow log, whichever its format."""

import re
from collections.abc import Iterator
from datetime import tzinfo

from netwatch.errors import InputError, UnknownFormatError
from netwatch.sources.bombs import SLOW_RECORD
from netwatch.sources.logs.converter import Converter
from netwatch.sources.logs.faults import quoted
from netwatch.sources.logs.layout import Layout
from netwatch.sources.logs.lines import COMMENT, LineReader
from netwatch.sources.logs.recognition import NearMissError, is_json, layout_of
from netwatch.sources.logs.scanning import LONGEST_LINE
from netwatch.sources.logs.text import as_utf8, decoded, raw_line, stream_of, whole_lines
from netwatch.sources.notes import Notes
from netwatch.sources.streams import ByteStream
from netwatch.traffic.flows.flow import FlowBatch
lazy from netwatch.sources.logs.parquet import parquet_as_csv

CHUNK_BYTES = 1 << 22
MOST_LINES_BEFORE_HEADER = 1000
PARQUET_MAGIC = b"PAR1"


def read_log(stream: ByteStream, notes: Notes, timezone: tzinfo, chunk_bytes: int = CHUNK_BYTES) -> Iterator[FlowBatch]:
    """Batches of flows in file order. Only the last can be without flows; warnings are given at the end."""
    if stream.peek(len(PARQUET_MAGIC)) == PARQUET_MAGIC:
        text = stream_of(stream.name, parquet_as_csv(stream))
    else:
        text = as_utf8(stream)
    yield from _Log(text, stream, notes, timezone, chunk_bytes).batches()


class _Log:
    def __init__(self, text: ByteStream, origin: ByteStream, notes: Notes, timezone: tzinfo, chunk_bytes: int) -> None:
        self._text, self._origin, self._notes, self._chunk_bytes = text, origin, notes, chunk_bytes
        self._name, self._line = origin.name, 1
        self._converter = Converter(self._name, notes, timezone)
        self._reader = LineReader(self._name, self._converter)
        self._reader.layout = self._first_layout()

    def batches(self) -> Iterator[FlowBatch]:
        while (lines := whole_lines(self._text, self._chunk_bytes, self._origin))[1]:
            others = self._reader.other_lines
            flows, used, line = self._reader.read(*lines, self._line)
            self._origin.guard.count_records(
                line - self._line + (SLOW_RECORD - 1) * (self._reader.other_lines - others)
            )
            if not used:
                raise self._too_long()
            self._advance(used, line)
            if len(flows):
                yield self._converter.batch(flows)
        if len(self._text.data) > LONGEST_LINE:
            raise self._too_long()
        self._reader.condemn_strays(only_records=True)
        last = self._converter.batch()
        self._finish(last)
        if last.skipped:
            yield last

    def _first_layout(self) -> Layout:
        first, near_miss = "", None
        while self._line <= MOST_LINES_BEFORE_HEADER and self._text.position <= LONGEST_LINE:
            data, size = whole_lines(self._text, self._chunk_bytes, self._origin)
            raw = raw_line(data, 0)
            line = decoded(raw)
            first = first or line.strip()
            if not size or len(raw) > LONGEST_LINE:
                break
            try:
                layout = layout_of(line)
            except NearMissError as error:
                layout, near_miss = None, near_miss or f"line {self._line:,} {error}"
            if layout:
                self._reader.condemn_strays(only_records=True)
                if not is_json(line):
                    self._advance(len(raw), self._line + 1)
                return layout
            if not re.match(COMMENT, line) and not (near_miss and is_json(line)):
                self._reader.strays.append((self._line, line))
            self._advance(len(raw), self._line + 1)
        if self._origin.fault and not near_miss:
            raise UnknownFormatError(f"{self._name} {self._origin.fault}, before its first record")
        why = near_miss or f"it starts with {quoted(first)}, and no line is a known header or a whole JSON record"
        raise UnknownFormatError(f"{self._name} is not a capture or a connection log: {why}")

    def _advance(self, size: int, line: int) -> None:
        self._text.consume(size)
        self._line = line

    def _too_long(self) -> InputError:
        return InputError(f"{self._name}: line {self._line:,} is longer than {LONGEST_LINE:,} bytes")

    def _finish(self, last: FlowBatch) -> None:
        warnings = self._converter.bad.warnings()
        assert self._reader.layout
        name = self._reader.layout.format.name
        if last.skipped and not self._converter.has_records:
            raise UnknownFormatError(f"{self._name} is a {name} log, but lacks flow records")
        self._notes.saw_format(name)
        if self._converter.clocks["start"].saw_repeated_hour:
            warnings.append(f"{self._name} has times in the hour that the clocks repeat; their order placed them")
        if self._origin.fault:
            warnings.append(f"{self._name} {self._origin.fault}; the {self._line - 1:,} lines before that were read")
        self._notes.warnings += warnings
