"""A network that learns each row once, in one step, at learning rates that are searched for that step."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from netwatch.compiling import Array, inner, kernel
from netwatch.learning.genetic import Pool
from netwatch.learning.online_rates import Choice, draw_below, evolve_rates, new_rate_pool, section_rates
from netwatch.learning.online_step import (
    Step,
    Weights,
    backward,
    descend,
    forward,
    guard_answer,
    guard_weights,
    new_step,
    new_weights,
)

type Rates = Literal["ga", "fixed", "golden"]
RATES: tuple[Rates, ...] = get_args(Rates.__value__)
_GA, _GOLDEN = RATES.index("ga"), RATES.index("golden")
_RECENT_ROWS = 256
_REPLAYED_ROWS = 8  # drawn from the recent ones for each step


class Guard(NamedTuple):
    """What a searched step pays for disturbing the network. Without it, the rates that fit one row best win."""

    stiffness: float = 3.0  # the price of moving the weights: alone, it holds rates near its inverse
    share: float = 0.1  # the recent answers count as this share of the rows learned,
    most_rows: float = 300.0  # up to this many, so that the network never sets hard


UNGUARDED = Guard(0.0, 0.0, 0.0)


class _Memory(NamedTuple):
    recent: Array  # a ring of the rows last learned
    learned: Array  # one number: how many rows
    stream: Array


class OnlineMlp:
    """Rows hold finite numbers of about unit size. No result depends on how they are cut into batches."""

    def __init__(
        self,
        inputs: int,
        hidden: int = 8,
        seed: int = 0,
        rates: Rates = "ga",
        *,
        fixed_rate: float = 0.3,
        guard: Guard | None = None,
        direct: Array | None = None,
    ) -> None:
        """`rows @ direct` is a first guess at the log odds, where there is one. The network learns to correct it."""
        rng = np.random.default_rng(seed)
        self._method, self._guard = RATES.index(rates), Guard(*map(float, guard or Guard()))
        self._weights = new_weights(rng, np.zeros(inputs) if direct is None else direct, hidden)
        self._memory = _Memory(np.zeros((_RECENT_ROWS, inputs)), np.zeros(1, np.int64), rng.integers(2**63, size=1))
        self._choice = Choice(self._weights, new_step(hidden), np.full(hidden + 1, float(fixed_rate)))
        self._spare, self._pool = new_step(hidden), new_rate_pool(hidden + 1)

    @property
    def rows_learned(self) -> int:
        return int(self._memory.learned[0])

    def state(self) -> dict[str, Array]:
        """All that learning changes. The arrays are the network's own: fill them to restore it."""
        return self._weights._asdict() | self._memory._asdict()

    def predict(self, rows: Array) -> Array:
        outputs = np.empty(len(rows))
        _predict(self._weights, self._checked(rows), new_step(len(self._weights.hidden)), outputs)
        return outputs

    def learn(self, rows: Array, labels: Array) -> Array:
        """Each row's output before its own step. Labels run from 0 to 1, and a row labelled NaN is only scored."""
        rows, labels, outputs = self._checked(rows), np.require(labels, np.float64, ["C", "W"]), np.empty(len(rows))
        if labels.shape != outputs.shape or (labels < 0).any() or (labels > 1).any():
            raise ValueError("each row needs one label, from 0 to 1 or NaN")
        _learn(self._method, self._guard, self._memory, self._choice, self._spare, self._pool, rows, labels, outputs)
        return outputs

    def _checked(self, rows: Array) -> Array:
        rows, inputs = np.require(rows, np.float64, ["C", "W"]), self._memory.recent.shape[1]
        if rows.shape[1:] != (inputs,) or not np.isfinite(rows).all():
            raise ValueError(f"each row needs {inputs} finite numbers")
        return rows


@kernel
def _predict(weights: Weights, rows: Array, step: Step, outputs: Array) -> None:
    for at in range(len(rows)):
        outputs[at] = forward(weights, rows[at], step.sums, step.units)


@inner
def _set_guard(guard: Guard, memory: _Memory, choice: Choice, spare: Step, row: Array) -> None:
    guard_weights(choice.step, guard.stiffness)
    importance = min(guard.share * memory.learned[0], guard.most_rows) / _REPLAYED_ROWS
    for _ in range(_REPLAYED_ROWS if importance else 0):
        earlier = memory.recent[draw_below(memory.stream, min(memory.learned[0], _RECENT_ROWS))]
        guard_answer(choice.weights, row, choice.step, earlier, spare, importance)


@inner
def _remember(memory: _Memory, row: Array) -> None:
    for at in range(len(row)):
        memory.recent[memory.learned[0] % _RECENT_ROWS, at] = row[at]
    memory.learned[0] += 1


@kernel
def _learn(
    method: int,
    guard: Guard,
    memory: _Memory,
    choice: Choice,
    spare: Step,
    pool: Pool,
    rows: Array,
    labels: Array,
    outputs: Array,
) -> None:
    weights, step, rates = choice
    for at in range(len(rows)):
        row = rows[at]
        outputs[at] = forward(weights, row, step.sums, step.units)
        if np.isnan(labels[at]):
            continue
        backward(weights, row, labels[at], step)
        if method in (_GA, _GOLDEN):
            _set_guard(guard, memory, choice, spare, row)
            if method == _GA:
                evolve_rates(memory.stream, pool, choice)
            else:
                section_rates(choice)
        descend(weights, row, step, rates)
        _remember(memory, row)
