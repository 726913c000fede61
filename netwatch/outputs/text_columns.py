"""Arrow columns on their way to CSV."""

from collections.abc import Callable, Iterable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ROWS_PER_WRITE = 1 << 14


def repeating_texts(numbers: Any) -> Any:
    """Spelling out a float is slow, so each distinct one is spelled once."""
    encoded = numbers.dictionary_encode()
    return encoded.dictionary.cast(pa.string()).take(encoded.indices)


def escaped(texts: Any, harmless: str, escape: Callable[[str], str]) -> Any:
    """Nearly all match the pattern `harmless`, and so never pass through Python."""
    is_odd = pc.invert(pc.match_substring_regex(texts, f"^(?:{harmless})$"))
    return pc.replace_with_mask(texts, is_odd, pa.array(map(escape, texts.filter(is_odd).to_pylist()), pa.string()))


def write_lines(file: BinaryIO, columns: Iterable[Any]) -> None:
    """The columns are of text that is already escaped."""
    cells = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
    _, offsets, text = pc.binary_join_element_wise(cells, "", "\n").buffers()
    file.write(text[: int(np.frombuffer(offsets, np.int32)[len(cells)])])
