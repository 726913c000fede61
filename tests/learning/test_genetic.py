import numpy as np
import pytest

from netwatch.learning.genetic import (
    Search,
    gaussian_mutation,
    heuristic_crossover,
    roulette,
    tournament,
    uniform_crossover,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("select", [roulette, tournament])
@pytest.mark.parametrize("cross", [heuristic_crossover, uniform_crossover])
def test_search_finds_the_bottom_of_a_bowl_and_never_loses_its_best(rng, select, cross):
    def cost(population):
        return np.square(population - [3, -1, 0, 2]).sum(axis=1)

    search = Search(select, cross, gaussian_mutation(0.3, 0.2), elite=2)
    results = list(search.run(rng, rng.normal(size=(50, 4)), cost, generations=80))
    costs = [result.cost for result in results]
    assert len(costs) == 81
    assert costs == sorted(costs, reverse=True) == list(cost(np.array([result.chromosome for result in results])))
    np.testing.assert_allclose(results[-1].chromosome, [3, -1, 0, 2], atol=0.1)


@pytest.mark.parametrize(("select", "odds"), [(roulette, [1, 0.707, 0.577]), (tournament, [19, 7, 1])])
def test_selection_odds(rng, select, odds):
    ranks = np.zeros(50_000, int)
    select(rng, 3, ranks)
    np.testing.assert_allclose(np.bincount(ranks) / 50_000, np.divide(odds, sum(odds)), atol=0.01)


def test_heuristic_crossover_steps_beyond_the_better_parent(rng):
    children = heuristic_crossover(rng, np.tile([1.0, 2.0], (100, 1)), np.zeros((100, 2)))
    assert 1 < children[:, 0].min() < children[:, 0].max() < 1.2
    np.testing.assert_allclose(children[:, 1], 2 * children[:, 0])


def test_uniform_crossover_keeps_rows_whole(rng):
    children = uniform_crossover(rng, np.ones((20, 30, 5)), np.zeros((20, 30, 5)))
    assert set(children.sum(axis=2).ravel()) == {0, 5}
    assert children.std(axis=1).all()


def test_gaussian_mutation(rng):
    genes = gaussian_mutation(0.1, 2)(rng, np.zeros((300, 300)))
    assert ((genes != 0).mean(), genes[genes != 0].std()) == pytest.approx((0.1, 2), rel=0.05)


def test_ties_keep_their_order_and_nan_comes_last(rng):
    search = Search(tournament, uniform_crossover, gaussian_mutation(0, 0), elite=1)
    [best] = search.run(rng, np.arange(5.0)[:, None], lambda _: np.array([np.nan, 3, 1, np.nan, 1]), generations=0)
    assert (best.chromosome, best.cost) == ([2], 1)
