"""Whether calls err independently, so that the kernels for shared errors and poor individuals can be spared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import chdtrc, pdtrc

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import ALPHA
from jaxmap.grouping.consensus import consensus
from jaxmap.grouping.draft import DraftGroup

_FLANK = 0.1  # in units of `Cross.decay`: 5 cM, which is more than the draft misplaces a marker by
_SURE = 0.9
_MARKERS, _CELLS = 600, 2**20  # of each group, and of all
_MARGIN = 2  # times what chance gives: junctions cluster more than a Markov chain's do


class _Misfits(NamedTuple):
    """Calls in map order, of which those are `tested` whose flanks on both sides are surely in one state."""

    wrong: Annotated[np.ndarray, "markers individuals"]
    tested: Annotated[np.ndarray, "markers individuals"]
    position: Annotated[np.ndarray, "markers"]


def _misfits(family: Family, group: DraftGroup) -> _Misfits:
    group = group.rows(np.argsort(group.position[:_MARKERS], kind="stable"))
    along, given = consensus(family, group), family.by_state(group.markers, group.coding)
    left, right = (along.states[:, along.nearest(group.position + step)] > _SURE for step in (-_FLANK, _FLANK))
    tested = (left & right).any(0) & (np.ptp(given, axis=0) > 1)
    wrong = tested & ((given * (left & right)).sum(0) < 1 - _SURE)
    return _Misfits(wrong.astype(np.float32), tested.astype(np.float32), group.position)


def _are_uneven(misfits: Sequence[_Misfits]) -> bool:
    """A double crossover spoils many calls of one individual, so each stretch counts an individual once."""
    wrong, expected = np.zeros((2, misfits[0].wrong.shape[1]))
    for each in misfits:
        begins = np.flatnonzero(np.diff(each.position // _FLANK, prepend=-np.inf))
        hit, tried = (np.add.reduceat(cells, begins) > 0 for cells in (each.wrong, each.tested))
        wrong += hit.sum(0)
        expected += hit.sum(1) / np.maximum(tried.sum(1), 1) @ tried
    chi_square = ((wrong - expected) ** 2 / (expected + 1)).sum()
    return bool(chdtrc(len(wrong), chi_square / 1.5) < ALPHA)


def _are_shared(misfits: Sequence[_Misfits], doubles: float) -> bool:
    """Whether some two markers, or neighbours on the whole, are wrong together beyond chance and double crossovers."""
    pairs, adjacent = sum(len(each.wrong) ** 2 for each in misfits) / 2, np.zeros(2)
    for wrong, tested, _ in misfits:
        rate = wrong.sum(1) / np.maximum(tested.sum(1), 1)
        both, expected = np.triu(wrong @ wrong.T, 1), _MARGIN * (tested @ tested.T) * (np.outer(rate, rate) + doubles)
        adjacent += both.trace(1), expected.trace(1)
        if (pdtrc(both[many := both > expected + 3] - 1, expected[many]) < ALPHA / pairs).any():
            return True
    return bool(adjacent[0] and pdtrc(adjacent[0] - 1, adjacent[1]) < ALPHA)


def err_together(family: Family, groups: Sequence[DraftGroup]) -> bool:
    """Whether errors gather in some individuals, or are shared by some markers. The largest groups speak for all."""
    placed = np.concatenate([group.markers for group in groups])
    if len(np.unique(family.tags[placed])) < _SURE * len(placed):  # many lie on one read with another
        return True
    cells = np.cumsum([0, *(min(len(group.markers), _MARKERS) * len(family.individuals) for group in groups)])
    misfits = [
        _misfits(family.at(group.markers), group)
        for group, before in zip(groups, cells, strict=False)
        if before < _CELLS
    ]
    cross = family.cross
    step = cross.transition(cross.fraction_at_decay(np.array(_FLANK)))
    doubles = cross.start @ (1 - step.diagonal() ** 2 / (step @ step).diagonal())
    return _are_uneven(misfits) or _are_shared(misfits, float(doubles))
