"""Lay markers on the pieces: the piece of each, its rough position and its phase, and how well they explain it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from jaxmap.genetics import outbred
from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.linkage import Scores, chi_square, links, paired, threshold
from jaxmap.grouping import views
from jaxmap.grouping.consensus import consensus
from jaxmap.grouping.evidence import TIGHT, are_mixtures
from jaxmap.grouping.pieces import Piece, loci_of, strand_scores
from jaxmap.runtime.parallel import in_parallel

_MOST_EXPLAINED = 0.95  # of a marker's variance, since the bins are rough


class Laid(NamedTuple):
    """One entry for each marker."""

    piece: np.ndarray
    position: np.ndarray
    opposite: np.ndarray
    """Whether its doses run against those of its piece."""
    closeness: np.ndarray
    """Its multiple correlation with the strands there, or 0 if chance could give that."""
    mixed: np.ndarray
    """Whether it reads a locus of another piece too."""


def _contrasts(family: Family, markers: np.ndarray) -> tuple[Scores, np.ndarray, np.ndarray]:
    """The doses, and a second contrast for the markers of the mask, which show each parent's allele apart."""
    dose, apart = family.scores(markers), family.genotype_counts(markers) == 4
    if not apart.any():
        return dose, apart, dose.values[:0]
    second = views.view(family, markers[apart], np.full(apart.sum(), outbred.STATED), views.DIFFERENCE)
    return dose, apart, second.scores.values


def _explained(first: np.ndarray, apart: np.ndarray, second: np.ndarray, strands: Sequence[Scores]) -> np.ndarray:
    """(markers, loci): in proportion to the variance of each marker's contrasts that the strands explain."""
    total = np.zeros((len(first), len(strands[0].values)), np.float32)
    for strand in strands:
        # Where little is known of a strand, scaling has made much of it, so such loci count for less.
        weight = np.minimum(strand.spread, 1) ** (1 / 8) / np.sqrt(strand.present.sum(1) + 1)
        values = strand.values * weight[:, None]
        explained = np.square(first @ values.T)
        explained[apart] += np.square(second @ values.T)
        total += explained
    return total


def lay(family: Family, pieces: Sequence[Piece], markers: np.ndarray) -> Laid:
    loci = loci_of(pieces)
    between = [links(strand) for strand in loci.strands]

    @cache
    def bins(number: int) -> tuple[np.ndarray, list[Scores]]:
        along = consensus(family, pieces[number].group)
        return along.position, strand_scores(family.cross, along.states)

    def laid(markers: np.ndarray) -> Laid:
        dose, apart, second = _contrasts(family, markers)
        piece = loci.piece[_explained(dose.values, apart, second, loci.strands).argmax(1)]
        position, fits = np.zeros(len(markers)), np.zeros((2, len(loci.strands), len(markers)))
        for number in np.unique(piece).tolist():
            own, (places, fine) = np.flatnonzero(piece == number), bins(number)
            scores = dose.rows(own)
            explained = _explained(scores.values, apart[own], second[piece[apart] == number], fine)
            best, most = explained.argmax(1), explained.max(1, keepdims=True)
            for strand, along in enumerate(fine):
                r, shared = paired(scores, along.rows(best))
                spreads = len(loci.strands) * scores.spread * along.spread[best]
                fits[:, strand, own] = r, chi_square(r, shared, spreads, dose.graded)
            # The mean under a normal likelihood, which sets apart the markers of one bin.
            squared = np.minimum(np.square(fits[0][:, own]).sum(0), _MOST_EXPLAINED)
            precision = (scores.present.sum(1) * squared / (1 - squared))[:, None]
            weight = np.exp(np.maximum(precision * (explained / (most + 1e-9) - 1) / 2, -30))
            position[own] = weight @ places / weight.sum(1)
        r, evidence = fits
        closeness = np.linalg.norm(r, axis=0) * (evidence.max(0) > threshold(len(loci.strands) * len(loci.piece)))
        mixed = np.zeros(len(markers), bool)
        loose = np.flatnonzero((closeness > 0) & (closeness < TIGHT))
        for along, pairs in zip(loci.strands, between, strict=True):
            mixed[loose] |= are_mixtures(links(dose.rows(loose), along), pairs, loci.piece)
        return Laid(piece, position, r[0] < 0, closeness, mixed)

    order = np.argsort(family.twins[markers], kind="stable")  # so that not even rounding depends on that of the columns
    parts = in_parallel(laid, list(tiles(markers[order], len(loci.strands) ** 2 * len(family.individuals))))
    return Laid._make(np.concatenate(column)[np.argsort(order)] for column in zip(*parts, strict=True))
