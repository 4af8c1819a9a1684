"""The run length of Raftery & Lewis (1992), which the paper used."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri, xlogy

_ACCURACY, _CHANCE = 0.005, 0.95
_FEWEST_THINNED = 20  # draws of a chain


def _is_markov(below: np.ndarray) -> bool:
    """Whether BIC prefers a first-order chain to a second-order one."""
    triples = np.bincount((4 * below[:, :-2] + 2 * below[:, 1:-1] + below[:, 2:]).ravel(), minlength=8).reshape(2, 2, 2)
    expected = triples.sum(2, keepdims=True) * triples.sum(0) / np.maximum(triples.sum((0, 2)), 1)[:, None]
    return bool(2 * (xlogy(triples, triples) - xlogy(triples, expected)).sum() < 2 * np.log(triples.sum()))


def raftery_lewis(trace: np.ndarray, quantile: float = 0.025) -> int:
    """The iterations, among all the chains of a (chains, draws) trace, that fix a quantile's level to ± `_ACCURACY`.

    The indicator of lying below the quantile is thinned until it is a Markov chain, whose mean has a known variance.
    """
    below, thin = (trace <= np.quantile(trace, quantile)).astype(np.int8), 1
    if below.all():
        return 0
    while below.shape[1] > _FEWEST_THINNED * thin and not _is_markov(below[:, ::thin]):
        thin += 1 + thin // 10
    below = below[:, ::thin]
    pairs = np.bincount((2 * below[:, :-1] + below[:, 1:]).ravel(), minlength=4).reshape(2, 2) + 0.5
    up, down = pairs[0, 1] / pairs[0].sum(), pairs[1, 0] / pairs[1].sum()
    variance = (2 - up - down) * up * down / (up + down) ** 3
    return thin * int(np.ceil(variance * (ndtri((1 + _CHANCE) / 2) / _ACCURACY) ** 2))
