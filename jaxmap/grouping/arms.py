"""Where pieces make the cross of a reciprocal translocation, put its arms in their place."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import Scores, decay, links, threshold
from jaxmap.genetics.notes import Note, Reason
from jaxmap.graph.translocation import Translocation, find_translocation
from jaxmap.graph.tree import phases, spanning_tree
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.evidence import FALSE_JOINS, TIGHT
from jaxmap.grouping.frames import rephased
from jaxmap.grouping.judging import Judge
from jaxmap.grouping.laying import Laid
from jaxmap.grouping.lines import components, members
from jaxmap.grouping.nodes import Nodes, pool
from jaxmap.grouping.pieces import WIDTH, Piece, loci_of, piece_of
from jaxmap.grouping.views import View

_MOST = 0.8  # of the individuals; calls that are missing at random cost fewer
_SMOOTH = 5  # a sharpness of pooling at which sparse markers still mend each other
_NEARBY = 3  # loci, within which the order may be wrong
_KNOWN = 0.82  # the mean probability of the likeliest state; a dominant marker leaves 0.75
_MOST_SINGLES = 150  # landmarks of one set of pieces; with more, its nodes are tried first


def _proven(scores: Scores) -> Translocation | None:
    """Two panels of markers on different individuals make a cross too, so it must show in those that all arms have."""
    if (cross := find_translocation(scores.values)) is None:
        return None
    typed = np.all([scores.present[arm].mean(0) >= 0.5 for arm in cross.arms[:3]], 0)
    return cross if typed.mean() > _MOST or (typed.any() and find_translocation(scores.values[:, typed])) else None


def _arms(options: list[View]) -> list[View]:
    """From the first view that shows a cross, or that shows all four arms; none if there is no cross."""
    crosses = [(view, cross) for view in options if (cross := _proven(view.scores)) is not None]
    if not crosses:
        return []
    view, cross = max(crosses, key=lambda pair: len(pair[1].arms[3]) > 0)
    return [view.rows(arm) for arm in (np.r_[cross.centre, cross.arms[0]], *cross.arms[1:]) if len(arm)]


def _frame(family: Family, arm: View, details: dict[str, int]) -> DraftGroup:
    r = links(arm.scores).r
    notes = Note(Reason.ARM, details), *[Note(Reason.BREAKPOINT)] * (details["arm"] == 1)
    coding, position = phases(spanning_tree(r), r) < 0, np.r_[0, decay(abs(r.diagonal(1))).cumsum()]
    return rephased(family, DraftGroup(arm.markers, coding.astype(np.int8), position, notes))


def _is_cross(family: Family, arms: list[Piece]) -> bool | None:
    """Whether PC-stable's graph of their loci is one of strings that touch at their roots, three of which lead away.

    Markers that err together make a branch too. But it either runs beside the line or, as a clump, leads nowhere.
    None if nothing speaks against a cross but that its arms are too short to tell.
    """
    from jaxmap.graph.skeleton import skeleton  # which loads JAX

    loci = loci_of(arms)
    rows = np.sort(np.unique(np.c_[loci.piece, loci.position // (2 * WIDTH)], axis=0, return_index=True)[1])
    arm, scores, index = loci.piece[rows], loci.strands[0].rows(rows), np.arange(len(rows))
    r, root = links(scores).r, np.searchsorted(arm, arm)
    is_outer = abs(r[index, root]) < TIGHT
    edges = skeleton(r, len(family.individuals), FALSE_JOINS, max_depth=2).adjacency
    astray = edges & ((arm[:, None] != arm) | (abs(index[:, None] - index) > _NEARBY))
    # Dominant markers in repulsion seem to part ways, so an arm must be fully known at its root and further out.
    is_known = np.concatenate([piece.states.max(0).mean(1) for piece in arms])[rows] > _KNOWN
    is_broken = np.isin(
        arm, arm[1:][(np.diff(arm) == 0) & (links(scores).chi_square.diagonal(1) < threshold(len(arm)))]
    )
    leading = np.unique(arm[is_outer & is_known & is_known[root] & ~is_broken])
    if astray[np.ix_(is_outer, is_outer)].any():
        return False
    return len(leading) >= 3 or (None if is_known.all() and not is_broken.any() else False)


def _smoothed(view: View) -> View:
    nodes = pool(view.scores, _SMOOTH)
    return View(view.markers[nodes.leaders], nodes.scores)


def _doubted(piece: Piece) -> Piece:
    return piece._replace(group=piece.group._replace(notes=(Note(Reason.BRANCHED),)))


def with_arms_apart(family: Family, pieces: list[Piece], laid: Laid, landmarks: View, nodes: Nodes) -> list[Piece]:
    """Unless the map is dense, nodes are too wide to show the arms, so single landmarks are tried as well."""
    pooled, home = View(landmarks.markers[nodes.leaders], nodes.scores), np.where(laid.closeness > 0, laid.piece, -1)
    result, found = [], 0
    for numbers in members(components(Judge(family, pieces, None).linked())):
        singles = np.flatnonzero(np.isin(home[landmarks.markers], numbers))
        some = landmarks.rows(singles[:_MOST_SINGLES])
        if len(singles) > _MOST_SINGLES:
            arms = _arms([pooled.rows(np.isin(home[pooled.markers], numbers)), some])
        else:
            arms = _arms([some, _smoothed(some)]) if len(singles) > 1 else []
        details = [{"arm": number + 1, "arms": len(arms), "translocation": found + 1} for number in range(len(arms))]
        apart = [piece_of(family, _frame(family, *arm)) for arm in zip(arms, details, strict=True)]
        is_cross = bool(apart) and _is_cross(family, apart)
        found += bool(is_cross)
        result += (
            apart if is_cross else [_doubted(pieces[each]) if is_cross is None else pieces[each] for each in numbers]
        )
    return result
