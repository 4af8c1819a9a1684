"""Frame the genome in rounds, until no linked marker is left out.

A sample of the markers shows only where most of them are. Those that it leaves unexplained are the next sample, so a
thin arm or a small chromosome is found however dense the rest may be.
"""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.linkage import links, threshold
from jaxmap.grouping.arms import with_arms_apart
from jaxmap.grouping.draft import tag_count
from jaxmap.grouping.evidence import FALSE_JOINS, FEWEST_IN_GROUP, SELECTED, TIGHT
from jaxmap.grouping.frames import frames
from jaxmap.grouping.laying import Laid, lay
from jaxmap.grouping.merging import merged
from jaxmap.grouping.pieces import Piece, piece_of
from jaxmap.grouping.survey import Survey
from jaxmap.grouping.views import Views, views
from jaxmap.runtime.parallel import in_parallel

_MOST_PAIRS = 2**28  # of unlinked markers to compare: a few seconds


def _at_an_edge(pieces: list[Piece], laid: Laid) -> np.ndarray:
    """A mask of the markers at the end of a piece or in a gap, where looseness may be distance."""
    edge = np.zeros(len(laid.piece), bool)
    for number, piece in enumerate(pieces):
        own, gaps = np.flatnonzero(laid.piece == number), np.diff(piece.position, prepend=-np.inf, append=np.inf)
        borders = np.maximum(gaps[1:], gaps[:-1]) > -np.log(TIGHT)
        edge[own] = borders[np.searchsorted((piece.position[1:] + piece.position[:-1]) / 2, laid.position[own])]
    return edge


def _with_a_partner(family: Family, markers: np.ndarray) -> np.ndarray:
    """Those of the markers that are linked to another of them."""
    seeds = markers[: _MOST_PAIRS // max(len(markers), 1)]
    if len(markers) < 2:
        return markers[:0]
    scores, level = family.scores(seeds), threshold(len(markers) * len(seeds) / 2, FALSE_JOINS)

    def linked(tile: np.ndarray) -> np.ndarray:
        return ((links(family.scores(tile), scores).chi_square > level) & (tile[:, None] != seeds)).any(1)

    return markers[np.concatenate(in_parallel(linked, list(tiles(markers, len(seeds)))))]


def _unexplained(family: Family, pieces: list[Piece], laid: Laid, markers: np.ndarray) -> np.ndarray:
    linked = laid.closeness > SELECTED
    typical = np.median(laid.closeness[linked]) if linked.any() else 1
    loose = (laid.closeness > 0) & (laid.closeness < TIGHT * typical) & _at_an_edge(pieces, laid) & ~laid.mixed
    wanted = np.r_[np.flatnonzero(loose), _with_a_partner(family, markers[~(linked | laid.mixed)[markers]])]
    return markers[np.isin(markers, wanted)]


def _relaid(family: Family, old: list[Piece], laid: Laid, pieces: list[Piece], also: np.ndarray) -> Laid:
    """Only the markers of pieces that have changed, and those that are hardly linked or listed, are laid again."""
    numbers = {id(piece): number for number, piece in enumerate(pieces)}
    laid = laid._replace(piece=np.array([numbers.get(id(piece), -1) for piece in old])[laid.piece])
    if set(numbers) == set(map(id, old)):
        return laid
    if len(stale := np.union1d(np.flatnonzero((laid.piece < 0) | (laid.closeness < SELECTED)), also)):
        for column, new in zip(laid, lay(family, pieces, stale), strict=True):
            column[stale] = new
    return laid


def framed(family: Family, survey: Survey, first: Views, expected: int | None) -> tuple[list[Piece], Laid | None]:
    """The pieces, and all the markers laid on them. `first` are the views of the first landmarks."""
    fresh, everything = survey.usable, np.arange(len(survey.ranked))
    # Among many markers, some two agree for no better reason than that they lie on one read.
    fewest = 2 if len(survey.landmarks) == len(fresh) else FEWEST_IN_GROUP

    def with_more(pieces: list[Piece], seen: Views) -> list[Piece]:
        new = in_parallel(lambda group: piece_of(family, group), frames(family, seen, survey.ranked))
        return [piece for piece in merged(family, pieces + new, expected) if tag_count(family, piece.group) >= fewest]

    if not (pieces := with_more([], first)):
        return [], None
    laid = lay(family, pieces, everything)
    while len(landmarks := _unexplained(family, pieces, laid, fresh)[: len(survey.landmarks)]):
        old, pieces = pieces, with_more(pieces, views(family, landmarks))
        laid, fresh = _relaid(family, old, laid, pieces, landmarks), fresh[~np.isin(fresh, landmarks)]
    if first.single_nodes is not None and family.cross.strands == 1:  # two parents' maps would make a cross too
        old, pieces = pieces, with_arms_apart(family, pieces, laid, first.single, first.single_nodes)
        laid = _relaid(family, old, laid, pieces, everything[:0])
    return pieces, laid
