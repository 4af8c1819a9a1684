"""Where a piece is the cross of a reciprocal translocation, put its arms in their place."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import Scores, decay, links
from jaxmap.genetics.notes import Note, Reason
from jaxmap.graph.translocation import Translocation, find_translocation
from jaxmap.graph.tree import phases, spanning_tree
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.frames import as_most_are
from jaxmap.grouping.laying import Laid
from jaxmap.grouping.nodes import Nodes
from jaxmap.grouping.pieces import Piece, piece_of
from jaxmap.grouping.views import View

_MOST_SINGLES = 150  # landmarks of one piece; with more, its nodes are tried first


def _proven(scores: Scores) -> Translocation | None:
    """Two panels of markers on different individuals make a cross too, so it must show in those that all arms have."""
    if (cross := find_translocation(scores.values)) is None:
        return None
    typed = np.all([scores.present[arm].mean(0) > 0.5 for arm in cross.arms[:3]], 0)
    return cross if typed.all() or (typed.any() and find_translocation(scores.values[:, typed])) else None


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
    return as_most_are(family, DraftGroup(arm.markers, coding.astype(np.int8), position, notes))


def with_arms_apart(family: Family, pieces: list[Piece], laid: Laid, landmarks: View, nodes: Nodes) -> list[Piece]:
    """Unless the map is dense, nodes are too wide to show the arms, so single landmarks are tried as well."""
    pooled, home = View(landmarks.markers[nodes.leaders], nodes.scores), np.where(laid.closeness > 0, laid.piece, -1)
    result, found = [], 0
    for index, piece in enumerate(pieces):
        singles = np.flatnonzero(home[landmarks.markers] == index)
        options = [landmarks.rows(singles[:_MOST_SINGLES]), pooled.rows(home[pooled.markers] == index)]
        arms = _arms(options if len(singles) <= _MOST_SINGLES else options[::-1])
        found += bool(arms)
        result += [
            piece_of(family, _frame(family, arm, {"arm": number, "arms": len(arms), "translocation": found}))
            for number, arm in enumerate(arms, 1)
        ] or [piece]
    return result
