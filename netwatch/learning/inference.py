"""A trained network of one hidden layer, and its forward pass. The ELM and the MLP both end up as one."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from netwatch.compiling import Array, inner, kernel
from netwatch.learning.tiles import ONE, TILE_ROWS, TWO, ZERO, empty_tiles, exp, weigh

ACTIVATIONS = ("sigmoid", "tanh", "rbf")
SIGMOID, TANH, RBF = range(len(ACTIVATIONS))
MAX_UNITS = 1 << 16  # in a layer; each takes working memory far beyond its weights
_MAX_WEIGHT = 1e9  # no sum can overflow

type Layer = tuple[Array, Array, Array]  # weights; each unit's inputs, those it uses first; how many it uses


@dataclass(frozen=True, eq=False)
class Network:
    """A layer is a float32 matrix with a row for each unit: its weights, then its bias."""

    hidden: Array
    output: Array
    activation: int

    def __post_init__(self) -> None:
        for layer in self.hidden, self.output:
            check_layer(layer)
        if self.output.shape[1] != len(self.hidden) + 1:
            raise ValueError("the layers do not fit each other")

    @property
    def inputs(self) -> int:
        return self.hidden.shape[1] - 1

    def probabilities(self, tiles: Array) -> Array:
        """Tiles of inputs in, tiles of class probabilities out."""
        if tiles.shape[1:] != (self.inputs, TILE_ROWS):
            raise ValueError(f"the network takes {self.inputs} inputs, not {tiles.shape[1]}")
        result = empty_tiles(len(tiles) * TILE_ROWS, len(self.output))
        scratch = empty_tiles(TILE_ROWS, len(self.hidden))[0]
        hidden, output = self._layers
        _forward(tiles, hidden, output, self.activation, scratch, result)
        return result

    @cached_property
    def _layers(self) -> list[Layer]:
        return [without_zeros(self.hidden), without_zeros(self.output)]


def check_layer(layer: Array) -> None:
    if layer.dtype != np.float32 or layer.ndim != 2 or not layer.size or not layer.flags.c_contiguous:
        raise ValueError("a layer is not a float32 matrix")
    if len(layer) > MAX_UNITS:
        raise ValueError(f"a layer has more than {MAX_UNITS:,} units")
    if not np.abs(layer).max() < _MAX_WEIGHT:
        raise ValueError("a weight is out of range")


def without_zeros(layer: Array) -> Layer:
    """Most of an ELM's weights are zero, and cost nothing this way."""
    return layer, np.argsort(layer[:, :-1] == 0, kind="stable"), np.count_nonzero(layer[:, :-1], axis=1)


@partial(inner, boundscheck=False, fastmath={"contract"})
def activate(sums: Array, activation: int) -> None:
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            x = sums[row, column]
            if activation == RBF:
                sums[row, column] = exp(-x * x)
            elif activation == TANH:
                sums[row, column] = TWO / (ONE + exp(-TWO * x)) - ONE
            else:
                sums[row, column] = ONE / (ONE + exp(-x))


@partial(kernel, boundscheck=False)
def _forward(tiles: Array, hidden: Layer, output: Layer, activation: int, scratch: Array, result: Array) -> None:
    for tile in range(tiles.shape[0]):
        apply_layer(hidden, tiles[tile], scratch)
        activate(scratch, activation)
        apply_layer(output, scratch, result[tile])
        _softmax(result[tile], scratch[0])


@partial(inner, boundscheck=False)
def apply_layer(layer: Layer, tile: Array, sums: Array) -> None:
    weights, sources, counts = layer
    for unit in range(weights.shape[0]):
        weigh(weights[unit], sources[unit], counts[unit], tile, sums[unit])


@partial(inner, boundscheck=False, fastmath={"contract"})
def _softmax(scores: Array, scratch: Array) -> None:
    classes, lanes = scores.shape
    for index in range(classes):
        for lane in range(lanes):
            if index == 0 or scores[index, lane] > scratch[lane]:
                scratch[lane] = scores[index, lane]
    for index in range(classes):
        for lane in range(lanes):
            scores[index, lane] = exp(scores[index, lane] - scratch[lane])
    for index in range(classes):
        for lane in range(lanes):
            scratch[lane] = scores[index, lane] + (scratch[lane] if index else ZERO)
    for index in range(classes):
        for lane in range(lanes):
            scores[index, lane] /= scratch[lane]
