"""Whether calls err independently, so that the kernels for shared errors and poor individuals can be spared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import pdtrc, softmax, xlogy

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import ALPHA
from jaxmap.genetics.miscoding import LEVELS, POOR
from jaxmap.genetics.tags import has_mate
from jaxmap.grouping.consensus import consensus
from jaxmap.grouping.draft import DraftGroup

_MARKERS, _CELLS = 600, 2**20  # of each group, and of all
_SURE = 0.9
_FLANK = 0.1  # in units of `Cross.decay`: 5 cM, which is more than the draft misplaces a marker by
_ALIKE = 0.2  # the sd of log rates among individuals that do not differ, but for their numbers of crossovers
_LAGS = (2, 4, 8)  # markers
_COINCIDENCE, _CLUSTERED = 1.5, 6  # the most, after one generation and after several, whose junctions cluster
_DENSE = 100  # markers of a group
_TAGGED = 0.1  # of the markers


class Dependence(NamedTuple):
    uneven: bool = False
    """Whether errors gather in some individuals."""
    shared: bool = False
    """Whether some markers err together."""


def _misfits(family: Family, group: DraftGroup) -> Annotated[np.ndarray, "2 individuals"]:
    """The stretches in which a call defies two flanks that agree, and as many as if all individuals were alike."""
    along, given = consensus(family, group), family.by_state(group.markers, group.coding)
    left, right = (along.states[:, along.nearest(group.position + step)] > _SURE for step in (-_FLANK, _FLANK))
    tested = (left & right).any(0) & (np.ptp(given, axis=0) > 1)
    wrong = tested & ((given * (left & right)).sum(0) < 1 - _SURE)
    begins = np.flatnonzero(np.diff(group.position // _FLANK, prepend=-np.inf))
    hit, tried = (np.logical_or.reduceat(cells, begins) for cells in (wrong, tested))
    return np.stack([hit.sum(0), hit.sum(1) / np.maximum(tried.sum(1), 1) @ tried])


def _are_uneven(wrong: np.ndarray, expected: np.ndarray) -> bool:
    """By the Bayes factor for levels that all differ, or for a few poor individuals."""
    times = LEVELS[:, None] * np.median((wrong + 1) / (expected + 1))
    likelihood = softmax(xlogy(wrong, times) - expected * times, 0)
    alike, unlike = (softmax(-((np.log(LEVELS) / sd) ** 2) / 2) @ likelihood + 1e-300 for sd in (_ALIKE, 1))
    few_poor = (1 - POOR) * alike + POOR * likelihood.mean(0)
    return bool(np.log(np.stack([unlike, few_poor]) / alike).sum(1).max() > -np.log(ALPHA))


def _confirmed(
    family: Family, group: DraftGroup
) -> Iterator[Annotated[np.ndarray, "strand_states markers individuals"]]:
    """For each strand, the states that a marker and its closest other both show. Independent errors rarely pass."""
    given = family.by_state(group.markers, group.coding)
    for states in family.cross.strand_states:
        shown = np.tensordot(np.equal.outer(np.unique(states), states), given, 1) > _SURE * given.sum(0)
        shown = shown[:, shown.any(0).mean(1) > 1 - _SURE].astype(np.float32)
        called = shown.sum(0)
        alike = (shown @ shown.swapaxes(1, 2)).sum(0) / (called @ called.T + 2)
        np.fill_diagonal(alike, 0)
        if len(alike) > 1:
            yield shown * shown[:, alike.argmax(1)]


def _doubles(confirmed: np.ndarray, lag: int) -> np.ndarray:
    """Double crossovers in triples of markers, each in its best order; and as many as no interference would give."""
    triples = confirmed[:, ::lag]
    a, b, c = (triples[:, first : triples.shape[1] // 3 * 3 : 3] for first in range(3))
    odd = np.sort(
        [(one * other * (third.sum(0) - third)).sum((0, 2)) for one, other, third in ((a, b, c), (b, c, a), (c, a, b))],
        0,
    )
    called = (a.sum(0) * b.sum(0) * c.sum(0)).sum(1)
    return np.array([odd[0].sum(), ((odd[0] + odd[1]) * (odd[0] + odd[2]) / np.maximum(called, 1)).sum()])


def _are_shared(strands: Sequence[np.ndarray], coincidence: float) -> bool:
    """Errors that two markers confirm look like far more double crossovers than meiosis makes."""
    seen, expected = (
        np.reshape([_doubles(each, lag) for each in strands for lag in _LAGS], (-1, len(_LAGS), 2)).sum(0).T
    )
    return bool(((seen > 0) & (pdtrc(seen - 1, coincidence * expected + 1) < ALPHA)).any())


def dependence(family: Family, groups: Sequence[DraftGroup]) -> Dependence:
    """The largest groups speak for all."""
    placed, is_dense = np.concatenate([group.markers for group in groups]), len(groups[0].markers) > _DENSE
    # On a sparse map, the same calls are missing at markers that were typed on the same individuals.
    mated = has_mate(family.genotypes, groups[0].markers[:_MARKERS]).mean() if is_dense else 0
    # Sites of one read err together, and so do calls that were made from too few reads.
    if max(mated, 1 - len(np.unique(family.tags[placed])) / len(placed)) > _TAGGED or family.errors.dropout:
        return Dependence(True, True)
    cells = np.cumsum([0, *(min(len(group.markers), _MARKERS) * len(family.individuals) for group in groups)])
    some = [
        (family.at(group.markers), group.rows(np.argsort(group.position[:_MARKERS], kind="stable")))
        for group, before in zip(groups, cells, strict=False)
        if before < _CELLS
    ]
    uneven = _are_uneven(*np.sum([_misfits(*pair) for pair in some], 0))
    # Shared errors that are few escape their test. A dense map loses nothing by allowing for them.
    shared = (uneven and is_dense) or _are_shared(
        [strand for pair in some for strand in _confirmed(*pair)], _COINCIDENCE if family.cross.meioses else _CLUSTERED
    )
    return Dependence(uneven or shared, shared)
