"""Parquet in batches whose size is checked before they are unpacked."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from netwatch.errors import InputError
from netwatch.sources.bombs import BombGuard

ROWS_PER_BATCH = 1 << 14
PARQUET_DAMAGE: Any = (pa.ArrowException, OSError, UnicodeError)


class Parquet:
    def __init__(self, file: Any, guard: BombGuard) -> None:
        self._file, self._guard = file, guard
        self.metadata = pyarrow.parquet.read_metadata(file)
        self.schema = self.metadata.schema.to_arrow_schema()

    def batches(self, names: list[str]) -> Iterator[Any]:
        """Text comes as dictionaries where it can, since one long value may stand in any number of rows."""
        chosen = set(names)
        for field in self.schema:
            if field.name in chosen and pa.types.is_nested(getattr(field.type, "storage_type", field.type)):
                raise InputError(f"{self._guard.name}: column {field.name!r} holds {field.type}, not numbers or text")
        columns = {index: column for index, column in enumerate(self.metadata.schema) if column.path in chosen}
        texts = {index for index, column in columns.items() if column.physical_type == "BYTE_ARRAY"}
        for number in range(self.metadata.num_row_groups):
            self._guard.check_held(self.metadata.row_group(number).total_byte_size)
            texts -= self._delta_encoded(number, texts)
        rows = min(self.metadata.num_rows, ROWS_PER_BATCH)
        self._guard.check_held(rows * sum(column.length or 1 for column in columns.values()))
        table = pyarrow.parquet.ParquetFile(self._file, read_dictionary=sorted(texts), pre_buffer=False)
        for batch in table.iter_batches(ROWS_PER_BATCH, columns=names, use_threads=False):
            batch.validate(full=True)  # Arrow's other functions trust offsets, indexes and UTF-8
            yield batch

    def _delta_encoded(self, number: int, columns: set[int]) -> set[int]:
        group = self.metadata.row_group(number)
        if not columns or group.num_rows <= 0:
            return set()
        # Reading raises an error where a column's description is damaged. Asking for that aborts the process.
        names = [self.metadata.schema.column(index).path for index in columns]
        table = pyarrow.parquet.ParquetFile(self._file, metadata=self.metadata, pre_buffer=False)
        next(table.iter_batches(1, [number], names, use_threads=False), None)
        return {index for index in columns if any("DELTA" in each for each in group.column(index).encodings)}


def spelled_out_bytes(batch: Any) -> int:
    """Its size once each row has its own copy of its text."""
    dictionaries = (column for column in batch.columns if pa.types.is_dictionary(column.type))
    lengths = (pc.binary_length(column.dictionary).take(column.indices) for column in dictionaries)
    return batch.nbytes + sum(pc.sum(each, min_count=0).as_py() for each in lengths)
