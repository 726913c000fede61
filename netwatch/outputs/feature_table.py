"""The table that `features` writes: a row for each connection, as CSV or Parquet."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from netwatch.columns import Categorical, Table
from netwatch.compiling import Array
from netwatch.outputs.address_column import address_column
from netwatch.outputs.text_columns import repeating_texts
from netwatch.traffic.features.extractor import KDD_FEATURES, FeatureExtractor
from netwatch.traffic.features.windows import WINDOW_FEATURES
from netwatch.traffic.observer import Observed
from netwatch.traffic.records import CONNECTION, FINAL

ROWS_PER_GROUP, ROWS_PER_CSV_BATCH = 1 << 15, 1 << 12
_IN_HUNDREDTHS = {name for name, measure in WINDOW_FEATURES.items() if measure.in_hundredths}


def feature_schema(kdd: bool) -> Any:
    blank = np.zeros(1, CONNECTION)
    return _arrow_batch(blank, FeatureExtractor(slots=1).extract(blank), kdd).schema


def write_features(groups: Iterable[Any], file: BinaryIO, parquet: bool, kdd: bool) -> int:
    """Returns the number of rows."""
    schema = feature_schema(kdd)
    if parquet:
        writer = pyarrow.parquet.ParquetWriter(file, schema, compression="zstd")
    else:
        file.write(",".join(schema.names).encode() + b"\n")  # Arrow would quote the names
        options = pyarrow.csv.WriteOptions(include_header=False, batch_size=ROWS_PER_CSV_BATCH, quoting_style="none")
        writer = pyarrow.csv.CSVWriter(file, _shares_as_text(schema.empty_table()).schema, write_options=options)
        groups = map(_shares_as_text, groups)
    rows = 0
    with writer:
        for group in groups:
            writer.write_table(group)
            rows += len(group)
    return rows


def _shares_as_text(table: Any) -> Any:
    columns = zip(table.column_names, table.columns, strict=True)
    return pa.table(
        {name: repeating_texts(each.combine_chunks()) if name in _IN_HUNDREDTHS else each for name, each in columns}
    )


def row_groups(batches: Iterable[Observed], kdd: bool) -> Iterator[Any]:
    """No part of a group is empty: for such a part Arrow's CSV writer puts out a buffer that it never filled."""
    parts = []
    for records, features, *_ in batches:
        if (final := records["stage"] & FINAL != 0).any():
            part = _arrow_batch(records, features, kdd)
            parts.append(part if final.all() else part.filter(final))
        if sum(map(len, parts)) >= ROWS_PER_GROUP:
            yield pa.concat_tables(parts)
            parts = []
    if parts:
        yield pa.concat_tables(parts)


def _arrow_batch(records: Array, features: Table, kdd: bool) -> Any:
    columns = {name: _arrow_column(name, features[name]) for name in (KDD_FEATURES if kdd else features)}
    return pa.table(columns if kdd else _identity(records) | columns)


def _identity(records: Array) -> dict[str, Any]:
    return {
        "time": pa.array(records["start"], pa.timestamp("ns", "UTC")),
        "src_ip": address_column(records["originator_high"], records["originator_low"]),
        "src_port": pa.array(records["originator_port"], pa.int64()),
        "dst_ip": address_column(records["responder_high"], records["responder_low"]),
        "dst_port": pa.array(records["responder_port"], pa.int64()),
        "ip_protocol": pa.array(records["protocol"], pa.int64()),
    }


def _arrow_column(name: str, column: Array | Categorical) -> Any:
    if isinstance(column, Categorical):
        return pa.array(column.names).take(np.ascontiguousarray(column.codes))
    unknown = np.isnan(column) if column.dtype.kind == "f" else None
    if name in _IN_HUNDREDTHS:
        return pa.array(column.astype(np.float64).round(2), mask=unknown)
    if name == "duration_seconds":
        return pa.array(column)
    return pa.array((column if unknown is None else np.nan_to_num(column)).astype(np.int64), mask=unknown)
