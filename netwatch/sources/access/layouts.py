"""From one record's text to its cells."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from netwatch.errors import InputError
from netwatch.sources.access.columns import Columns
from netwatch.sources.tables.delimited import SEPARATORS
from netwatch.sources.tables.sheet import column_name, listed, trimmed
from netwatch.wording import counted

_FIELDS = re.compile(r"#fields:?([ \t])", re.IGNORECASE)  # Zeek's header, and that of W3C's extended format
_name_of_key = lru_cache(maxsize=1024)(column_name)


class OpenQuoteError(InputError):
    """The record may go on in the next line."""


def split(text: str, separator: str) -> list[str]:
    if '"' not in text:
        return text.split(separator)
    reader = csv.reader([text, ""], delimiter=separator, skipinitialspace=True)
    cells = next(reader)
    if reader.line_num > 1:
        raise OpenQuoteError("a quotation mark is not closed")
    return cells


def readings(text: str) -> list[tuple[str, list[str]]]:
    """A line as each separator would cut it, with the most cells first."""
    if fields := _FIELDS.match(text):
        return [(fields[1], text[fields.end() :].split(fields[1]))]
    cuts = [(each, next(csv.reader([text], delimiter=each, skipinitialspace=True), [])) for each in SEPARATORS]
    return sorted(cuts, key=lambda cut: -len(cut[1]))


class Delimited:
    def __init__(self, columns: Columns, header: str, separator: str, titles: Sequence[str]) -> None:
        self.header, self._separator, self._places = header, separator, columns.places(titles)
        self._has_comments = bool(_FIELDS.match(header))
        self._width = len(titles)
        self._named_width = max(place for place, title in enumerate(titles, 1) if title.strip())
        self._is_in_order = self._places == list(range(self._width))

    def cells(self, text: str) -> list[str] | None:
        """None for what is no row."""
        if self._has_comments and text.startswith("#"):
            if _FIELDS.match(text):
                raise InputError("is a header without the label")
            return None
        cells = split(text, self._separator)
        if not cells[0].strip() and not trimmed("".join(cells)):
            return None
        if len(cells) != self._width and (len(cells) < self._named_width or "".join(cells[self._width :]).strip()):
            raise InputError(f"has {counted(len(cells), 'value')}, but the header has {self._width}")
        if self._is_in_order and len(cells) == self._width:
            return cells
        cells.append("")
        return [cells[place] for place in self._places]


class JsonLines:
    """A nested key is named `outer.inner`. Keys that the first object lacks are left out."""

    header = ""

    def __init__(self, columns: Columns, first: str) -> None:
        self._columns = columns
        if not columns.titles:
            columns.adopt_keys(list(_values(first)))

    def cells(self, text: str) -> list[str] | None:
        if not text.strip():
            return None
        values = _values(text)
        if values.keys().isdisjoint(self._columns.attributes):
            raise InputError(f"has none of the attributes, which are {listed(self._columns.attributes)}")
        return [values.get(name, "") for name in self._columns.titles]


Layout = Delimited | JsonLines


def header_layout(columns: Columns, text: str) -> Delimited | None:
    """None if the line is no header."""
    cut = next((cut for cut in readings(text) if columns.is_header(cut[1])), None)
    return Delimited(columns, text, *cut) if cut else None


def _values(text: str) -> dict[str, str]:
    try:
        document = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
        if isinstance(document, dict):
            return dict(_flattened(document, ""))
    except ValueError, RecursionError:
        pass
    raise InputError("is not one whole JSON object")


def _flattened(document: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in document.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, str):
            yield _name_of_key(prefix + key), value
        else:
            yield _name_of_key(prefix + key), "" if value is None else json.dumps(value, ensure_ascii=False)
