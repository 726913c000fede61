import numpy as np
import pytest

from netwatch.detection.access.likeness import Likeness
from netwatch.detection.access.views import ALL_BUT, NO_ATTRIBUTE, new_views


def teach(likeness, values, label, learned):
    likeness.describe_and_learn(np.array(values, np.uint64)[:, None], np.full(len(values), float(label)), learned)


def counts(likeness, values):
    return [tuple(likeness.counts(np.array([value], np.uint64)).ravel()) for value in values]


def test_a_flood_of_new_values_neither_evicts_known_ones_nor_lends_its_record_to_others():
    likeness = Likeness(1, seed=0, entries=256)
    teach(likeness, list(range(40)) * 20, 0, learned=0)
    teach(likeness, range(1000, 301_000), 1, learned=800)
    assert set(counts(likeness, range(40))) == {(0, 20)}
    assert set(counts(likeness, range(400_000, 401_000))) == {(0, 0)}


def test_values_that_are_long_gone_make_room():
    likeness = Likeness(1, seed=0, entries=8)
    teach(likeness, list(range(8)) * 20, 1, learned=0)
    teach(likeness, list(range(10, 18)) * 3, 0, learned=10**8)
    assert set(counts(likeness, range(10, 18))) == {(0, 3)}


@pytest.mark.parametrize("attributes", [*range(1, 8), 16, 17, 33, 64])
def test_views_differ_and_stay_few(attributes):
    compared = [
        frozenset({first, second} - {NO_ATTRIBUTE}) ^ set(range(attributes) if kind == ALL_BUT else ())
        for kind, first, second in new_views(attributes).kinds.tolist()
    ]
    assert all(compared)
    assert len(set(compared)) == len(compared) <= 625


def test_a_long_record_gives_way_to_the_latest_requests():
    likeness = Likeness(1, seed=0, entries=64)
    values, labels = np.tile(np.array([1, 2], np.uint64), 5100)[:, None], np.tile([1.0, 0.0], 5100)
    labels[10_000:] = 1 - labels[10_000:]
    evidence = likeness.describe_and_learn(values, labels, 0).inputs[::2, -2]
    assert evidence[4999] > 0 > evidence[-1]
