"""The feature table as pandas frames."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from netwatch.outputs.feature_table import feature_schema
from netwatch.traffic.features.extractor import MAY_BE_UNKNOWN


def frame_of(tables: Iterable[Any], kdd: bool) -> pd.DataFrame:
    return _frame(pa.concat_tables([feature_schema(kdd).empty_table(), *tables]), first_row=0)


def chunks_of(tables: Iterable[Any], rows: int) -> Iterator[pd.DataFrame]:
    waiting, given = None, 0
    for table in tables:
        waiting = table if waiting is None else pa.concat_tables([waiting, table])
        while len(waiting) >= rows:
            yield _frame(waiting[:rows], given)
            waiting, given = waiting[rows:], given + rows
    if waiting:
        yield _frame(waiting, given)


def _frame(table: Any, first_row: int) -> pd.DataFrame:
    """A column that can hold NaN is of floats even where it holds none, so that all frames have the same types."""
    schema = pa.schema(each.with_type(pa.float64()) if each.name in MAY_BE_UNKNOWN else each for each in table.schema)
    frame = table.cast(schema, safe=False).to_pandas()
    frame.index += first_row
    return frame
