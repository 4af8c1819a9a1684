from itertools import permutations

import numpy as np
import pytest

from jaxmap.inference.tour import recombination_entropy, shortened


def total(path, cost):
    return cost[path[:-1], path[1:]].sum()


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffled_line_is_put_in_order(seed):
    rng = np.random.default_rng(seed)
    position = rng.uniform(0, 2, 40)
    cost = recombination_entropy(np.exp(-abs(position[:, None] - position)))
    path = shortened(rng.permutation(40), cost).tolist()
    assert np.argsort(position).tolist() in (path, path[::-1])


@pytest.mark.parametrize("seed", range(10))
def test_four_nodes_reach_the_best_of_all_paths(seed):
    cost = np.random.default_rng(seed).random((4, 4))
    cost += cost.T
    best = min(total(np.array(path), cost) for path in permutations(range(4)))
    assert total(shortened(np.arange(4), cost), cost) == pytest.approx(best)
