"""Whether calls err independently, so that the kernels for shared errors and poor individuals can be spared."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import pdtrc, softmax, xlogy

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import ALPHA
from jaxmap.genetics.miscoding import LEVELS
from jaxmap.genetics.tags import has_mate
from jaxmap.grouping.consensus import consensus
from jaxmap.grouping.draft import DraftGroup

# In units of `Cross.decay`. The draft misplaces a marker by less than 5 cM, unless shared errors have stretched it.
_FLANKS = (0.1, 0.4)
_SURE = 0.9
_MARKERS, _CELLS = 600, 2**20  # of each group, and of all
_ALIKE = 0.2  # the sd of log rates among individuals that do not differ, but for their numbers of crossovers
_POOR = 0.05  # the share that may have any level
_DENSE = 100  # markers of a group
_TAGGED = 0.1  # of the markers
_MARGIN = 2  # times what chance gives: junctions cluster more than a Markov chain's do


class _Misfits(NamedTuple):
    """Calls in map order, of which those are `tested` whose flanks on both sides are surely in one state."""

    wrong: Annotated[np.ndarray, "markers individuals"]
    tested: Annotated[np.ndarray, "markers individuals"]
    position: Annotated[np.ndarray, "markers"]
    doubles: Annotated[np.ndarray, "markers"]
    """The share of the tested calls that double crossovers make wrong, going by how often the flanks differ."""


def _misfits(family: Family, group: DraftGroup) -> list[_Misfits]:
    """For each of the flanks."""
    cross, group = family.cross, group.rows(np.argsort(group.position[:_MARKERS], kind="stable"))
    along, given = consensus(family, group), family.by_state(group.markers, group.coding)
    found = []
    for flank in _FLANKS:
        left, right = (along.states[:, along.nearest(group.position + step)] for step in (-flank, flank))
        agreed = (left > _SURE) & (right > _SURE)
        tested = agreed.any(0) & (np.ptp(given, axis=0) > 1)
        wrong = tested & ((given * agreed).sum(0) < 1 - _SURE)
        junctions = np.einsum("smi,tmi->mst", left, right, optimize=True)
        steps = cross.steps[cross.strand_states[..., None], cross.strand_states[:, None]].sum(0)
        doubles = ((junctions * steps).sum((1, 2)) / left.shape[2] / 2) ** 2
        found.append(_Misfits(wrong.astype(np.float32), tested.astype(np.float32), group.position, doubles))
    return found


def _are_uneven(misfits: Sequence[_Misfits]) -> bool:
    """By a Bayes factor. A double crossover spoils many calls, so each stretch counts an individual once."""
    wrong, expected = np.zeros((2, misfits[0].wrong.shape[1]))
    for each in misfits:
        begins = np.flatnonzero(np.diff(each.position // _FLANKS[0], prepend=-np.inf))
        hit, tried = (np.add.reduceat(cells, begins) > 0 for cells in (each.wrong, each.tested))
        wrong += hit.sum(0)
        expected += hit.sum(1) / np.maximum(tried.sum(1), 1) @ tried
    times = LEVELS[:, None] * np.median((wrong + 1) / (expected + 1))
    likelihood = softmax(xlogy(wrong, times) - expected * times, 0)
    alike, unlike = (softmax(-((np.log(LEVELS) / sd) ** 2) / 2) @ likelihood + 1e-300 for sd in (_ALIKE, 1))
    few_poor = (1 - _POOR) * alike + _POOR * likelihood.mean(0)
    return bool(np.log(np.stack([unlike, few_poor]) / alike).sum(1).max() > -np.log(ALPHA))


def _are_shared(misfits: Sequence[_Misfits]) -> bool:
    """Whether some two markers, or neighbours on the whole, are wrong together beyond chance and double crossovers."""
    pairs, adjacent = sum(len(each.wrong) ** 2 for each in misfits) / 2, np.zeros(2)
    for wrong, tested, _, doubles in misfits:
        rate = wrong.sum(1) / np.maximum(tested.sum(1), 1)
        both, expected = (
            np.triu(wrong @ wrong.T, 1),
            _MARGIN * (tested @ tested.T) * (np.outer(rate, rate) + np.maximum.outer(doubles, doubles)),
        )
        adjacent += both.trace(1), expected.trace(1)
        if (pdtrc(both[many := both > expected + 3] - 1, expected[many]) < ALPHA / pairs).any():
            return True
    return bool(adjacent[0] and pdtrc(adjacent[0] - 1, adjacent[1]) < ALPHA)


class Dependence(NamedTuple):
    uneven: bool = False
    """Whether errors gather in some individuals."""
    shared: bool = False
    """Whether some markers err together."""


def dependence(family: Family, groups: Sequence[DraftGroup]) -> Dependence:
    """The largest groups speak for all."""
    cells = np.cumsum([0, *(min(len(group.markers), _MARKERS) * len(family.individuals) for group in groups)])
    some = [group for group, before in zip(groups, cells, strict=False) if before < _CELLS]
    placed = np.concatenate([group.markers for group in groups])
    # On a sparse map, the same calls are missing at markers that were typed on the same individuals.
    is_dense = len(groups[0].markers) > _DENSE
    mated = has_mate(family.genotypes, groups[0].markers[:_MARKERS]).mean() if is_dense else 0
    # Sites of one read err together, and so do calls that were made from too few reads.
    if max(mated, 1 - len(np.unique(family.tags[placed])) / len(placed)) > _TAGGED or family.errors.dropout:
        return Dependence(True, True)
    by_flank = list(zip(*(_misfits(family.at(group.markers), group) for group in some), strict=True))
    uneven = _are_uneven(by_flank[0])
    # Shared errors that are few in each clump escape the test. A dense map loses nothing by allowing for them.
    shared = (uneven and is_dense) or any(map(_are_shared, by_flank))
    return Dependence(uneven or shared, shared)
