"""K-medoids on correlations, in time and memory linear in the number of markers."""

from __future__ import annotations

import numpy as np

_MOST_ROUNDS = 30
_TILE = 8192


def k_medoids(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `k` markers that represent the rest, and for each marker the place of its medoid among them.

    A medoid has the largest sum of correlations with its cluster, which favours the member with the fewest errors.
    """
    units = scores / np.maximum(np.linalg.norm(scores, axis=1, keepdims=True), 1e-20)
    medoids = _spread(units, k, np.random.default_rng(0))
    cluster, sign = _assign(units, medoids)
    for _ in range(_MOST_ROUNDS):
        members = np.split(np.argsort(cluster, kind="stable"), np.bincount(cluster).cumsum()[:-1])
        better = np.array([rows[abs(units[rows] @ (sign[rows] @ units[rows])).argmax()] for rows in members])
        if (better == medoids).all():
            break
        medoids = better
        cluster, sign = _assign(units, medoids)
    return medoids, cluster


def _spread(units: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """The seeding of k-means++: of a few markers drawn by their distance from those chosen, take the most useful."""
    chosen: list[int] = []
    gaps = np.ones(len(units))
    while len(chosen) < k and gaps.sum() > 0:
        candidates = rng.choice(len(units), 8, p=gaps / gaps.sum())
        options = np.minimum(gaps, (1 - abs(units[candidates] @ units.T)).round(5).clip(0))
        best = options.sum(1).argmin()
        chosen.append(candidates[best])
        gaps = options[best]
        gaps[chosen[-1]] = 0
    return np.array(chosen)


def _assign(units: np.ndarray, medoids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cluster, sign = np.empty(len(units), np.intp), np.empty(len(units), units.dtype)
    for start in range(0, len(units), _TILE):
        tile = slice(start, start + _TILE)
        correlation = units[tile] @ units[medoids].T
        cluster[tile] = abs(correlation).argmax(1)
        sign[tile] = np.sign(np.take_along_axis(correlation, cluster[tile, None], 1)[:, 0])
    cluster[medoids] = np.arange(len(medoids))
    return cluster, sign
