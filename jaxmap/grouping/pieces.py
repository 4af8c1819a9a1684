"""Pieces of chromosomes, each with the states that all its markers show together, and the linkage between them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import permutations, product
from typing import Annotated, NamedTuple

import numpy as np

from jaxmap.genetics.alleles import ParentalAlleles
from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import Links, Scores, links, standardised
from jaxmap.grouping.consensus import consensus
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.phasing import mothers_lead

WIDTH = 0.08  # of a locus, in units of `Cross.decay`: 4 cM for one meiosis
_UNKNOWN = 0.9  # with this much of its prior variance left, an individual's state counts as missing
_GAPS = np.geomspace(0.02, 4, 24)  # the decays at which the likelihood of a join is worked out


class Piece(NamedTuple):
    group: DraftGroup
    position: Annotated[np.ndarray, "loci"]
    states: Annotated[np.ndarray, "states loci individuals"]
    """Probabilities."""
    strands: list[Scores]
    lead: float
    """The log odds that its first strand is the mother's."""


def strand_scores(cross: Cross, states: Annotated[np.ndarray, "states loci individuals"]) -> list[Scores]:
    """The expected state of each strand."""
    found = []
    for own in cross.strand_states.astype(np.float32):
        mean = np.tensordot(own, states, 1)
        known = np.tensordot(own**2, states, 1) - mean**2 < _UNKNOWN * cross.variance
        found.append(standardised(mean, known, np.sqrt(cross.variance))._replace(graded=cross.has_many_heterozygotes))
    return found


def piece_of(family: Family, group: DraftGroup) -> Piece:
    """Its loci are the stretches that hold markers."""
    stretch = np.unique((group.position - group.position.min()) // WIDTH, return_inverse=True)[1]
    position = np.bincount(stretch, group.position) / np.bincount(stretch)
    states = consensus(family, group, position=position).states
    lead = mothers_lead(family, group.markers, group.coding) if family.cross.strands > 1 else 0
    return Piece(group, position, states, strand_scores(family.cross, states), abs(lead))


class Loci(NamedTuple):
    """Those of several pieces, one piece after another."""

    piece: np.ndarray
    position: np.ndarray
    strands: list[Scores]


def loci_of(pieces: Sequence[Piece]) -> Loci:
    strands = [Scores.stacked(parts) for parts in zip(*(piece.strands for piece in pieces), strict=True)]
    number = np.repeat(np.arange(len(pieces)), [len(piece.position) for piece in pieces])
    return Loci(number, np.concatenate([piece.position for piece in pieces]), strands)


def strongest(strands: Sequence[Links]) -> Links:
    """The strands' chi-squares added up, with the correlation of the most clearly linked strand."""
    best, *others = strands
    total = sum((other.chi_square for other in others), best.chi_square)
    for other in others:
        best = Links._make(
            np.where(other.chi_square > best.chi_square, *both) for both in zip(other, best, strict=True)
        )
    return best._replace(chi_square=total)


def loci_links(loci: Loci, leads: np.ndarray) -> Links:
    """With the strands of two pieces paired in the likelier way, given each piece's `Piece.lead`."""
    straight, *others = (
        strongest([links(one, other) for one, other in zip(loci.strands, paired, strict=True)])
        for paired in permutations(loci.strands)
    )
    for other in others:
        penalty = 2 * np.minimum.outer(leads, leads).astype(np.float32)[np.ix_(loci.piece, loci.piece)]
        other = other._replace(chi_square=other.chi_square - penalty)
        better = other.chi_square > straight.chi_square
        straight = Links._make(np.where(better, *both) for both in zip(other, straight, strict=True))
    return straight


@cache
def relabellings(alleles: ParentalAlleles) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each way to rename homologues and strands: the states, the codings, and whether strands change places."""
    cross = alleles.cross
    states = np.arange(cross.states).reshape((len(cross.doses),) * cross.strands)
    ways = list(product(permutations(range(cross.strands)), product((1, -1), repeat=cross.strands)))
    renamed = np.array(
        [states.transpose(order)[*(slice(None, None, s) for s in steps)].ravel() for order, steps in ways]
    )
    codings = np.array([(alleles.classes[:, None, names] == alleles.classes).all(2).argmax(1) for names in renamed])
    codings[0] = np.arange(len(alleles.classes))
    if alleles.flipped.any():  # on the X, exchanging A and B is no mere renaming, but the nearest thing to one
        codings[1] = codings[0, ::-1]
    return renamed, codings, np.array([order != tuple(sorted(order)) for order, _ in ways])


@cache
def _steps(cross: Cross) -> Annotated[np.ndarray, "gaps states states"]:
    return cross.state_transition(cross.fraction_at_decay(_GAPS))


class Gap(NamedTuple):
    chi_square: float
    """Twice the log-likelihood that it gains over no linkage."""
    width: float
    """In units of `Cross.decay`."""
    codings: np.ndarray
    """What each coding of the second piece becomes in the terms of the first."""
    misfit: float
    """The chi-square against linkage, from how the frequencies of the states differ on its two sides."""


def gap_between(family: Family, one: Piece, here: int, other: Piece, there: int) -> Gap:
    """The multipoint likelihood of one chain through a locus of each piece.

    Each locus keeps its own frequencies of the states, so that distortion at both is no evidence of linkage. But if it
    is linkage, the frequencies at one follow from those at the other. Selection against a combination of the two, or a
    marker that reads a second locus, leaves out one kind of recombinant, and so does not fit.
    """
    cross, (renamed, codings, exchanged) = family.cross, relabellings(family.alleles)
    left, right = one.states[:, here], other.states[:, there][renamed]
    rows, columns = left.mean(1)[:, None] + 1e-9, right.mean(2)[:, None, None] + 1e-9
    joint = step = _steps(cross)
    for _ in range(12):  # iterative proportional fitting
        joint = joint * rows / joint.sum(-1, keepdims=True)
        joint = joint * columns / joint.sum(-2, keepdims=True)
    start = cross.state_start[:, None]
    left, right = left / start, (other.states[:, there] / start)[renamed]

    def fits(joint: np.ndarray) -> Annotated[np.ndarray, "ways gaps"]:
        return np.log((joint @ right[:, None] * left).sum(2) + 1e-12).sum(2)

    free, prior = fits(joint), -min(one.lead, other.lead) * exchanged
    way, width = np.unravel_index((free + prior[:, None]).argmax(), free.shape)
    # A two-sided test allows for one choice of phase. Any further choice is paid for here.
    gain = np.logaddexp.reduce((free - fits(rows * columns)).max(1) + prior) - np.logaddexp.reduce(prior) + np.log(2)
    misfit = free[way, width] - max(fits(rows * step)[way].max(), fits(columns * step.swapaxes(1, 2))[way].max())
    return Gap(2 * float(gain), float(_GAPS[width]), codings[way], 2 * float(misfit))
