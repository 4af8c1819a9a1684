"""Runs of a contig whose order on the map is against that of the rest."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from jaxmap.results.assembly.sites import Sites, backbone

_MOST_UNITS = 400  # past this many markers, neighbours are pooled, since the search is quadratic
_CROSSOVERS = 2.5  # between the ends of the shortest inversion: one or two are too easily miscalls


def _gains(cm: np.ndarray, scale: float) -> np.ndarray:
    """For each first and last index, how many more pairs would be in order were that run reversed."""
    discord = np.triu(np.clip((cm[:, None] - cm) / scale, -1, 1), 1)
    return discord.cumsum(1)[::-1].cumsum(0)[::-1]


def _support(sampled: np.ndarray, block: slice, step: float) -> float:
    """The share of draws in which the block falls while the contig as a whole rises, or 0 if it is too short."""
    inside = sampled[:, block]
    side = max(inside.shape[1] // 4, 2)
    # The cautious one of two middle values, so that no single marker can make an inversion.
    fall = np.sort(inside[:, :side], 1)[:, (side - 1) // 2] - np.sort(inside[:, -side:], 1)[:, side // 2]
    index = np.arange(sampled.shape[1]) - (sampled.shape[1] - 1) / 2
    index[block] = index[block].mean()
    rises = (sampled - sampled.mean(1, keepdims=True)) @ index > 0
    return float(((fall > step / 2) & rises).mean()) if np.median(fall) > _CROSSOVERS * step else 0.0


def inversions(
    sites: Sites, rows: np.ndarray, step: float, support: float, least: int
) -> Iterator[tuple[np.ndarray, float]]:
    """The inverted runs among a contig's `rows`, each with its support. `step` is the cM of one crossover."""
    fewest = max(least, 4)
    if len(rows) < fewest + least or np.ptp(sites.cm[rows]) < 3 * step:
        return
    sign = backbone(sites.cm[rows])[1]
    cm, sampled = sign * sites.cm[rows], sign * sites.sampled[:, rows]
    size = -(-len(rows) // _MOST_UNITS)
    pooled = np.median(np.pad(cm, (0, -len(cm) % size), "edge").reshape(-1, size), 1)
    gains = _gains(pooled, step + np.median(sites.width[rows]) / 2)
    while gains.max() > 1:
        first, last = np.unravel_index(gains.argmax(), gains.shape)
        gains[: last + 1, first:] = 0
        block = slice(first * size, (last + 1) * size)
        inside = rows[block]
        enough = sites.count(inside) >= fewest and len(rows) - len(inside) >= least
        if enough and np.ptp(cm[block]) > _CROSSOVERS * step and (found := _support(sampled, block, step)) >= support:
            yield inside, found
