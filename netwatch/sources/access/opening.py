"""From a path to requests, each batch as soon as its rows have arrived."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from netwatch.detection.access.reviewing import Requests
from netwatch.errors import InputError
from netwatch.sources.access.columns import Columns
from netwatch.sources.access.lines import RequestLines
from netwatch.sources.streams import open_stream
from netwatch.sources.tables.opening import PARQUET_MAGIC, read_sheet
from netwatch.sources.tables.sheet import Sheet

PIECE_BYTES = 1 << 18
PARQUET_ROWS = 1 << 12
LINE_WEIGHT = 4  # in records: a request is slow to learn, but real ones can pack into less than a byte


def read_requests(path: Path, columns: Columns) -> Iterator[Requests]:
    with open_stream(path) as stream:
        head = stream.peek(len(PARQUET_MAGIC))
        if head == PARQUET_MAGIC:
            yield from _of_sheet(read_sheet(stream), columns)
            return
        lines = RequestLines(stream.name, columns)
        for piece in chain([head], stream.arrivals(PIECE_BYTES)):
            stream.guard.count_records(LINE_WEIGHT * max(piece.count(b"\n"), piece.count(b"\r")))
            yield from lines.add(piece)
        if stream.fault:
            raise InputError(f"{stream.name}: {stream.fault}")
        yield from lines.end_line()
        lines.require_header()


def _of_sheet(sheet: Sheet, columns: Columns) -> Iterator[Requests]:
    titles, where = list(sheet.columns), sheet.name
    if not columns.is_header(titles):
        sheet.find(columns.label)
    try:
        chosen = [sheet.columns[titles[place]] if place >= 0 else None for place in columns.places(titles)]
        for start in range(0, len(sheet.rows), PARQUET_ROWS):
            part, rows = slice(start, start + PARQUET_ROWS), []
            numbers = (sheet.rows[part] + 1).tolist()
            texts = [each.texts.take(each.codes[part]).to_pylist() if each else [""] * len(numbers) for each in chosen]
            for number, *cells in zip(numbers, *texts, strict=True):
                where = f"{sheet.name}, row {number}"
                rows.append(columns.row(number, cells))
            yield columns.requests(rows)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
