"""Whether calls err independently, so that the kernels for shared errors and poor individuals can be spared."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import log_expit, logsumexp, softmax, xlogy

from jaxmap.genetics.crosses import MAP_FUNCTIONS, Cross
from jaxmap.genetics.family import ByState, Family
from jaxmap.genetics.linkage import ALPHA
from jaxmap.genetics.miscoding import LEVELS, POOR
from jaxmap.genetics.tags import has_mate
from jaxmap.grouping.consensus import consensus
from jaxmap.grouping.draft import DraftGroup

_MARKERS, _CELLS = 600, 2**20  # of each group, and of all
_SURE = 0.9  # a state or call that few flanks would overrule
_FLANK = 0.1  # in units of `Cross.decay`: 5 cM, which is more than the draft misplaces a marker by
_ALIKE = 0.2  # the sd of log rates among individuals that do not differ, but for their numbers of crossovers
_LAGS = (2, 3, 4, 8)  # markers
_AT_RANDOM = np.geomspace(0.005, 0.5, 7)  # rates of shared errors
_PARTS = (0, 0.5, 1)  # of the most that chance explains
_SHARES = np.array([0.01, 0.03, 0.1, 0.3, 0.9])  # of the markers, that have a fault
_DENSE = 100  # markers of a group
_MANY = 0.1  # of the markers
_BIAS = 3.0  # in the log odds of a departure towards one allele
Shown = Annotated[np.ndarray, "strand_states markers individuals"]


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


def _shown(cross: Cross, given: ByState) -> Iterator[Shown]:
    """For each strand, the state that each call leaves no doubt of, at the markers that tell of that strand."""
    for states in cross.strand_states:
        shown = np.tensordot(np.equal.outer(np.unique(states), states), given, 1) > _SURE * given.sum(0)
        # A dominant marker shows one state alone, and so could depart from its flanks in only one way.
        tells = (shown.any(0).mean(1) > 1 - _SURE) & (shown.any(2).sum(0) > 1)
        if tells.sum() > 2:
            yield shown[:, tells].astype(np.float32)


def _by_share(log_bayes_factors: Sequence[np.ndarray]) -> Annotated[np.ndarray, "shares"]:
    """For each of `_SHARES`: that so many of the markers have a fault, against none."""
    each = np.hstack([[], *log_bayes_factors])[:, None]
    return np.logaddexp(np.log1p(-_SHARES), np.log(_SHARES) + each).sum(0)


def _biases(shown: Shown) -> Annotated[np.ndarray, "markers"]:
    """The log Bayes factor that a marker departs from flanks that agree mostly towards one allele."""
    lag, state = _LAGS[0], np.arange(len(shown))
    counts = np.einsum("ami,bmi->mab", shown[:, : -2 * lag] * shown[:, 2 * lag :], shown[:, lag:-lag])
    up, down = np.triu(counts, 1).sum((1, 2)), np.tril(counts, -1).sum((1, 2))
    room = counts.sum(2) + 1
    usual = np.log(room @ state[::-1] / (room @ state))
    log_odds = usual + np.array([0, -_BIAS, _BIAS])[:, None]
    even, *biased = up * log_expit(log_odds) + down * log_expit(-log_odds)
    return logsumexp(biased, 0, 1 / 2) - even


def _are_biased(strands: Sequence[tuple[Cross, Shown]]) -> bool:
    """Markers that favour one allele are wrong in the same individuals, however far apart they lie."""
    evidence = _by_share([_biases(shown) for _, shown in strands])
    return bool(evidence[_SHARES >= _MANY].max() - evidence[_SHARES < _MANY].max(initial=0) > -np.log(ALPHA))


def _confirmed(shown: Shown) -> tuple[Shown, Annotated[np.ndarray, "markers"]]:
    """The states that a marker and its closest other both show, and the most that independent errors make wrong."""
    called = shown.sum(0)
    alike = (shown @ shown.swapaxes(1, 2)).sum(0) / (called @ called.T + 2)
    np.fill_diagonal(alike, 0)
    return shown * shown[:, alike.argmax(1)], ((1 - alike.max(1)) / 2) ** 2


def _triples(
    shown: Shown, by_chance: np.ndarray, lag: int
) -> tuple[Annotated[np.ndarray, "triples a b c"], np.ndarray]:
    """The individuals with each three states, in the order with fewest double crossovers; and the middle's chance."""
    states = shown[:, ::lag].swapaxes(0, 1)
    counts = (states[:-2, :, None] * states[1:-1, None]) @ states[2:, None].swapaxes(2, 3)
    orders = np.stack([counts.swapaxes(1, 2), counts, counts.swapaxes(2, 3)])
    middle = (np.einsum("otaba->ot", orders) - np.einsum("otaaa->ot", orders)).argmin(0)
    rows = np.arange(len(middle))
    return orders[middle, rows], by_chance[::lag][rows + middle]


