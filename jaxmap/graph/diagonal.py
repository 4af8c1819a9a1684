"""Frequentist diagonal ordering: the edges that most of the best walks through a graph use.

A walk starts anywhere, steps to a random unvisited neighbour or else jumps, and scores the steps that follow an edge.
The chance that one walk gets every tangle of a long string right falls exponentially with their number. So the graph is
cut at edges that every best walk uses, and each tangle is walked alone. In a large tangle, later rounds of walks learn
from the best of the earlier ones.
"""

from __future__ import annotations

import networkx as nx
import numpy as np
from scipy.sparse import csgraph

KEPT_FREQUENCY = 0.5
"""The diagonal ordering is the graph of the edges that at least this share of the best walks use."""
_LONGEST_LOOP = 8  # an edge of a longer loop is cut as if it were on a string
_SETTLED = 0.02  # share of a round's walks that must reach the best score
_ROUNDS = 25
_ELITE = 0.1


def edge_frequencies(adjacency: np.ndarray, walks: int = 1000) -> np.ndarray:
    """(m, m): the share of the best walks that use each edge."""
    rng = np.random.default_rng(0)
    adjacency = np.asarray(adjacency, bool)
    plain = adjacency.sum(1) <= 2
    certain = np.zeros_like(adjacency)
    for a, b, span in nx.local_bridges(nx.from_numpy_array(adjacency, edge_attr=None)):
        certain[a, b] = certain[b, a] = plain[a] and plain[b] and span >= _LONGEST_LOOP
    frequencies = certain.astype(float)
    tangled = adjacency & ~certain
    tangle = csgraph.connected_components(tangled)[1]
    for label in np.flatnonzero(np.bincount(tangle) > 1):
        block = np.ix_(tangle == label, tangle == label)
        frequencies[block] += _usage(best_walks(tangled[block], walks, rng), tangled[block])
    return frequencies


def best_walks(adjacency: np.ndarray, walks: int, rng: np.random.Generator) -> np.ndarray:
    """(kept, m): all the walks found with the highest score."""
    preference, starts = adjacency.astype(float), np.ones(len(adjacency))
    best = -1
    kept: list[np.ndarray] = []
    for _ in range(_ROUNDS):
        orders = _walk(preference, starts, walks, rng)
        follows = adjacency[orders[:, :-1], orders[:, 1:]]
        scores = follows.sum(1)
        if scores.max() > best:
            best, kept = scores.max(), []
        kept.append(orders[scores == best])
        if len(kept[-1]) >= _SETTLED * walks:
            break
        elite = np.argsort(-scores, kind="stable")[: max(1, int(_ELITE * walks))]
        usage = _usage(orders[elite], adjacency)
        # Odds, not shares: an edge that nearly all good walks use must win against several rivals.
        preference = adjacency * (usage + 0.01) / (1.01 - usage)
        starts = (2.01 - usage.sum(1)) ** 4  # markers at which good walks break off
    return np.concatenate(kept)


def _usage(orders: np.ndarray, adjacency: np.ndarray) -> np.ndarray:
    pairs = np.bincount((orders[:, :-1] * len(adjacency) + orders[:, 1:]).ravel(), minlength=adjacency.size)
    counts = pairs.reshape(adjacency.shape)
    return adjacency * (counts + counts.T) / len(orders)


def _walk(preference: np.ndarray, starts: np.ndarray, walks: int, rng: np.random.Generator) -> np.ndarray:
    """All walks take each step together. The largest weight ÷ exponential draw is a draw in proportion to weight."""
    size = len(preference)
    neighbours = np.argsort(-preference, axis=1, kind="stable")[:, : np.count_nonzero(preference, axis=1).max()]
    weights = np.take_along_axis(preference, neighbours, 1)
    waiting = starts / rng.exponential(size=(walks, size))  # 0 once visited
    orders, rows = np.empty((walks, size), np.intp), np.arange(walks)
    here = waiting.argmax(1)
    for step in range(size):
        orders[:, step], waiting[rows, here] = here, 0
        options = neighbours[here]
        pull = weights[here] * (waiting[rows[:, None], options] > 0) / rng.exponential(size=options.shape)
        choice = pull.argmax(1)
        here, stuck = options[rows, choice], pull[rows, choice] == 0
        here[stuck] = waiting[stuck].argmax(1)
    return orders
