"""From a path to a sheet, whatever the format and the compression."""

from pathlib import Path

import pyarrow as pa

from netwatch.errors import InputError
from netwatch.sources.bombs import BombGuard
from netwatch.sources.parquet import PARQUET_DAMAGE, Parquet
from netwatch.sources.streams import ByteStream, open_stream
from netwatch.sources.tables.delimited import read_delimited
from netwatch.sources.tables.sheet import Cells, Sheet, assemble, check_width, quoted

PARQUET_MAGIC = b"PAR1"
READ_BYTES = 1 << 24
SMALLEST_CELL = 2  # bytes, as in CSV


def open_sheet(path: Path) -> Sheet:
    with open_stream(path) as stream:
        return read_sheet(stream)


def read_sheet(stream: ByteStream) -> Sheet:
    parts = []
    while stream.extend(READ_BYTES) or len(stream.data):
        parts.append(stream.data)
        stream.consume(len(stream.data))
        stream.guard.check_held(stream.position)
    if stream.fault:
        raise InputError(f"{stream.name}: {stream.fault}")
    data = b"".join(part.data for part in parts)
    parts.clear()
    if data.startswith(PARQUET_MAGIC):
        return _read_parquet(stream.name, data, stream.guard)
    return read_delimited(stream.name, data)


def _read_parquet(name: str, data: bytes, guard: BombGuard) -> Sheet:
    batches, size = [], 0
    try:
        file = Parquet(pa.BufferReader(data), guard)
        check_width(name, len(file.schema))
        for batch in file.batches(file.schema.names):
            batches.append(batch)
            size += max(SMALLEST_CELL * batch.num_rows * batch.num_columns, batch.nbytes // 8)
            guard.check_held(size)
        table = pa.Table.from_batches(batches) if batches else pa.table({})
    except PARQUET_DAMAGE as error:
        raise InputError(f"{name}: damaged Parquet: {error}") from error
    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        try:
            columns.append(Cells.of(column))
        except pa.ArrowException as error:
            raise InputError(f"{name}: column {quoted(field.name)} holds {field.type}, not numbers or text") from error
    return assemble(name, table.column_names, columns, lambda row: f"row {row + 1}")
