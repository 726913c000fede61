"""Whole lines of a log become flows. A header, or JSON of another kind, changes the layout on the way."""

import re

import numpy as np

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.sources.logs.cells import FAULT, FIRST_VALUE, LINE, NOT_A_ROW, OFFSET
from netwatch.sources.logs.converter import Converter
from netwatch.sources.logs.faults import LINE_FAULTS, quoted
from netwatch.sources.logs.layout import Layout
from netwatch.sources.logs.recognition import NearMissError, is_json, layout_of
from netwatch.sources.logs.text import decoded, raw_line
from netwatch.traffic.flows.flow import UNKNOWN

MOST_ROWS_PER_BATCH = 16_000  # not a power of two, with which the columns would compete for the same cache lines
SHORTEST_ROW = 32  # only to size a batch
LONGEST_TRAILER = 20  # lines
COMMENT = r'"?#'
# Too full for a title or a trailer.
_RECORD_LIKE = r"(?i)\s*\{|(?!\W*(?:total|sum))(?:[^\t,;|]++[\t,;|]++){6}"


class LineReader:
    def __init__(self, name: str, converter: Converter) -> None:
        self._name, self._converter = name, converter
        self.layout: Layout | None = None
        # Lines since the last row that are no rows: bad if another row follows, otherwise a trailer or a title.
        self.strays: list[tuple[int, str]] = []
        self.other_lines = 0  # all so far that were no rows
        self._scratch = np.empty(0, np.int64)

    def read(self, data: Array, size: int, line: int) -> tuple[Array, int, int]:
        """Returns the flows, the bytes used (none at a line that is too long) and the next line's number."""
        layout = self.layout
        assert layout
        cells = self._blank_cells(FIRST_VALUE + len(layout.columns), min(size // SHORTEST_ROW + 1, MOST_ROWS_PER_BATCH))
        count, used, line = layout.parse(data, size, line, cells)
        after_other = 0
        for row in np.flatnonzero(cells[FAULT, :count] == NOT_A_ROW).tolist():
            if row > after_other:
                self.condemn_strays()
            after_other = row + 1
            offset, number = int(cells[OFFSET, row]), int(cells[LINE, row])
            raw = raw_line(data, offset)
            self._read_other_line(decoded(raw), number)
            if self.layout is not layout:
                count = after_other = row
                used, line = (offset, number) if is_json(decoded(raw)) else (offset + len(raw), number + 1)
                if not used:
                    return self.read(data, size, line)
                break
        if count > after_other:
            self.condemn_strays()
        return self._converter.convert(layout, cells[:, :count], data), used, line

    def _blank_cells(self, columns: int, rows: int) -> Array:
        """Always in the same memory, since fresh pages cost more than filling them."""
        if len(self._scratch) < columns * rows:
            self._scratch = np.empty(columns * rows, np.int64)
        cells = self._scratch[: columns * rows].reshape(columns, rows)
        cells.view(np.int8).fill(UNKNOWN)  # every bit is set
        return cells

    def _read_other_line(self, line: str, number: int) -> None:
        self.other_lines += 1
        try:
            layout = layout_of(line)
        except NearMissError as error:
            if self._converter.bad.is_strict and not is_json(line):
                raise InputError(f"{self._name}: line {number:,} {error}") from error
            layout = None
        if layout and not (layout is self.layout and is_json(line)):
            self.condemn_strays(only_records=True)
            self.layout = layout
        elif not re.match(COMMENT, line):
            self.strays.append((number, line))
            if len(self.strays) > LONGEST_TRAILER:
                self.condemn_strays()

    def condemn_strays(self, only_records: bool = False) -> None:
        for number, line in self.strays:
            if not only_records or re.match(_RECORD_LIKE, line):
                self._converter.bad.add(1, number, f"{LINE_FAULTS[NOT_A_ROW]}: {quoted(line)}")
        self.strays.clear()
