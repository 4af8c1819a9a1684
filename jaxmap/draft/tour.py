"""A short open path through a matrix of costs, by 2-opt and Or-opt."""

from __future__ import annotations

import numpy as np


def recombination_entropy(r: np.ndarray) -> np.ndarray:
    """The cost whose shortest path is the most likely order of a Markov chain with these correlations."""
    fraction = np.clip((1 - abs(r).astype(float)) / 2, 1e-9, 0.5)
    return -fraction * np.log(fraction) - (1 - fraction) * np.log1p(-fraction)


def _nearest_neighbours(cost: np.ndarray) -> np.ndarray:
    """A first path: from the most remote node, always on to the nearest that is left."""
    left = np.zeros(len(cost))
    path = [int(cost.sum(1).argmax())]
    for _ in range(len(cost) - 1):
        left[path[-1]] = np.inf
        path.append(int((cost[path[-1]] + left).argmin()))
    return np.array(path)


def _best_move(cost: np.ndarray, least_gain: float, longest: int) -> np.ndarray | None:
    """The best reordering of a path, from its costs in order with a free node at each end; None if none gains."""
    size = len(cost)
    edge, index = cost.diagonal(1), np.arange(size)
    gains = np.triu(edge[:, None] + edge - cost[:-1, :-1] - cost[1:, 1:], 2)
    before, last = np.unravel_index(gains.argmax(), gains.shape)
    best, order = gains[before, last], np.r_[index[: before + 1], index[last:before:-1], index[last + 1 :]]
    for length in range(1, min(longest + 1, size - 2)):
        firsts = index[1 : size - length]
        lasts = firsts + length - 1
        released = (edge[firsts - 1] + edge[lasts] - cost[firsts - 1, lasts + 1])[:, None] + edge
        released[(index[:-1] >= firsts[:, None] - 1) & (index[:-1] <= lasts[:, None])] = -np.inf
        for heads, tails, step in ((firsts, lasts, 1), (lasts, firsts, -1))[:length]:
            gains = released - cost[heads, :-1] - cost[tails, 1:]
            run, after = np.unravel_index(gains.argmax(), gains.shape)
            if gains[run, after] > best:
                moved = index[firsts[run] : lasts[run] + 1]
                rest = np.delete(index, moved)
                best, order = gains[run, after], np.insert(rest, np.count_nonzero(rest <= after), moved[::step])
    return order if best > least_gain else None


def shortened(path: np.ndarray, cost: np.ndarray, least_gain: float = 1e-9, longest: int = 3) -> np.ndarray:
    """`path` improved until no reversal of a run, and no move of up to `longest` nodes, gains `least_gain`."""
    if len(path) < 3:
        return path
    padded, order = np.pad(cost[np.ix_(path, path)], 1), np.arange(len(path) + 2)
    while (move := _best_move(padded[np.ix_(order, order)], least_gain, longest)) is not None:
        order = order[move]
    return path[order[1:-1] - 1]


def short_path(nodes: np.ndarray, cost: np.ndarray) -> np.ndarray:
    """A short path through `nodes`, whatever their order."""
    return shortened(nodes[_nearest_neighbours(cost[np.ix_(nodes, nodes)])], cost)
