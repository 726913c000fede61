"""Turns a table's columns into network inputs, on the scales that the training rows had."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from netwatch.columns import Categorical, Table, values_of
from netwatch.compiling import Array, kernel
from netwatch.errors import InputError
from netwatch.learning.tiles import ONE, TILE_ROWS, ZERO, clamp, empty_tiles, from_tiles, log

KINDS = ("number", "unknown", "category")
_NUMBER, _UNKNOWN = KINDS.index("number"), KINDS.index("unknown")
MAX_CATEGORIES = 128  # for each column; rarer values count as unseen
INPUT_LIMIT = np.float32(8)
_CHUNK_TILES, _CHUNK_VALUES = 64, 1 << 24
_LARGEST = np.finfo(np.float32).max


class Input(NamedTuple):
    """One input of a network: a column's scaled number, whether it is unknown, or whether it is `category`."""

    column: str
    kind: str
    centre: float = 0
    gain: float = 0
    category: str = ""


class Encoder:
    def __init__(self, features: Sequence[str], inputs: Sequence[Input]) -> None:
        self.features, self.inputs = tuple(features), tuple(inputs)
        self._is_categorical = {each.column: each.kind == "category" for each in inputs}  # the columns that are read
        if not self._is_categorical.keys() <= set(features):
            raise ValueError("an input reads a column that is not a feature")
        if not inputs or any(self._is_categorical[each.column] != (each.kind == "category") for each in inputs):
            raise ValueError("there is no input, or a column is read both as numbers and as names")
        places = {column: place for place, column in enumerate(self._is_categorical)}
        self._sources = np.array([places[each.column] for each in inputs])
        self._kinds = np.array([KINDS.index(each.kind) for each in inputs])
        if not all(abs(scale) <= float(_LARGEST) for each in inputs for scale in (each.centre, each.gain)):
            raise ValueError("a scale is not finite")
        self._centres = np.array([each.centre for each in inputs], np.float32)
        self._gains = np.array([each.gain for each in inputs], np.float32)

    @classmethod
    def fit(cls, table: Table) -> Self:
        inputs: list[Input] = []
        for name, column in table.items():
            inputs += (
                _category_inputs(name, column) if isinstance(column, Categorical) else _number_inputs(name, column)
            )
        if not inputs:
            raise InputError("no column varies, so there is nothing to learn from")
        return cls(list(table), inputs)

    def count_rows(self, table: Table) -> int:
        """Also refuses a table that this encoder cannot read."""
        if missing := [name for name in self.features if name not in table]:
            raise InputError(f"the table lacks columns that the model needs: {', '.join(missing)}")
        for name, categorical in self._is_categorical.items():
            if isinstance(table[name], Categorical) != categorical:
                raise InputError(f"column {name} must hold {'names' if categorical else 'numbers'}, as in training")
        lengths = {len(values_of(table[name])) for name in self.features}
        if len(lengths) > 1:
            raise InputError("the table's columns differ in length")
        return lengths.pop()

    def chunks(self, table: Table, rows: int) -> Iterator[tuple[slice, Array]]:
        """Each run of rows with its inputs as tiles, which the next run overwrites."""
        columns = [values_of(table[name]) for name in self._is_categorical]
        centres = self._centres_and_codes(table)
        chunk_rows = TILE_ROWS * min(max(_CHUNK_VALUES // (TILE_ROWS * len(self.inputs)), 1), _CHUNK_TILES)
        tiles = empty_tiles(min(rows, chunk_rows), len(self.inputs))
        raw = np.zeros((len(columns), len(tiles) * TILE_ROWS), np.float32)
        for start in range(0, rows, chunk_rows):
            count = min(chunk_rows, rows - start)
            run, used = slice(start, start + count), tiles[: -(-count // TILE_ROWS)]
            with np.errstate(over="ignore"):
                for index, column in enumerate(columns):
                    raw[index, :count] = column[run]
            _encode(raw, self._sources, self._kinds, centres, self._gains, used)
            yield run, used

    def matrix(self, table: Table) -> Array:
        """The inputs as (rows, inputs), for training."""
        matrix = np.empty((self.count_rows(table), len(self.inputs)), np.float32)
        for run, tiles in self.chunks(table, len(matrix)):
            matrix[run] = from_tiles(tiles, run.stop - run.start)
        return matrix

    def _centres_and_codes(self, table: Table) -> Array:
        """Each table numbers its categories in its own way. NaN equals no code."""
        centres = self._centres.copy()
        for index, each in enumerate(self.inputs):
            if isinstance(column := table[each.column], Categorical):
                centres[index] = column.names.index(each.category) if each.category in column.names else np.nan
        return centres


def _category_inputs(name: str, column: Categorical) -> list[Input]:
    codes, counts = np.unique(column.codes, return_counts=True)
    seen = sorted((-n, column.names[c]) for c, n in zip(codes, counts, strict=True) if 0 <= c < len(column.names))
    return [Input(name, "category", category=category) for _, category in seen[:MAX_CATEGORIES]]


def _number_inputs(name: str, column: Array) -> list[Input]:
    """What never varied gives no input: its weights would be untrained, and would turn a new value into noise."""
    values = np.clip(column.astype(np.float64), -_LARGEST, _LARGEST).astype(np.float32)
    known = values[~np.isnan(values)]
    inputs = [Input(name, "unknown")] if 0 < len(known) < len(values) else []
    logs = np.copysign(np.log(ONE + np.abs(known)), known).astype(np.float64)
    if len(logs) and np.ptp(logs):
        centre = logs.mean()
        spread = max(logs.std(), np.abs(logs - centre).max() / INPUT_LIMIT)  # no training value is cut off
        inputs.insert(0, Input(name, "number", float(centre), float(1 / spread)))
    return inputs


@partial(kernel, boundscheck=False, fastmath={"contract"})
def _encode(raw: Array, sources: Array, kinds: Array, centres: Array, gains: Array, tiles: Array) -> None:
    for index in range(tiles.shape[1]):
        values, kind, centre, gain = raw[sources[index]], kinds[index], centres[index], gains[index]
        for tile in range(tiles.shape[0]):
            for lane in range(TILE_ROWS):
                x = values[np.uintp(tile * TILE_ROWS + lane)]
                if kind == _NUMBER:
                    scaled = clamp((np.copysign(log(ONE + abs(x)), x) - centre) * gain, INPUT_LIMIT)
                    tiles[tile, index, lane] = scaled if x == x else ZERO
                elif kind == _UNKNOWN:
                    tiles[tile, index, lane] = ZERO if x == x else ONE
                else:
                    tiles[tile, index, lane] = ONE if x == centre else ZERO
