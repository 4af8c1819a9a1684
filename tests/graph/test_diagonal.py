from itertools import permutations

import networkx as nx
import numpy as np
import pytest

from jaxmap.graph.diagonal import KEPT_FREQUENCY, best_walks, edge_frequencies


def matrix(edges, size):
    adjacency = np.zeros((size, size), bool)
    adjacency[tuple(np.array(edges).T)] = True
    return adjacency | adjacency.T


@pytest.mark.parametrize("seed", range(4))
def test_best_walks_reach_the_optimum(seed):
    adjacency = nx.to_numpy_array(nx.gnm_random_graph(7, 7, seed), dtype=bool)
    orders = np.array(list(permutations(range(7))))
    walks = best_walks(adjacency, 500, np.random.default_rng(0))
    assert (np.sort(walks) == np.arange(7)).all()
    assert (
        adjacency[walks[:, :-1], walks[:, 1:]].sum(1) == adjacency[orders[:, :-1], orders[:, 1:]].sum(1).max()
    ).all()


@pytest.mark.parametrize("spacing", [10, 3])
def test_chords_leave_a_string_of_hundreds(spacing):
    """One walk would have to avoid every chord. At a spacing of 3 no edge can be cut, and the walks must learn."""
    string = [(i, i + 1) for i in range(299)]
    chords = [(i, i + 2) for i in range(1, 296, spacing)]
    assert ((edge_frequencies(matrix(string + chords, 300)) >= KEPT_FREQUENCY) == matrix(string, 300)).all()


def test_a_tie_shares_the_walks():
    frequencies = edge_frequencies(matrix([(0, 1), (0, 2), (0, 3)], 5), walks=4000)
    np.testing.assert_allclose(frequencies[0], [0, 2 / 3, 2 / 3, 2 / 3, 0], atol=0.04)
