"""Whether the calls themselves say that a table's rows or its columns are the markers.

A line is a row or a column. A marker is nearly a copy of its neighbour, and sibs are independent draws, so the side
whose lines are best told by copying one another holds the markers. On one short chromosome sibs are near copies too;
there the markers still segregate alike, while each sib has its own share of each call.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

DOSE_OF_CALL = np.array([np.nan, 0, 1, 0, 2, np.nan, 2, np.nan], np.float32)
"""A dominant call counts as the homozygote that it allows."""
SAMPLED_LINES = 300
"""On each side: enough for markers spread over a large genome to have linked neighbours."""
FEWEST_LINES = 10  # a reading with fewer individuals cannot be mapped
_REDRAWN = (0.002, 0.02, 0.08, 0.2, 0.4, 0.7)  # the shares of its calls that a copy may draw afresh
_MENDELIAN = np.array([[0.495, 0.495, 0.01], [0.01, 0.495, 0.495], [0.25, 0.5, 0.25]])  # as an outbred family mixes
_COST_OF_RATIO = 2.0  # nats
_COST_OF_LINE = 0.6  # nats; each line may choose among all the others, which would favour the longer side
_NEVER = -1e9

# In nats over the root of the number of calls. experiments/orientation.py measures how often each misleads.
_LINKED, _LEANING, _CLEAR = 1.0, 1.5, 6.0
_CLEAR_SHARE = 0.2  # of the better side's gain
_WEIGHT_OF_SPREAD = 10.0
_MEDIAN_DEVIATION = 0.6745  # of a standard normal


class Likeness(NamedTuple):
    side: int = 0
    """1 if the columns behave more as markers do, -1 if the rows do, and 0 if neither."""
    clear: bool = False
    """Whether that is beyond doubt."""
    linked: bool = False
    """Whether either reading would give a map."""


def of_doses(doses: np.ndarray) -> Likeness:
    """From numbers that rise from one homozygote to the other, on any scale. NaN is missing."""
    if min(doses.shape) < FEWEST_LINES or np.isnan(doses).all():
        return Likeness()
    rows = _classes(doses)
    rows = rows[:, ~_replicates(rows)][:, :, ~_replicates(rows.mT)]
    scale = np.sqrt(rows.sum() + 1)
    column_gain, row_gain = _gain_by_copying(rows.mT) / scale, _gain_by_copying(rows) / scale
    best = max(column_gain, row_gain)
    if best < _LINKED:
        return Likeness()
    lead = column_gain - row_gain
    lean = lead + _WEIGHT_OF_SPREAD * (_spread_of_shares(rows) - _spread_of_shares(rows.mT))
    if abs(lean) < _LEANING:
        return Likeness(linked=True)
    side = 1 if lean > 0 else -1
    clear = abs(lean) > _CLEAR and side * lead > _CLEAR_SHARE * best and min(doses.shape) >= 2 * FEWEST_LINES
    return Likeness(side, bool(clear), linked=True)


def of_alleles(sets: np.ndarray) -> Likeness:
    """From named alleles as bit sets. A marker shows two bases or four other alleles, and an individual far more."""
    most = 2 if np.bitwise_count(np.bitwise_or.reduce(sets, None)) <= 8 else 5
    columns, rows = ((np.bitwise_count(np.bitwise_or.reduce(sets, axis)) > most).mean() for axis in (0, 1))
    if min(sets.shape) < FEWEST_LINES or abs(rows - columns) < 0.5:
        return Likeness()
    return Likeness(1 if rows > columns else -1, clear=True, linked=True)


def _classes(doses: np.ndarray) -> np.ndarray:
    """(3, rows, columns): 1 where a call is low, middling or high. A rare third class does not set the scale."""
    low, high = np.nanquantile(doses, [0.03, 0.97])
    if low == high:
        low, high = np.nanmin(doses), np.nanmax(doses)
    classes = np.clip(np.rint(2 * (doses - low) / (high - low or 1)), 0, 2)
    return (classes == np.arange(3)[:, None, None]).astype(np.float32)


def _replicates(lines: np.ndarray) -> np.ndarray:
    """Lines that repeat an earlier one and are far from the rest. Samples typed twice would pass for linkage."""
    called = lines.sum(0)
    shared = called @ called.T
    distance = (shared - (lines @ lines.mT).sum(0) + 1) / (shared + 2)
    np.fill_diagonal(distance, 1)
    third_nearest = np.partition(distance, 2)[:, 2:3]
    return np.tril(distance < np.minimum(third_nearest / 2, 0.15), -1).any(1)


def _gain_by_copying(lines: np.ndarray) -> float:
    """The log likelihood of the lines as markers, over that of independent calls.

    Each line is unlinked, or an inexact copy of another, in either phase.
    """
    counts, called = lines.sum(2).T, lines.sum(0)
    overall = (counts.sum(0) + 0.5) / (counts.sum() + 1.5)
    ratios = np.vstack([overall, _MENDELIAN])
    by_ratio = counts @ np.log(ratios / overall).T - _COST_OF_RATIO * (np.arange(len(ratios)) > 0)
    own_ratio = ratios[by_ratio.argmax(1)].astype(np.float32)

    shared, by_copy = called @ called.T, []
    for originals in (lines, lines[::-1]):
        matches = lines @ originals.mT
        mismatches = shared - matches.sum(0)
        for redrawn in _REDRAWN:
            matched = np.einsum("cjk,jc->jk", matches, np.log((1 - redrawn) / own_ratio + redrawn))
            by_copy.append(matched + mismatches * np.log(np.float32(redrawn)))
    copies = np.stack(by_copy)  # (kind of copy, line, original)

    # Two lines that copy each other count their likeness twice, so the gain is averaged with that from the next best.
    each = np.arange(len(shared))
    copies[:, each, each] = _NEVER
    gain = _mixture_gain(copies)
    copies[:, each, copies.max(0).argmax(1)] = _NEVER
    return float(by_ratio.max(1).sum() + (gain + _mixture_gain(copies)) / 2 - _COST_OF_LINE * len(each))


def _mixture_gain(copies: np.ndarray) -> float:
    """Any original is as likely as another. The share of each kind of copy, and of unlinked lines, is fitted by EM."""
    top = np.maximum(copies.max((0, 2)), 0)
    kinds = np.exp(np.maximum(copies - top[:, None], -60)).mean(2)
    kinds = np.vstack([kinds, np.exp(-np.minimum(top, 60))])
    shares = np.full(len(kinds), 1 / len(kinds))
    for _ in range(10):
        shares *= (kinds / (shares @ kinds)).mean(1)
    return float((np.log(shares @ kinds) + top).sum())


def _spread_of_shares(lines: np.ndarray) -> float:
    """The standard deviation, beyond sampling, of the segregating lines' share of a class, whatever their phase."""
    counts = lines.sum(2)
    counts = counts[:, counts.max(0) < 0.9 * counts.sum(0)]
    if counts.shape[1] < FEWEST_LINES / 2:
        return 0.0
    typed = counts.sum(0)
    many_heterozygotes = counts[1].sum() > 0.2 * typed.sum()
    shares = (counts[1] if many_heterozygotes else counts[::2].min(0)) / typed
    usual = np.median(shares)
    variance = (np.median(abs(shares - usual)) / _MEDIAN_DEVIATION) ** 2 - np.mean(usual * (1 - usual) / typed)
    return float(np.sqrt(max(variance, 0)))
