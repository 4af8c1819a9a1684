"""Where markers that the chains never saw lie on a fit's groups, given its draws of the inherited states."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.linkage import threshold
from jaxmap.genetics.miscoding import miscoded
from jaxmap.inference.draws import Draw
from jaxmap.inference.positions import ranks
from jaxmap.results.estimate import MappedGroup
from jaxmap.runtime.parallel import in_parallel

_SURVEYED_LOCI = 48  # in each group, to choose among the groups
SURVEY_ERROR = 0.08  # generous, since it also stands for the distance to the nearest of those loci


class Located(NamedTuple):
    """One entry for each marker."""

    group: np.ndarray
    coding: np.ndarray
    cm: np.ndarray
    """Rough."""
    linked: np.ndarray


class Loci(NamedTuple):
    """Those of one draw that hold markers, in order."""

    number: np.ndarray
    cm: np.ndarray
    """On the reported map."""
    states: Annotated[np.ndarray, "loci individuals"]


def occupied_loci(group: MappedGroup, draw: Draw) -> Loci:
    (rank,), _ = ranks([draw], group.posterior.reference)
    loci, first = np.unique(draw.locus, return_index=True)
    return Loci(loci, np.interp(rank[first], np.arange(len(rank)), np.sort(group.positions.cm)), draw.states()[loci])


def by_inheritance(
    family: Family, groups: Sequence[MappedGroup], markers: np.ndarray
) -> Iterator[tuple[np.ndarray, list[int]]]:
    """The entries of `markers` that are on the X and off it, each with the groups that could hold them."""
    for is_x in (False, True):
        homes = [number for number, group in enumerate(groups) if family.on_x[group.posterior.markers[0]] == is_x]
        if homes and len(rows := np.flatnonzero(family.on_x[markers] == is_x)):
            yield rows, homes


def indicators(states: np.ndarray, count: int) -> np.ndarray:
    """(states, individuals, loci) from (loci, individuals)."""
    return (np.arange(count)[:, None, None] == states.T).astype(np.float32)


def _unlinked(likelihoods: np.ndarray) -> np.ndarray:
    """Each marker's log-likelihood under its own frequencies of the classes, so that distortion is no linkage."""
    frequencies = np.ones((*likelihoods.shape[:2], 1), np.float32)
    for _ in range(8):
        weighted = frequencies * likelihoods
        frequencies = (weighted / weighted.sum(0)).mean(2, keepdims=True)
    return np.log((frequencies * likelihoods).sum(0)).sum(1)


def locate(family: Family, groups: Sequence[MappedGroup], markers: np.ndarray) -> Located:
    """Each marker's likeliest group and coding, and whether it is linked there beyond chance."""
    count, parts = len(family.individuals), []
    for number, group in enumerate(groups):
        _, cm, states = occupied_loci(group, group.posterior.draws[-1])
        spaced = np.unique(np.round(cm / (cm.max() + 1e-9) * _SURVEYED_LOCI), return_index=True)[1]
        parts.append((np.full(len(spaced), number), cm[spaced], states[spaced]))
    owner, position, states = map(np.concatenate, zip(*parts, strict=True))
    inherited = indicators(states, family.cross.states)

    def survey(tile: np.ndarray) -> Located:
        likelihoods = miscoded(family.likelihood(tile), np.float32(2 * SURVEY_ERROR))
        sums = np.log(likelihoods)[:, None] @ inherited
        candidates = (np.isfinite(family.allele_prior(tile)) & ~family.alleles.hemizygous.any(1)).T
        tried = np.flatnonzero(candidates.any(1))
        scores = np.stack(
            [sums[family.alleles.classes[coding], np.arange(len(inherited))].sum(0) for coding in tried], 1
        )
        scores = np.where(candidates[tried].T[..., None], scores, -np.inf).reshape(len(tile), -1)
        coding, locus = np.divmod(scores.argmax(1), len(owner))
        linked = 2 * (scores.max(1) - _unlinked(likelihoods)) > threshold(scores.shape[1] / 2, 0.05)
        return Located(owner[locus], tried[coding].astype(np.int8), position[locus], linked)

    found = in_parallel(survey, list(tiles(markers, 4 * max(count, len(owner)))))
    return Located(*map(np.concatenate, zip(*found, strict=True)))
