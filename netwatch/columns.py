"""Tables as they pass between features, models and files: named columns of equal length."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from netwatch.compiling import Array


class Categorical(NamedTuple):
    """A column of names, held as indexes into `names`."""

    codes: Array
    names: tuple[str, ...]


# In a numeric column NaN means unknown.
type Table = Mapping[str, Array | Categorical]


def values_of(column: Array | Categorical) -> Array:
    return column.codes if isinstance(column, Categorical) else column


def take(table: Table, rows: Array) -> Table:
    """The rows that an array of indexes or a mask selects."""
    return {
        name: column._replace(codes=column.codes[rows]) if isinstance(column, Categorical) else column[rows]
        for name, column in table.items()
    }


def run_starts(table: Table, most: int) -> Array | None:
    """The rows that differ in any bit from the one before. None if there are more than `most`."""
    differs: Any = False
    for values in map(values_of, table.values()):
        bits = values.view(f"u{values.itemsize}")
        differs |= bits[1:] != bits[:-1]
        if np.count_nonzero(differs) >= most:
            return None
    return np.r_[0, np.flatnonzero(differs) + 1]


def concatenate(tables: Sequence[Table]) -> Table:
    """One after another. They must have the same columns, and the same names in each categorical one."""

    def joined(columns: list[Any]) -> Array | Categorical:
        if isinstance(columns[0], Categorical):
            return columns[0]._replace(codes=np.concatenate([column.codes for column in columns]))
        return np.concatenate(columns)

    return {name: joined([table[name] for table in tables]) for name in tables[0]}
