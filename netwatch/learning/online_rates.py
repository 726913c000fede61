"""Two searches for the learning rates of one step: genetic, and by golden section."""

from typing import NamedTuple

import numpy as np

from netwatch.compiling import Array, inner, outlined
from netwatch.intrinsics import folded_product
from netwatch.learning.genetic import Pool, evolution, new_pool, tournament_by
from netwatch.learning.online_step import Step, Weights, step_cost

CHROMOSOMES = GENERATIONS = 10
_ELITE = 3  # which leaves seven children
_MUTATION_CHANCE = 4 / 7  # for each child
_GOLDEN = (5**0.5 - 1) / 2
_STRIDE, _MASK = 0x2D358DCCAA6C78A5, 0x4B33A62ED433D4A3  # odd, with their bits well mixed
_FRACTION_BITS = 53


class Choice(NamedTuple):
    """The step that rates are wanted for, and where they go."""

    weights: Weights
    step: Step
    rates: Array


def new_rate_pool(neurons: int) -> Pool:
    return new_pool(np.zeros((CHROMOSOMES, neurons)), _ELITE)


@inner
def _draw(stream: Array) -> float:
    """From 0 up to 1. The stream is one int64, since NumPy's generators need reference counts."""
    stream[0] += _STRIDE
    return (folded_product(stream[0], stream[0] ^ _MASK) & ((1 << _FRACTION_BITS) - 1)) / (1 << _FRACTION_BITS)


@inner
def draw_below(stream: Array, limit: int) -> int:
    return int(_draw(stream) * limit)


@inner
def _rate(gene: float) -> float:
    """Good rates are mostly under 0.05. The power gives them half of a gene's range."""
    return (gene * gene) * (gene * gene)


@inner
def _arithmetic_crossover(stream: Array, genes: Array, better: Array, worse: Array, children: Array) -> None:
    for at in range(len(children)):
        share, child, one, other = _draw(stream), children[at], better[at], worse[at]
        for gene in range(genes.shape[1]):
            genes[child, gene] = share * genes[one, gene] + (1 - share) * genes[other, gene]


@inner
def _uniform_mutation(stream: Array, genes: Array, slots: Array) -> None:
    for at in range(len(slots)):
        if _draw(stream) < _MUTATION_CHANCE:
            genes[slots[at], draw_below(stream, genes.shape[1])] = _draw(stream)


@inner
def _express(chromosome: Array, rates: Array) -> None:
    for neuron in range(len(rates)):
        rates[neuron] = _rate(chromosome[neuron])


@inner
def _price(choice: Choice, genes: Array, slots: Array, costs: Array) -> None:
    for at in range(len(slots)):
        _express(genes[slots[at]], choice.rates)
        costs[slots[at]] = step_cost(choice.weights, choice.step, choice.rates)


_evolve = inner(evolution(inner(tournament_by(draw_below)), _arithmetic_crossover, _uniform_mutation, _price))


@outlined
def evolve_rates(stream: Array, pool: Pool, choice: Choice) -> None:
    """A rate for each neuron. Each starting chromosome has a ceiling of its own, so that small steps are among them."""
    for slot in range(len(pool.order)):
        pool.order[slot] = slot
    for slot in range(CHROMOSOMES):
        for neuron in range(len(choice.rates)):
            pool.genes[slot, neuron] = (slot + _draw(stream)) / CHROMOSOMES
    _evolve(stream, pool, choice, 0, GENERATIONS)
    _express(pool.genes[pool.order[0]], choice.rates)


@outlined
def _try_shared(choice: Choice, gene: float) -> float:
    for neuron in range(len(choice.rates)):
        choice.rates[neuron] = _rate(gene)
    return step_cost(choice.weights, choice.step, choice.rates)


@outlined
def section_rates(choice: Choice) -> None:
    """One rate for all neurons, in as many rounds as the genetic search has generations."""
    low, high, left, right = 0.0, 1.0, 1 - _GOLDEN, _GOLDEN
    left_cost, right_cost = _try_shared(choice, left), _try_shared(choice, right)
    for _ in range(GENERATIONS):
        if left_cost <= right_cost:
            high, right, right_cost = right, left, left_cost
            left = high - _GOLDEN * (high - low)
            left_cost = _try_shared(choice, left)
        else:
            low, left, left_cost = left, right, right_cost
            right = low + _GOLDEN * (high - low)
            right_cost = _try_shared(choice, right)
    _try_shared(choice, (low + high) / 2)
