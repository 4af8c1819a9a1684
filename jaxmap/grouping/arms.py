"""Where lines make the cross of a reciprocal translocation, put its arms in their place."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.genetics.linkage import Scores
from jaxmap.genetics.notes import Note, Reason
from jaxmap.graph.translocation import find_translocation
from jaxmap.grouping.layout import Backbone, backbone
from jaxmap.grouping.lines import beyond_selection, components
from jaxmap.grouping.nodes import Nodes

_MOST_SINGLES = 150  # landmarks of one set of lines; with more, its nodes are tried first


class Arms(NamedTuple):
    backbone: Backbone
    paths: list[np.ndarray]
    """The nodes of each of its lines."""
    notes: list[tuple[Note, ...]]


def _touching(paths: list[np.ndarray], nodes: Nodes, level: float) -> list[list[np.ndarray]]:
    """The paths, in sets that are too close to one another to be separate chromosomes."""
    r, shared, chi_square = nodes.links
    close = beyond_selection(r, shared) & (chi_square > level)
    member = np.zeros((len(paths), len(close)), np.float32)
    for row, path in zip(member, paths, strict=True):
        row[path] = nodes.size[path] > 0
    labels = components(member @ close @ member.T > 0)
    return [[paths[index] for index in np.flatnonzero(labels == label)] for label in np.unique(labels)]


def _arms(views: list[np.ndarray], scores: Scores) -> list[np.ndarray]:
    """From the first set of rows that shows a cross, or that shows all four arms; none if there is no cross."""
    crosses = [(rows, cross) for rows in views if (cross := find_translocation(scores.values[rows])) is not None]
    if not crosses:
        return []
    rows, cross = max(crosses, key=lambda pair: len(pair[1].arms[3]) > 0)
    return [rows[arm] for arm in (np.r_[cross.centre, cross.arms[0]], *cross.arms[1:]) if len(arm)]


def _note(translocation: int, arm: int, arms: int) -> tuple[Note, ...]:
    note = Note(Reason.ARM, {"arm": arm, "arms": arms, "translocation": translocation})
    return (note, Note(Reason.BREAKPOINT)) if arm == 1 else (note,)


def with_arms_apart(paths: list[np.ndarray], nodes: Nodes, landmarks: Scores, level: float) -> Arms:
    """Unless the map is dense, nodes are too wide to show the arms, so single landmarks are tried as well."""
    on_lines = np.concatenate(paths)
    closest = on_lines[abs(landmarks.values @ nodes.scores.values[on_lines].T).argmax(1)]
    scores, node_of = nodes.scores.followed_by(landmarks), np.r_[np.arange(len(nodes.size)), closest]
    lines, notes, found = [], [], 0
    for touching in _touching(paths, nodes, level):
        together = np.concatenate(touching)
        singles = len(nodes.size) + np.flatnonzero(np.isin(closest, together))
        views = [singles[:_MOST_SINGLES], together[nodes.size[together] > 0]]
        arms = _arms(views if len(singles) <= _MOST_SINGLES else views[::-1], scores)
        lines += arms or touching
        found += bool(arms)
        notes += [_note(found, arm + 1, len(arms)) for arm in range(len(arms))] or [()] * len(touching)
    return Arms(backbone(scores, lines), [node_of[line] for line in lines], notes)
