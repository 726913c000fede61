"""A table as it was written: named columns of text, before anything is known of their meaning."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from netwatch.compiling import Array
from netwatch.errors import InputError

log = logging.getLogger(__name__)

MOST_COLUMNS = 10_000
MOST_LISTED = 8
LONGEST_QUOTE = 40
UNLABELLED = r"|-+|\?|n/?a|#n/a|<na>|nan|null"
_PADDING = " \t\r\n\0\u200b\u200e\u200f\ufeff"


class Cells(NamedTuple):
    """A column as indexes into its different texts, so that each is interpreted only once."""

    codes: Array
    texts: Any  # an Arrow array of trimmed strings; a missing value is ""

    @classmethod
    def of(cls, column: Any) -> Self:
        encoded = column.dictionary_encode().combine_chunks()
        texts = pc.utf8_normalize(encoded.dictionary.cast(pa.string()), "NFKC")
        texts = pc.utf8_trim(texts, _PADDING).fill_null("")
        codes = encoded.indices.cast(pa.int32()).fill_null(len(texts)).to_numpy()
        return cls(codes, pa.concat_arrays([texts, pa.array([""])]))

    def matching(self, pattern: str) -> Array:
        """For each text, whether the whole of it matches, in any letter case."""
        return pc.match_substring_regex(self.texts, f"(?i)^(?:{pattern})$").to_numpy(zero_copy_only=False)

    def equal_to(self, text: str) -> Array:
        """For each row."""
        return pc.equal(self.texts, text).to_numpy(zero_copy_only=False)[self.codes]

    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.texts))

    def text(self, row: int) -> str:
        return self.texts[self.codes[row]].as_py()


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, Cells]
    rows: Array  # each row's index among the file's records
    locate: Callable[[int], str]  # from such an index to "line 7"

    def where(self, row: int) -> str:
        return f"{self.name}, {self.locate(int(self.rows[row]))}"

    def take(self, kept: Array) -> Sheet:
        if kept.all():
            return self
        columns = {name: cells._replace(codes=cells.codes[kept]) for name, cells in self.columns.items()}
        return Sheet(self.name, columns, self.rows[kept], self.locate)

    def find(self, name: str) -> str:
        if column_name(name) not in self.columns:
            raise InputError(f"{self.name}: has no column {quoted(name)}; it has {listed(self.columns, most=100)}")
        return column_name(name)


def check_width(name: str, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{name}: has {columns:,} columns; a table may have {MOST_COLUMNS:,}")


def assemble(name: str, header: list[str], columns: list[Cells], locate: Callable[[int], str]) -> Sheet:
    """Without blank rows, repeats of the header, a row of totals, and columns that have neither a name nor a value."""
    named: dict[str, Cells] = {}
    blank, repeated = np.ones((2, len(columns[0].codes) if columns else 0), bool)
    for number, (title, cells) in enumerate(zip(header, columns, strict=True), 1):
        empty = cells.equal_to("")
        blank &= empty
        repeated &= cells.equal_to(title.strip())
        if title.strip() or not empty.all():
            first = named.setdefault(column_name(title) or f"unnamed_{number}", cells)
            if first is not cells and first.texts.take(first.codes) != cells.texts.take(cells.codes):
                raise InputError(f"{name}: two different columns are named {quoted(title)}; rename one")
    if (blank | repeated).all():
        raise InputError(f"{name}: has no rows")
    return _without_totals(Sheet(name, named, np.arange(len(blank)), locate).take(~(blank | repeated)))


def _without_totals(sheet: Sheet) -> Sheet:
    first, last = next(iter(sheet.columns.values())), len(sheet.rows) - 1
    totals = first.matching("(grand )?totals?:?|sum:?")[first.codes]
    if last == 0 or totals.argmax() != last:
        return sheet
    log.warning("%s: left out as a row of totals", sheet.where(last))
    return sheet.take(~totals)


def trimmed(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip(_PADDING)


def column_name(title: str) -> str:
    """`Src Bytes` and `src_bytes` are the same column."""
    return re.sub(r"[\s_-]+", "_", trimmed(title).lower())


def quoted(text: str) -> str:
    return repr(text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}...")


def listed(names: Iterable[str], most: int = MOST_LISTED) -> str:
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
