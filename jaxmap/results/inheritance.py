"""Whether two places of a map are inherited together, by the draws of their groups."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.inference.draws import Draw

_LINKED = 0.5  # the correlation of inherited states 35 cM apart


def _in_draw(draw: Draw, row: int) -> np.ndarray:
    """(strands, individuals) at one marker, without unpacking every locus."""
    strands, _, individuals = draw.shape
    strand, locus, individual = np.unravel_index(draw.changes, draw.shape)
    steps = draw.steps * (locus <= draw.locus[row])
    return np.bincount(strand * individuals + individual, steps, strands * individuals).reshape(strands, -1)


def states_at(draws: Sequence[Draw], row: int) -> np.ndarray:
    """(draws, strands, individuals) at one marker, scaled so that a product of two sums to their correlation."""
    values = np.stack([_in_draw(draw, row) for draw in draws])
    values -= values.mean(2, keepdims=True)
    return values / (np.linalg.norm(values, axis=2, keepdims=True) + 1e-9)


def unlinked(one: np.ndarray, other: np.ndarray) -> float:
    """The share of draws in which the `states_at` two markers are far apart."""
    return float((abs((one * other).sum(2)).max(1) < _LINKED).mean())
