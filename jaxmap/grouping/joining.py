"""Make one group of several pieces, each turned and phased to suit its neighbour."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import Links, threshold
from jaxmap.genetics.notes import Note, Reason
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.judging import Join
from jaxmap.grouping.lines import telling
from jaxmap.grouping.pieces import Gap, Piece, gap_between, loci_of, piece_of
from jaxmap.grouping.seriation import aligned_with

_UNLINKED = Note(Reason.UNLINKED_GAP)


def _together(parts: Sequence[DraftGroup]) -> DraftGroup:
    """With the most informative markers of every part first, since the chains may sample only those."""
    markers, coding, position = (np.concatenate(each) for each in zip(*(part[:3] for part in parts), strict=True))
    order = np.argsort(
        np.concatenate([np.arange(len(part.markers)) / len(part.markers) for part in parts]), kind="stable"
    )
    once = np.sort(np.unique(markers[order], return_index=True)[1])  # a marker may be as close to one as to another
    notes = max((part.notes for part in parts), key=len)
    return DraftGroup(markers, coding, position, notes).rows(order[once])


def _rephased(group: DraftGroup, codings: np.ndarray) -> DraftGroup:
    return group._replace(coding=codings[group.coding].astype(group.coding.dtype))


def _end_to_end(one: DraftGroup, last: bool, other: DraftGroup, other_last: bool, gap: Gap) -> DraftGroup:
    """It keeps the direction and phase of `one`. The flags say whether the last end of each is that which meets."""
    away = gap.width + (other.position.max() - other.position if other_last else other.position - other.position.min())
    position = one.position.max() + away if last else one.position.min() - away
    return _together([one, _rephased(other, gap.codings)._replace(position=position)])


def _up_to(piece: Piece, locus: int, last: bool) -> DraftGroup:
    """With the markers beyond this locus, towards the last end or the first, moved back to it."""
    if locus == last * (len(piece.position) - 1):
        return piece.group
    limit = np.minimum if last else np.maximum
    return piece.group._replace(position=limit(piece.group.position, piece.position[locus]))


def met(one: Piece, other: Piece, join: Join) -> DraftGroup:
    left, right = map(_up_to, (one, other), join.meeting, join.last)
    return _end_to_end(left, join.last[0], right, join.last[1], join.gap)


def overlaid(family: Family, pieces: Sequence[Piece], pairs: Links) -> DraftGroup:
    """Pieces that overlap or touch, laid on the longest, the closest first. `pairs` are the links of their loci."""
    piece, first = loci_of(pieces).piece, int(np.argmax([len(each.position) for each in pieces]))
    locus, place = np.arange(len(piece)) - np.searchsorted(piece, piece), np.zeros(len(piece))
    done, place[piece == first] = piece == first, pieces[first].position
    renaming, parts, r = {first: np.arange(len(family.alleles.classes))}, [pieces[first].group], telling(pairs)
    while not done.all():
        here, there = divmod(int((abs(r) * np.outer(done, ~done)).argmax()), len(piece))
        new, own = pieces[piece[there]], piece == piece[there]
        gap = gap_between(family, pieces[piece[here]], locus[here], new, locus[there])
        renaming[piece[there]] = renaming[piece[here]][gap.codings]
        place[own] = aligned_with(pairs.part(own, done), new.position, place[done])
        position = np.interp(new.group.position, new.position, place[own])
        parts.append(_rephased(new.group, renaming[piece[there]])._replace(position=position))
        done |= own
    return _together(parts)


def _distortion(family: Family, piece: Piece, locus: int) -> np.ndarray:
    """The Pearson residuals of its states."""
    expected = len(family.individuals) * family.cross.state_start
    return (piece.states[:, locus].sum(1) - expected) / np.sqrt(expected)


def joined(family: Family, groups: Sequence[DraftGroup]) -> DraftGroup:
    """One group of them all, linked or not, with the direction and phase of the first. The closest ends meet first."""
    whole, others, linked = groups[0], [piece_of(family, group) for group in groups[1:]], True
    while others:
        piece = piece_of(family, whole)
        gaps = {
            (number, last, other_last): gap_between(family, piece, -last, other, -other_last)
            for (number, other), last, other_last in product(enumerate(others), (False, True), (False, True))
        }
        number, last, other_last = ends = max(gaps, key=lambda ends: gaps[ends].chi_square)
        if (gap := gaps[ends]).chi_square < threshold(len(gaps)):
            # The two sides of a driving locus show no linkage, but are distorted alike.
            alike = {
                ends: _distortion(family, piece, -ends[1]) @ _distortion(family, others[ends[0]], -ends[2])
                for ends in gaps
            }
            number, last, other_last = ends = max(gaps, key=lambda ends: gaps[ends].chi_square + alike[ends])
            linked, gap = False, gaps[ends]._replace(codings=np.arange(len(gap.codings)))
        whole = _end_to_end(whole, last, others.pop(number).group, other_last, gap)
    notes = groups[0].notes
    return whole._replace(notes=notes if linked or _UNLINKED in notes else (*notes, _UNLINKED))
