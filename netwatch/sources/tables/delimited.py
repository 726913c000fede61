"""CSV, with whichever separator it has, and with a title above the header or without."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from netwatch.errors import InputError
from netwatch.sources.tables import kdd
from netwatch.sources.tables.sheet import Cells, Sheet, assemble, check_width
from netwatch.wording import counted

SEPARATORS = "\t;|,"  # on a tie the comma loses: it may be the decimal mark
SAMPLE_RECORDS, MOST_SEARCHED = 64, 10_000
BLOCK_BYTES = 1 << 22
_NUMBER = re.compile(r"[+-]?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)


def read_delimited(name: str, data: bytes) -> Sheet:
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        if not data.isascii():  # which needs no copy
            data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: is not UTF-8 text; a table must be CSV in UTF-8, or Parquet") from error
    separator, width = _separator_and_width(name, data)
    line, first = _below_titles(_sample(name, data, separator), width)
    check_width(name, len(first))
    header = _header(f"{name}, line {line}", first)
    start = sum(len(text.encode()) for text in islice(_lines(data), line - 1))
    skipped = int(header is first)

    def locate(row: int) -> str:
        lines = (at for at, cells in _records(name, data, separator) if at >= line and len(cells) == len(first))
        return f"line {next(islice(lines, row + skipped, None))}"

    places = [str(place) for place in range(len(first))]
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[start:]),
            pyarrow.csv.ReadOptions(column_names=places, block_size=BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.replace(separator, "").strip() else "skip",
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(places, pa.dictionary(pa.int32(), pa.string()))
            ),
        ).columns
    except pa.ArrowInvalid as error:
        for at, cells in _records(name, data, separator):
            if at > line and len(cells) != len(first) and _filled(cells):
                raise InputError(
                    f"{name}, line {at}: has {counted(len(cells), 'value')}, but line {line} has {len(first)}"
                ) from None
        raise InputError(f"{name}: {error}") from error
    if data.count(b'"') % 2:
        # A quote left open in the last column swallows the rest of the file, and Arrow does not mind.
        for at, cells in _records(name, data, separator):
            if cells and "\n" in cells[-1]:
                raise InputError(f"{name}, line {at}: a quotation mark is not closed")
    columns = [Cells.of(parsed.pop(0)) for _ in places]  # each is let go once it is converted
    return assemble(name, header, [cells._replace(codes=cells.codes[skipped:]) for cells in columns], locate)


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _records(name: str, data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it starts. Slow, so only for the top of the file and for messages."""
    reader, line = csv.reader(_lines(data), delimiter=separator), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: a value is too long; is a quotation mark not closed?") from error


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _sample(name: str, data: bytes, separator: str) -> list[tuple[int, list[str]]]:
    """The first records that have more than one value."""
    searched = islice(_records(name, data, separator), MOST_SEARCHED)
    top = islice((each for each in searched if _filled(each[1])), SAMPLE_RECORDS)
    return [(line, cells) for line, cells in top if _filled(cells) > 1]


def _separator_and_width(name: str, data: bytes) -> tuple[str, int]:
    """The separator that cuts the most records into the same number of values."""
    choices = []
    for separator in SEPARATORS:
        widths = Counter(len(cells) for _, cells in _sample(name, data, separator))
        choices += [(records, width, separator) for width, records in widths.items()]
    if not choices:
        cause = "is no table: it has no columns separated by commas, semicolons or tabs" if data.strip() else "is empty"
        raise InputError(f"{name}: {cause}")
    _, width, separator = max(choices, key=lambda choice: choice[:2])
    return separator, width


def _below_titles(sample: list[tuple[int, list[str]]], width: int) -> tuple[int, list[str]]:
    """A title, or a heading over a group of columns, has few values. A short row of numbers is no title."""
    half = max(_filled(cells) for _, cells in sample if len(cells) == width) / 2

    def is_title(cells: list[str]) -> bool:
        is_short = _filled(cells) <= max(half, 0 if len(cells) == width else 2)
        return is_short and 2 * sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in cells) <= _filled(cells)

    return next((line, cells) for line, cells in sample if not is_title(cells))


def _header(where: str, first: list[str]) -> list[str]:
    """The first record itself, or KDD's names if it is a row of such a file."""
    values = [cell.strip() for cell in first]
    while not values[-1]:
        values.pop()
    numbers = [value for value in values if _NUMBER.fullmatch(value)]
    if 2 * len(numbers) < len(values) or (len(numbers) > 2 and numbers == [str(n) for n in range(len(numbers))]):
        return first
    if len(kdd.FEATURES) <= len(values) <= len(kdd.COLUMNS) and not any(map(_NUMBER.fullmatch, values[1:4])):
        return [*kdd.COLUMNS[: len(values)], *[""] * (len(first) - len(values))]
    raise InputError(
        f"{where}: holds numbers, not names. A table needs a header, unless it has KDD's "
        f"{len(kdd.FEATURES)} to {len(kdd.COLUMNS)} columns; this one has {len(values)}"
    )
