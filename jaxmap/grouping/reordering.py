"""Order a small outbred group by all its pairs of markers at once.

With few markers, a line may be folded, or turned against the other parent's by two or three shared markers. The phases
then suit the wrong order, and since the chains keep the phases, they would stay in it and call it certain.
"""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jaxmap.genetics.family import Family
from jaxmap.grouping import phasing
from jaxmap.grouping.consensus import likelihoods
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.views import CONTRASTS, FATHER, MATCH, MOTHER

_FEW = 100  # markers; the work grows with their square, and more of them leave the lines in no doubt
_DECAYS = np.array([0, 0.05, 0.12, 0.22, 0.36, 0.55, 0.8, 1.2, 1.8, 3.0])  # at which a pair's likelihood is worked out
_PHASES = np.array([[1, 1, 1], [-1, 1, -1], [1, -1, -1], [-1, -1, 1]])  # the signs that each gives the three contrasts
_PACES = ((1.0, 1.0), (1.5, 0.5), (0.5, 1.5))  # of the two parents' maps: equal, or one three times the other
_PLACES = 129  # of the grid: about 2 cM apart
_STARTS = 16  # since each can end in a fold
_SWEEPS = 2  # over the markers, after each start


def _pair_fits(family: Family, sketch: DraftGroup, paces: tuple[float, float]) -> np.ndarray:
    """(markers, markers, decays): the log-likelihood of each pair in its best phase, over that of no linkage."""
    given = likelihoods(family, sketch)
    contrasts = np.tensordot(1 - 2 * CONTRASTS[[MOTHER, FATHER, MATCH]], given, 1) / given.sum(0)
    # Each strand's correlation fades with the decay, and that of their match with both.
    weights = (_PHASES[:, None] * np.exp(-_DECAYS[:, None] * [*paces, sum(paces)])).astype(np.float32)
    fits = np.zeros((len(sketch.markers), len(sketch.markers), len(_DECAYS)), np.float32)
    for row in range(1, len(fits)):
        terms = np.tensordot(weights, contrasts[:, row, None] * contrasts[:, :row], 1)
        terms += 1
        fits[row, :row] = fits[:row, row] = np.log(terms, out=terms).sum(-1).max(0).T
    return fits


def _entry_orders(linkage: np.ndarray) -> np.ndarray:
    """(starts, markers): from different first markers, always on to the one most linked to those already taken."""
    orders = np.empty((min(_STARTS, len(linkage)), len(linkage)), int)
    starts, pull = np.arange(len(orders)), np.zeros(orders.shape)
    taken = np.argsort(-linkage.sum(1), kind="stable")[starts * len(linkage) // len(orders)]
    for step in range(len(linkage)):
        orders[:, step] = taken
        pull += linkage[taken]
        pull[starts, taken] = -np.inf
        taken = pull.argmax(1)
    return orders


def _best_positions(fits: np.ndarray, reach: float) -> np.ndarray:
    """Positions within `reach` either way of a first marker, with the largest sum of `fits` that the starts find.

    Each start lays the markers one by one where those before them want them, and then moves each in turn.
    """
    grid, spacing = np.linspace(0, 2 * reach, _PLACES, retstep=True)
    offsets = spacing * abs(np.arange(1 - _PLACES, _PLACES))
    interpolation = np.stack([np.interp(offsets, _DECAYS, knot) for knot in np.eye(len(_DECAYS))]).astype(np.float32)
    # wishes[marker, other, the other's place] is the pair's fit with the marker at each place.
    wishes = sliding_window_view(fits @ interpolation, _PLACES, axis=2)[:, :, ::-1]
    orders = _entry_orders(fits.max(2))
    starts, place = np.arange(len(orders))[:, None], np.full(orders.shape, _PLACES // 2)
    for step in range(1, (1 + _SWEEPS) * len(fits)):
        marker, others = orders[:, step % len(fits), None], orders[:, :step]
        place[starts, marker] = wishes[marker, others, place[starts, others]].sum(1).argmax(1, keepdims=True)
    index = np.arange(len(fits))
    totals = wishes[index[:, None], index, place[:, None, :], place[:, :, None]].sum((1, 2))
    return grid[place[totals.argmax()]]


def phased_in_best_order(family: Family, markers: np.ndarray, position: np.ndarray) -> DraftGroup:
    """A sketch at these positions or, if the likelihood of all the calls together is higher there, at the pairs'."""
    if not 2 < len(markers) <= _FEW:
        return phasing.threaded(family, markers, position, _PACES[0])[0]
    # A folded order may be half as long as the true one, and the first marker may lie at an end.
    reach = 1.5 * np.ptp(position) + 0.5
    options = []
    for paces in _PACES:
        given = phasing.threaded(family, markers, position, paces)
        proposed = _best_positions(_pair_fits(family, given[0], paces), reach)
        options += [given, phasing.threaded(family, markers, proposed, paces)]
    return max(options, key=lambda option: option[1])[0]