def _errs(cross: Cross, counts: np.ndarray, by_chance: np.ndarray) -> Annotated[np.ndarray, "triples"]:
    """The log Bayes factor that a triple's middle errs beyond chance, with its two gaps refitted at each rate."""
    sides = np.stack([counts.sum(3), counts.sum(1).swapaxes(1, 2)])
    junctions = (sides * cross.steps).sum((2, 3)) / np.maximum(counts.sum((1, 2, 3)), 1)
    states = len(cross.doses)
    one, other = cross.decay(cross.fraction(junctions))
    excess = cross.excess_doubles(one, other, MAP_FUNCTIONS["haldane"])
    usual = np.clip(states * (by_chance + excess), 0, _AT_RANDOM[-1])
    rates = np.vstack([np.outer(_PARTS, usual), usual + (1 - usual) * _AT_RANDOM[:, None]])
    of_random = (cross.start @ cross.steps).mean()
    fractions = cross.fraction((junctions[:, None] - rates * of_random) / (1 - rates))
    joint = np.einsum("rtab,rtbc->rtabc", cross.joint(fractions[0]), cross.transition(fractions[1]))
    joint += rates[..., None, None, None] * (joint.mean(3, keepdims=True) - joint)
    without, with_shared = np.split((counts * np.log(joint + 1e-12)).sum((2, 3, 4)), [len(_PARTS)])
    return logsumexp(with_shared, 0, 1 / len(with_shared)) - without.max(0)


def _are_shared(strands: Sequence[tuple[Cross, Shown]]) -> bool:
    """Errors that two markers confirm look like double crossovers, but more of them than the gaps beside allow."""
    confirmed = [(cross, *_confirmed(shown)) for cross, shown in strands]
    evidence = [
        _by_share([_errs(cross, *_triples(both, chance, lag)) for cross, both, chance in confirmed]) for lag in _LAGS
    ]
    return bool(np.max(evidence) > -np.log(ALPHA))


def dependence(family: Family, groups: Sequence[DraftGroup]) -> Dependence:
    """The largest groups speak for all."""
    placed, is_dense = np.concatenate([group.markers for group in groups]), len(groups[0].markers) > _DENSE
    # On a sparse map, the same calls are missing at markers that were typed on the same individuals.
    mated = has_mate(family.genotypes, groups[0].markers[:_MARKERS]).mean() if is_dense else 0
    # Sites of one read err together, and so do calls that were made from too few reads.
    if max(mated, 1 - len(np.unique(family.tags[placed])) / len(placed)) > _MANY or family.errors.dropout:
        return Dependence(True, True)
    cells = np.cumsum([0, *(min(len(group.markers), _MARKERS) * len(family.individuals) for group in groups)])
    some = [
        (family.at(group.markers), group.rows(np.argsort(group.position[:_MARKERS], kind="stable")))
        for group, before in zip(groups, cells, strict=False)
        if before < _CELLS
    ]
    uneven = _are_uneven(*np.sum([_misfits(*pair) for pair in some], 0))
    strands = [
        (own.cross, shown)
        for own, group in some
        for shown in _shown(own.cross, own.by_state(group.markers, group.coding))
    ]
    # Shared errors that are few escape their tests. A dense map loses nothing by allowing for them.
    shared = (uneven and is_dense) or (not family.is_soft and _are_biased(strands)) or _are_shared(strands)
    return Dependence(uneven or shared, shared)
