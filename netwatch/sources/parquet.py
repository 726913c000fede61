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
        for group in map(self.metadata.row_group, range(self.metadata.num_row_groups)):
            self._guard.check_held(sum(group.column(index).total_uncompressed_size for index in columns))
            texts -= {index for index in texts if any("DELTA" in each for each in group.column(index).encodings)}
        rows = min(self.metadata.num_rows, ROWS_PER_BATCH)
        self._guard.check_held(rows * sum(column.length or 1 for column in columns.values()))
        table = pyarrow.parquet.ParquetFile(self._file, read_dictionary=sorted(texts), pre_buffer=False)
        for batch in table.iter_batches(ROWS_PER_BATCH, columns=names, use_threads=False):
            batch.validate(full=True)  # Arrow's other functions trust offsets, indexes and UTF-8
            yield batch


def spelled_out_bytes(batch: Any) -> int:
    """Its size once each row has its own copy of its text."""
    dictionaries = (column for column in batch.columns if pa.types.is_dictionary(column.type))
    lengths = (pc.binary_length(column.dictionary).take(column.indices) for column in dictionaries)
    return batch.nbytes + sum(pc.sum(each, min_count=0).as_py() for each in lengths)
