"""Take the nodes that are only noise off a finished line, so that they do not lengthen it."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.linkage import decay

TIGHT = 0.8  # nothing but linkage gives this correlation: a marker that mixes two loci reaches 0.71 with each
NEAR = 0.75  # nodes this close count as one place


def _without_detours(path: np.ndarray, closeness: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Leave out the doubtful nodes that a path must go out of its way for, or whose neighbours need no bridge."""
    while len(path) > 3:
        distance = decay(closeness[np.ix_(path, path)])
        np.fill_diagonal(distance, np.inf)
        step = distance.diagonal(1)
        inner = step[:-1] + step[1:] - distance.diagonal(2) + (closeness[path[:-2], path[2:]] > NEAR)
        # An end node is out of its way if it is closer to some later node than to its neighbour.
        detour = np.r_[2 * (step[0] - distance[0].min()), inner, 2 * (step[-1] - distance[-1].min())]
        detour[solid[path]] = 0
        if detour.max() < decay(np.array(TIGHT)):
            break
        path = np.delete(path, detour.argmax())
    return path


def _leading_outwards(path: np.ndarray, closeness: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Leave out the outvoted landmarks past each end that lie no further out than the one before: they are noise."""
    for _ in range(2):
        path = path[::-1]
        if (pooled := np.flatnonzero(size[path] > 0)).size:
            last, kept = path[pooled[-1]], list(path[: pooled[-1] + 1])
            for node in path[pooled[-1] + 1 :]:
                # Noise alone would leave it as close to the last pooled node as to the one before it.
                if closeness[last, node] < TIGHT * (1 if kept[-1] == last else closeness[kept[-1], node]):
                    kept.append(node)
            path = np.array(kept)
    return path


def trimmed(path: np.ndarray, closeness: np.ndarray, size: np.ndarray, solid: np.ndarray) -> np.ndarray:
    return _without_detours(_leading_outwards(path, closeness, size), closeness, solid)
