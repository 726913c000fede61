"""Counting bad records, and putting into words what is wrong with the first."""

import re

import numpy as np

from netwatch.compiling import Array
from netwatch.errors import InputError
from netwatch.sources.logs import cells
from netwatch.sources.logs.json_lines import DEEPEST_NESTING
from netwatch.sources.logs.rows import Field
from netwatch.units import SECOND
from netwatch.wording import counted

LONGEST_QUOTE = 60
HOPELESS_LEAD = 1000  # of bad records over good ones, at which reading stops

LINE_FAULTS = {
    cells.NOT_A_ROW: "it is neither a record nor a header",
    cells.FIELD_COUNT: "it has more or fewer fields than the header",
    cells.OPEN_QUOTE: "a quoted field does not end where it should",
    cells.BROKEN_JSON: "it is not one whole JSON object",
    cells.TOO_DEEP: f"its JSON is nested more than {DEEPEST_NESTING} deep",
}


def quoted(text: str) -> str:
    return repr(text[:LONGEST_QUOTE]) + "..." * (len(text) > LONGEST_QUOTE)


def value_fault(name: str, field: Field, text: str) -> str:
    return f"{name.replace('/', '.')} is {quoted(text)}, which {_complaint(field, text)}"


def _complaint(field: Field, text: str) -> str:
    if re.fullmatch(r"\d[.,]?\d{0,9}[eE]\+?\d+", text) and field.kind != cells.SECONDS:
        return "has been rounded, as a spreadsheet does; use the original file"
    if field.kind in (cells.TIME, cells.ANY_TIME):
        if re.match(r"\d\d?[-/.]\d\d?[-/.]\d\d", text):
            return "does not start with the year, so day and month could be confused; write it as 2024-01-31 23:59:00"
        return "is not a time from 1970 to 2105, as 2024-01-31 23:59:00 or as seconds since 1970"
    if field.kind == cells.ADDRESS:
        return "is not an IP address"
    if field.kind == cells.SECONDS:
        return f"is not a number of seconds from 0 to {field.largest // SECOND:,}"
    if field.kind in (cells.COUNT, cells.DOTTED) and not field.words:
        return f"is not a plain whole number from 0 to {field.largest}"
    return "is not a value that netwatch knows"


class BadRecords:
    def __init__(self, name: str, is_strict: bool) -> None:
        """If strict, reading stops when the file seems hopeless."""
        self._name, self.is_strict = name, is_strict
        self.count = self._good = 0
        self._first = (0, "")
        self.latest = ""  # what is wrong with it

    def add(self, count: int, line: int, why: str) -> None:
        self._first = min(self._first, (line, why)) if self.count else (line, why)
        self.count, self.latest = self.count + count, why

    def weigh(self, is_bad: Array, is_good: Array) -> None:
        """Follow the rows in order, after `add` has been told of the bad ones among them."""
        self._good += int(np.count_nonzero(is_good))
        if self.is_strict and self.count > HOPELESS_LEAD and len(is_bad):
            lead = np.cumsum(is_bad.astype(np.int64) - is_good)
            if self.count - self._good + (lead.max() - lead[-1]) > HOPELESS_LEAD:
                raise self._error()

    def warnings(self) -> list[str]:
        """At the end of the file."""
        if self.count > self._good:
            raise self._error()
        return [self._message(f"skipped {counted(self.count, 'bad record')}")] if self.count else []

    def _error(self) -> InputError:
        return InputError(self._message("most records are bad"))

    def _message(self, news: str) -> str:
        line, why = self._first
        return f"{self._name}: {news}; the first is on line {line:,}: {why}"
