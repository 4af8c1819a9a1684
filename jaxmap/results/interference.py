"""Crossover interference: the shape ν of the gamma model, from how often two crossovers of one meiosis lie close."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

import numpy as np
from scipy.special import gammaln

from jaxmap.genetics.family import Family
from jaxmap.inference.draws import Draw, each_junction, evenly
from jaxmap.inference.parents import measured
from jaxmap.inference.posterior import GroupPosterior

_SHAPES = np.geomspace(0.5, 20, 75)
_REACH = 60  # cM
_REPLICATES = 40
_FALSE_DOUBLES = 0.02  # the least coincidence, so that a few wrong calls cannot rule out strong interference
_FEWEST_PAIRS = 20  # of crossovers within reach, that no interference would give


@cache
def _coincidence() -> Annotated[np.ndarray, "shapes distances"]:
    """The density of chiasmata at each distance from one, over their mean density of two in a Morgan."""
    scaled = 2 * _SHAPES[:, None] * np.arange(1, _REACH + 1) / 100
    shapes = np.arange(1, 30)[:, None, None] * _SHAPES[:, None]
    return _SHAPES[:, None] * np.exp((shapes - 1) * np.log(scaled) - scaled - gammaln(shapes)).sum(0)


def _pairs(draws: Sequence[Draw], weights: np.ndarray) -> Annotated[np.ndarray, "2 draws strands distances"]:
    """Pairs of crossovers in one individual, and as many as chance would give. `weights` is (draws, individuals)."""
    found, (strands, loci, individuals) = each_junction(draws), draws[0].shape
    rows, weight = found.draw * strands + found.strand, weights[found.draw, found.individual]
    counts = np.zeros((len(draws) * strands, loci))
    np.add.at(counts, (rows, found.interval), found.number)
    per_meiosis = 100 / individuals / draws[0].cross.meioses
    cm = ((counts.cumsum(1) - counts / 2) * per_meiosis).astype(int)[rows, found.interval]

    seen, density = np.zeros((len(counts), _REACH + 2)), np.zeros((len(counts), cm.max(initial=0) + _REACH + 1))
    strand = rows * individuals + found.individual
    for lag in range(1, np.bincount(strand).max(initial=0)):
        one = np.flatnonzero(strand[:-lag] == strand[lag:])
        distance = np.minimum(cm[one + lag] - cm[one], _REACH + 1)
        np.add.at(seen, (rows[one], distance), (weight * found.number)[one] * found.number[one + lag])
    np.add.at(density, (rows, cm), weight * found.number)
    chance = np.stack([(density[:, :-lag] * density[:, lag:]).sum(1) for lag in range(1, _REACH + 1)], 1)
    return np.stack([seen[:, 1:-1], chance / individuals]).reshape(2, len(draws), strands, _REACH)


def _estimate(pairs: np.ndarray, meioses: int) -> dict[str, float]:
    """From (2, replicates, distances) pairs. Crossovers of different meioses coincide freely."""
    seen, chance = pairs
    ratio = 1 - (1 - _FALSE_DOUBLES) * (1 - _coincidence()) / meioses
    best = np.log(_SHAPES)[(seen @ np.log(ratio).T - chance @ ratio.T).argmax(1)]
    low, nu, high = np.exp(best.mean() + 1.96 * best.std() * np.arange(-1, 2)).clip(*_SHAPES[[0, -1]]).round(2).tolist()
    return {"nu": nu, "low": low, "high": high}


def interference(family: Family, groups: Sequence[GroupPosterior]) -> dict[str, Any] | None:
    """Over all groups, and for each parent. None without single meioses, or with too few crossovers.

    Each replicate takes another draw, and weighs the individuals anew as the Bayesian bootstrap does.
    """
    cross, count = family.cross, len(family.individuals)
    groups = [group for group in groups if family.at(group.markers) is family and len(group.draws) >= _REPLICATES]
    if not (groups and cross.meioses):
        return None
    weights = count * np.random.default_rng(0).dirichlet(np.ones(count), _REPLICATES)
    pairs = np.sum([_pairs(measured(evenly(each.draws, _REPLICATES), each, family), weights) for each in groups], 0)
    estimates = {
        name: _estimate(own, cross.meioses)
        for name, own in [*zip(cross.maps, np.moveaxis(pairs, 2, 0), strict=True), ("", pairs.sum(2))]
        if own[1].sum() >= _FEWEST_PAIRS * _REPLICATES
    }
    return estimates.pop("") | estimates if "" in estimates else None
