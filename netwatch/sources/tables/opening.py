"""From a path to a sheet, whatever the format and the compression."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from netwatch.errors import InputError
from netwatch.sources.streams import open_stream
from netwatch.sources.tables.delimited import read_delimited
from netwatch.sources.tables.sheet import Cells, Sheet, assemble, quoted

PARQUET_MAGIC = b"PAR1"
READ_BYTES = 1 << 24


def open_sheet(path: Path) -> Sheet:
    with open_stream(path) as stream:
        parts = []
        while stream.extend(READ_BYTES):
            parts.append(stream.data)
            stream.consume(len(stream.data))
    if stream.fault:
        raise InputError(f"{stream.name}: {stream.fault}")
    data = b"".join(part.data for part in parts)
    parts.clear()
    return (read_parquet if data.startswith(PARQUET_MAGIC) else read_delimited)(stream.name, data)


def read_parquet(name: str, data: bytes) -> Sheet:
    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name}: damaged Parquet: {error}") from error
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        try:
            columns.append(Cells.of(column))
        except pa.ArrowException as error:
            raise InputError(f"{name}: column {quoted(field.name)} holds {field.type}, not numbers or text") from error
    return assemble(name, table.column_names, columns, lambda row: f"row {row + 1}")
