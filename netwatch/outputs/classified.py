"""The table that `classify` writes."""

from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from netwatch.columns import Categorical
from netwatch.compiling import Array
from netwatch.learning.ensemble import Decision
from netwatch.outputs.plain_text import HARMLESS_CELL, csv_cell
from netwatch.outputs.text_columns import ROWS_PER_WRITE, escaped, write_lines


def write_classified(
    file: BinaryIO, identity: Mapping[str, Categorical], classes: tuple[str, ...], decision: Decision
) -> None:
    """`identity` holds the input's columns that say which row is which."""
    answers = {
        "category": _texts(Categorical(decision.codes, classes)),
        "confidence": _numbers(decision.confidence),
        "attack_score": _numbers(decision.attack_score),
        "novelty": _numbers(decision.novelty),
    }
    columns = {name: _texts(column) for name, column in identity.items() if name not in answers} | answers
    file.write(",".join(map(csv_cell, columns)).encode() + b"\n")
    for start in range(0, len(decision.codes), ROWS_PER_WRITE):
        write_lines(file, (each[start : start + ROWS_PER_WRITE].dictionary_decode() for each in columns.values()))


def _texts(column: Categorical) -> Any:
    names = escaped(pa.array(column.names, pa.string()), HARMLESS_CELL, csv_cell)
    return pa.DictionaryArray.from_arrays(column.codes, names)


def _numbers(values: Array) -> Any:
    distinct, codes = np.unique(values, return_inverse=True)
    texts = (f"{value:.6g}" if value == value else "" for value in distinct.tolist())
    return pa.DictionaryArray.from_arrays(codes, pa.array(texts, pa.string()))
