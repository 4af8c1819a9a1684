"""Correlations between markers, and the distances that they imply.

Throughout this package, `scores` is (markers, individuals): doses less their mean, with 0 where a call is missing.
"""

from __future__ import annotations

import numpy as np

_FEWEST_SHARED = 8  # individuals called at both markers; with fewer, a perfect correlation comes by chance
_WEAKEST = 1e-3  # keeps the distance between unlinked markers finite
_DUPLICATE = 1 - 1e-5  # markers that correlate more are copies; one differing call in 100,000 stays below it


def centred(doses: np.ndarray) -> np.ndarray:
    """The scores for doses (markers, individuals) with NaN where missing."""
    called = ~np.isnan(doses)
    mean = np.nansum(doses, 1, keepdims=True, dtype=np.float64) / np.maximum(called.sum(1, keepdims=True), 1)
    scores = np.where(called, doses - mean, 0).astype(np.float32)
    varies = scores.any(1, keepdims=True)
    # A heterozygote can fall exactly on the mean, and must not read as missing.
    return np.where(called & varies & (scores == 0), np.float32(1e-12), scores)


def correlate(scores: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """Each pair's correlation over the individuals called at both, or 0 where it is undefined."""
    others = scores if others is None else others
    called, others_called = (scores != 0).astype(scores.dtype), (others != 0).astype(scores.dtype)
    spread = np.sqrt((scores**2 @ others_called.T) * (called @ (others**2).T))
    defined = (spread > 0) & (called @ others_called.T >= min(_FEWEST_SHARED, scores.shape[1]))
    return np.divide(scores @ others.T, spread, out=np.zeros_like(spread), where=defined).clip(-1, 1)


def distance(correlation: np.ndarray) -> np.ndarray:
    """Haldane's distance in Morgans. It adds up along a chromosome, and miscoding adds a constant for each marker."""
    return -0.5 * np.log(np.clip(abs(correlation), _WEAKEST, 1))


def first_copies(correlation: np.ndarray) -> np.ndarray:
    """For each marker, the first marker that carries the same information: itself, unless it is a duplicate."""
    first = ((abs(correlation) > _DUPLICATE) | np.eye(len(correlation), dtype=bool)).argmax(1)
    while (first[first] != first).any():
        first = first[first]
    return first
