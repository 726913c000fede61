"""The text of an access log, in pieces of any size, becomes requests."""

import re
from collections.abc import Callable, Iterator

from netwatch.detection.access.reviewing import Requests
from netwatch.errors import InputError
from netwatch.sources.access.columns import Columns, Row
from netwatch.sources.access.layouts import JsonLines, Layout, OpenQuoteError, header_layout, readings
from netwatch.sources.tables.sheet import column_name, listed, quoted

LONGEST_LINE = 1 << 16  # bytes
MOST_TITLE_LINES = 20
MOST_LINES_IN_A_ROW = 100
_JSON_START = re.compile(r'\s*\{\s*"')


class RequestLines:
    """A bad line is an InputError that comes after the rows before it, unless there is `skip`, which is told why.

    With `skip`, a row is one line: a stray quotation mark must not swallow the rows that follow.
    """

    def __init__(self, name: str, columns: Columns, skip: Callable[[str], None] | None = None) -> None:
        self.layout: Layout | None = None
        self.unfinished = b""
        self.header_fault: str | None = None  # why no line can be read at present
        self._name, self._columns, self._skip = name, columns, skip
        self._number, self._after_return = 0, False
        self._titles: list[str] = []  # lines above the header
        self._held: list[str] = []  # lines of a row with an open quotation mark

    @property
    def header(self) -> bytes:
        return f"{self.layout.header}\n".encode(errors="surrogateescape") if self.layout else b""

    def recall(self, top: bytes) -> None:
        """Takes the header from whole lines that are not to be read as rows. Only `skip` forgives a wrong one."""
        looking = RequestLines(self._name, self._columns)
        try:
            for line in top.splitlines(keepends=True):
                if not looking.layout and line.endswith((b"\n", b"\r")):
                    list(looking.add(line))
            if len(looking._titles) > 1 and not all(text.startswith("#") for text in looking._titles):
                looking.require_header()
        except InputError:
            if not self._skip:
                raise
        self.layout = looking.layout or self.layout

    def add(self, text: bytes) -> Iterator[Requests]:
        if self._after_return:
            text = text.removeprefix(b"\n")
        self._after_return = text.endswith(b"\r")
        lines = (self.unfinished + text).splitlines(keepends=True)
        is_whole = not lines or lines[-1].endswith((b"\n", b"\r"))
        # A writer that does not append leaves zeros before its next line when its file is truncated.
        self.unfinished = b"" if is_whole else lines.pop().lstrip(b"\0")[: LONGEST_LINE + 1]
        if len(self.unfinished) > LONGEST_LINE and not self._skip:
            lines.append(self.unfinished)  # its end may never come
        rows, fault = [], None
        for line in lines:
            self._number += 1
            try:
                if row := self._read(line.rstrip(b"\r\n").lstrip(b"\0")):
                    rows.append(row)
            except InputError as error:
                if not self._skip:
                    fault = InputError(f"{self._name}, line {self._number - len(self._held):,}: {error}")
                    break
                self._skip(str(error))
        if rows:
            yield self._columns.requests(rows)
        if fault:
            raise fault
        if len(self._titles) >= MOST_TITLE_LINES and not self._skip:
            self.require_header()

    def end_line(self) -> Iterator[Requests]:
        yield from self.add(b"\n" * bool(self.unfinished))
        if self._held:
            raise InputError(
                f"{self._name}, line {self._number - len(self._held) + 1:,}: a quotation mark is not closed"
            )

    def require_header(self) -> None:
        if not self.layout:
            raise InputError(f"{self._name}: {self._why_no_header()}")

    def _read(self, line: bytes) -> Row | None:
        if len(line) > LONGEST_LINE:
            raise InputError(f"is longer than {LONGEST_LINE:,} bytes")
        text = line.decode(errors="surrogateescape").removeprefix("\ufeff")
        if self._held:
            text = "\n".join([*self._held, text])
        if not self.layout and not self._begins_json(text):
            self._look_for_header(text)
            return None
        assert self.layout
        try:
            cells = self.layout.cells(text)
            row = self._columns.row(self._number - len(self._held), cells) if cells else None
        except OpenQuoteError:
            if self._skip or len(self._held) >= MOST_LINES_IN_A_ROW or len(text) >= LONGEST_LINE:
                raise
            self._held.append(text.rpartition("\n")[2])
            return None
        except InputError:
            if self._held or not self._takes_header(text):
                raise
            return None
        self._held.clear()
        return None if row and row.granted != row.granted and self._repeats_header(text) else row

    def _begins_json(self, text: str) -> bool:
        if _JSON_START.match(text):
            try:
                self._use(JsonLines(self._columns, text))
            except InputError as error:
                self.header_fault = str(error)
                raise
        return self.layout is not None

    def _look_for_header(self, text: str) -> None:
        if not text.strip() or (self._is_looking() and self._takes_header(text)):
            return
        if len(self._titles) < MOST_TITLE_LINES:
            self._titles.append(text)
        if self._skip and not text.startswith("#"):
            self.header_fault = self.header_fault or self._why_no_header()
            raise InputError(self.header_fault)

    def _is_looking(self) -> bool:
        return bool(self._skip) or len(self._titles) < MOST_TITLE_LINES

    def _repeats_header(self, text: str) -> bool:
        """Where there is no label column, a header would pass for a row."""
        return self.layout is not None and text == self.layout.header

    def _takes_header(self, text: str) -> bool:
        if isinstance(self.layout, JsonLines):
            return False
        try:
            layout = header_layout(self._columns, text)
        except InputError as error:
            if not self.layout or self._columns.shares_attributes(readings(text)[0][1]):
                self.layout, self.header_fault = None, str(error)  # the rows under it would be misread
                raise
            return False
        if layout:
            self._use(layout)
        return layout is not None

    def _use(self, layout: Layout) -> None:
        self.layout, self.header_fault = layout, None
        self._titles.clear()

    def _why_no_header(self) -> str:
        if not self._titles:
            return "is empty"
        if any("\0" in text for text in self._titles):
            return "is not UTF-8 text; an access log must be CSV or JSON lines in UTF-8, or Parquet"
        widest = max(([cell for cell in readings(text)[0][1] if cell.strip()] for text in self._titles), key=len)
        if len(widest) < 2:
            return "is no table: it has no columns separated by commas, semicolons or tabs"
        names = listed((quoted(column_name(title)) for title in widest), most=100)
        return f"has no header with a column {quoted(self._columns.label)}; its first full line has {names}"
