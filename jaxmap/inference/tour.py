"""A short open path through a matrix of costs, by 2-opt and Or-opt."""

from __future__ import annotations

import numpy as np


def recombination_entropy(r: np.ndarray) -> np.ndarray:
    """The cost whose shortest path is the most likely order of a Markov chain with these correlations."""
    fraction = np.clip((1 - abs(r).astype(float)) / 2, 1e-9, 0.5)
    return -fraction * np.log(fraction) - (1 - fraction) * np.log1p(-fraction)


def _among(cost: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    return cost.take(nodes, 0).take(nodes, 1)


def _clear_band(gains: np.ndarray, offsets: range) -> None:
    """On these diagonals stand the moves that would change nothing."""
    for offset in offsets:
        np.fill_diagonal(gains[:, offset:] if offset >= 0 else gains[-offset:], 0)


def _best_move(cost: np.ndarray, least_gain: float, longest: int) -> np.ndarray | None:
    """The best reordering of a path, from its costs in order with a free node at each end; None if none gains."""
    size, best, order = len(cost), least_gain, None
    edge, index = cost.diagonal(1).copy(), np.arange(size)
    gains = edge[:, None] + edge
    gains -= cost[:-1, :-1]
    gains -= cost[1:, 1:]
    _clear_band(gains, range(-1, 2))
    before, last = sorted(divmod(int(gains.argmax()), size - 1))
    if gains[before, last] > best:
        best, order = (
            gains[before, last],
            np.concatenate([index[: before + 1], index[last:before:-1], index[last + 1 :]]),
        )
    for length in range(1, min(longest + 1, size - 2)):
        # Row i moves the run that starts at i + 1, and column j puts it after node j.
        firsts, lasts = cost[1:-length], cost[length:-1]
        released = edge[:-length] + edge[length:] - cost.diagonal(length + 1)
        for heads, tails, step in ((firsts, lasts, 1), (lasts, firsts, -1))[:length]:
            gains = np.add(released[:, None], edge, out=gains[: len(released)])
            gains -= heads[:, :-1]
            gains -= tails[:, 1:]
            _clear_band(gains, range(length + 1))
            run, after = divmod(int(gains.argmax()), size - 1)
            if gains[run, after] > best:
                best, moved = gains[run, after], index[run + 1 : run + 1 + length]
                rest = np.concatenate([index[: run + 1], index[run + 1 + length :]])
                order = np.concatenate([rest[rest <= after], moved[::step], rest[rest > after]])
    return order


def shortened(path: np.ndarray, cost: np.ndarray, least_gain: float = 1e-9, longest: int = 3) -> np.ndarray:
    """`path` improved until no reversal of a run, and no move of up to `longest` nodes, gains `least_gain`."""
    if len(path) < 3:
        return path
    padded = np.zeros((len(path) + 2, len(path) + 2))
    padded[1:-1, 1:-1] = _among(cost, path)
    while (move := _best_move(padded, least_gain, longest)) is not None:
        padded, path = _among(padded, move), path[move[1:-1] - 1]
    return path
