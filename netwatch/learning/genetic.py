"""The one genetic search, with its operators as parameters.

`evolution` is the search itself. It allocates nothing, so it runs both as it stands and compiled into a kernel.
`Search` drives it from Python, with operators that take many chromosomes at once: an array with one in each row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from netwatch.compiling import Array

type Selection = Callable[[Any, int, Array], None]  # (rng, population size, ranks to fill in); 0 is the best
type Crossover = Callable[[Generator, Array, Array], Array]  # (better parents, worse parents) -> children
type Mutation = Callable[[Generator, Array], Array]


class Best(NamedTuple):
    chromosome: Array
    cost: float


class Pool(NamedTuple):
    """Chromosomes stay in their slots, and only `order` moves."""

    genes: Array  # a chromosome in each slot: the population's, and room for their children
    costs: Array  # by slot
    order: Array  # the population's slots, the cheapest first, and then the free ones
    parents: Array  # for each child its better parent, and then for each its worse one


def new_pool(population: Array, elite: int) -> Pool:
    """The `elite` best of each generation pass on unchanged."""
    children = len(population) - min(elite, len(population) - 1)
    genes = np.concatenate([population, population[:children]])
    return Pool(genes, np.zeros(len(genes)), np.arange(len(genes)), np.zeros(2 * children, np.int64))


def evolution(
    select: Selection,
    cross: Callable[[Any, Array, Array, Array, Array], None],  # (rng, genes, better, worse, children), all as slots
    mutate: Callable[[Any, Array, Array], None],  # (rng, genes, slots)
    price: Callable[[Any, Array, Array, Array], None],  # (problem, genes, slots, costs)
) -> Callable[[Any, Pool, Any, int, int], None]:
    def evolve(rng: Any, pool: Pool, problem: Any, first: int, last: int) -> None:
        """Make the generations from `first` to `last`. Generation 0 only prices and ranks the starting population."""
        genes, costs, order, parents = pool
        births = len(parents) // 2
        size = len(order) - births
        better, worse, children = parents[:births], parents[births:], order[size:]
        for generation in range(first, last + 1):
            survivors = size - births if generation else 0
            if generation:
                select(rng, size, parents)
                for child in range(births):
                    one, other = better[child], worse[child]
                    better[child], worse[child] = order[min(one, other)], order[max(one, other)]
                cross(rng, genes, better, worse, children)
                mutate(rng, genes, children)
                for child in range(births):
                    order[survivors + child], children[child] = children[child], order[survivors + child]
            price(problem, genes, order[survivors:size], costs)
            for newcomer in range(survivors, size):  # an insertion sort: ties keep their order, and NaN comes last
                slot, rank = order[newcomer], newcomer
                while rank and costs[slot] == costs[slot] and not costs[order[rank - 1]] <= costs[slot]:
                    order[rank] = order[rank - 1]
                    rank -= 1
                order[rank] = slot

    return evolve


@dataclass(frozen=True)
class Search:
    select: Selection
    cross: Crossover
    mutate: Mutation
    elite: int

    def run(
        self, rng: Generator, population: Array, cost: Callable[[Array], Array], generations: int
    ) -> Iterator[Best]:
        """The cheapest of the first population, then of each generation. `cost` prices many chromosomes in one call."""
        pool = new_pool(population, self.elite)
        evolve = evolution(self.select, self._cross, self._mutate, _price)
        for generation in range(generations + 1):
            evolve(rng, pool, cost, generation, generation)
            yield Best(pool.genes[pool.order[0]].copy(), float(pool.costs[pool.order[0]]))

    def _cross(self, rng: Generator, genes: Array, better: Array, worse: Array, children: Array) -> None:
        genes[children] = self.cross(rng, genes[better], genes[worse])

    def _mutate(self, rng: Generator, genes: Array, slots: Array) -> None:
        genes[slots] = self.mutate(rng, genes[slots])


def _price(cost: Callable[[Array], Array], genes: Array, slots: Array, costs: Array) -> None:
    costs[slots] = cost(genes[slots])


def roulette(rng: Generator, size: int, ranks: Array) -> None:
    """Slots shrink with the root of the rank, so that the scale of the costs does not matter."""
    slots = 1 / np.sqrt(np.arange(1, size + 1))
    ranks[:] = rng.choice(size, len(ranks), p=slots / slots.sum())


def tournament_by(draw_below: Callable[[Any, int], Any]) -> Selection:
    def best_of_three(rng: Any, size: int, ranks: Array) -> None:
        for entrant in range(3):
            for at in range(len(ranks)):
                ranks[at] = min(ranks[at] if entrant else size, draw_below(rng, size))

    return best_of_three


tournament = tournament_by(Generator.integers)


def heuristic_crossover(rng: Generator, better: Array, worse: Array) -> Array:
    """A step beyond the better parent, away from the worse one, of up to a fifth of their distance."""
    return (better + rng.uniform(0, 0.2, _shape_up_to(better, 1)) * (better - worse)).astype(better.dtype)


def uniform_crossover(rng: Generator, better: Array, worse: Array) -> Array:
    """Each gene from either parent. Where a chromosome is a matrix, a gene is a row of it."""
    return np.where(rng.random(_shape_up_to(better, 2)) < 0.5, better, worse)


def gaussian_mutation(rate: float, deviation: float) -> Mutation:
    def mutate(rng: Generator, population: Array) -> Array:
        noise = rng.normal(0, deviation, population.shape) * (rng.random(population.shape) < rate)
        return (population + noise).astype(population.dtype)

    return mutate


def _shape_up_to(population: Array, axes: int) -> tuple[int, ...]:
    return population.shape[:axes] + (1,) * (population.ndim - axes)
