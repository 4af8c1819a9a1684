"""Positions on a line from correlations.

The distance `decay(r)` between two rows is that between their positions, plus the noise of each. A shortest path
cannot tell the two apart at its ends, and folds a line to put a bad marker there. All the pairs together can.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from jaxmap.genetics.linkage import Links, decay

_STEP, _MOST_PLACES = 0.02, 512  # of the grid, in units of `Cross.decay`: 1 cM for one meiosis
_SWEEPS = 4  # at most; the chains do the rest
_MARGIN = 0.2  # how far an end may move out in one of them: 10 cM


class Seriation(NamedTuple):
    position: np.ndarray
    noise: np.ndarray
    """What each row's own errors add to all its distances."""


def _weights(r: np.ndarray) -> np.ndarray:
    """A distance has a precision of r² / (1 − r²). The further r² favours near rows, as only short distances add up."""
    squared = r * r
    return squared**2 / (1 + _STEP - squared) + 1e-12


def _grid(low: float, high: float) -> np.ndarray:
    return np.linspace(low, high, min(int((high - low) / _STEP) + 2, _MOST_PLACES), dtype=np.float32)


def placed(r: Annotated[np.ndarray, "rows line"], line: Seriation, margin: float = 0) -> Seriation:
    """Each row's least-squares place, up to `margin` past the ends. Its `r` is 0 where that says nothing."""
    weight, distance = _weights(r), decay(abs(r)) - line.noise
    grid = _grid(line.position.min() - margin, line.position.max() + margin)
    apart, total = abs(line.position[:, None] - grid), weight.sum(1, keepdims=True)
    weighted = weight * distance
    excess = np.maximum(weighted.sum(1, keepdims=True) - weight @ apart, 0)
    # Past an end, noise and distance fit alike. The cleaner the rows are, the likelier it is distance.
    usual = np.median(line.noise if margin else decay(abs(r).max(1)))
    noise = excess / ((1 + (_STEP / (_STEP + usual)) ** 2) * total)
    best = (weight @ apart**2 - 2 * weighted @ apart - excess * noise).argmin(1)
    return Seriation(grid[best], noise[np.arange(len(r)), best])


def _principal_coordinate(distance: np.ndarray) -> np.ndarray:
    """Classical scaling to one dimension, by power iteration from the most remote row."""
    products = -(distance**2) / 2
    products -= products.mean(0)
    products -= products.mean(1, keepdims=True)
    axis = products[products.diagonal().argmax()]
    for _ in range(20):  # a line has one large eigenvalue, so this converges fast
        axis = products @ (unit := axis / (np.linalg.norm(axis) + 1e-12))
    return unit * np.sqrt(max(unit @ axis, 0))


def refitted(r: np.ndarray, position: np.ndarray) -> Seriation:
    """From a rough start, with each row put in turn where the others want it. `r` is as for `placed`."""
    line = Seriation(position.astype(np.float32), np.zeros(len(r), np.float32))
    if len(r) == 1:
        return line
    r = np.where(np.eye(len(r), dtype=bool), 0, r)
    for _ in range(_SWEEPS):
        before = line.position.copy()
        order = np.argsort(line.position, kind="stable")
        for rows in (order[::2], order[1::2]):  # neighbours that moved at once would only change places
            rows = rows[r[rows].any(1)]
            line.position[rows], line.noise[rows] = placed(r[rows], line, _MARGIN)
        if abs(line.position - before).mean() < _STEP / 2:
            break
    return line


def seriated(r: np.ndarray, adjacent: np.ndarray) -> Seriation:
    """It starts from the shortest paths through `adjacent`, which connects all the rows."""
    if len(r) == 1:
        return refitted(r, np.zeros(1))
    paths = csgraph.shortest_path(csr_array(adjacent * (decay(abs(r)) + 1e-6)), "D", directed=False)
    return refitted(r, _principal_coordinate(paths))


def aligned_with(pairs: Annotated[Links, "rows line"], own: np.ndarray, line: np.ndarray) -> np.ndarray:
    """The rows' `own` positions, all shifted and perhaps turned together to fit the positions of a line.

    It is their correlations that are fitted, so that a link which an overlap implies, but which is absent, counts too.
    """
    reach = decay(abs(pairs.r).max()) + np.ptp(own)
    shifts = _grid(line.min() - reach, line.max() + reach)[::2]
    options = (shifts[:, None] + np.array([1, -1])[:, None, None] * (own - own.mean())).reshape(-1, len(own))
    places = _grid(options.min(), options.max())
    implied, at = np.exp(-abs(line[:, None] - places)), np.searchsorted(places, options).clip(0, len(places) - 1)
    seen, expected = (
        table[np.arange(len(own)), at].sum(1)
        for table in ((pairs.shared * abs(pairs.r)) @ implied, pairs.shared @ implied**2)
    )
    # Noise scales them all alike. Where it fits no better than distance does, distance is likelier.
    scale = np.minimum((1 + seen / expected) / 2, 1)
    return options[(scale * (2 * seen - scale * expected)).argmax()]
