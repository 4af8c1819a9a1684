"""One linkage group of any size: K-medoids, the graph on the medoids, then the rest."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from jaxmap.graph.attachment import attached, nearest_strings
from jaxmap.graph.correlation import correlate
from jaxmap.graph.diagonal import edge_frequencies
from jaxmap.graph.medoids import k_medoids
from jaxmap.graph.partial import partial_correlations
from jaxmap.graph.skeleton import skeleton
from jaxmap.graph.strings import strings
from jaxmap.graph.translocation import Translocation, find_translocation
from jaxmap.graph.tree import phases, spanning_tree

CENTRE = 4
"""In `GroupGraph.arm`, after the arms 0 to 3."""
_MOST_TESTS = 5e9  # at one depth: seconds, for each of perhaps dozens of groups


@dataclass(frozen=True, eq=False)
class GroupGraph:
    """All indices are rows of the scores. The first block of arrays has one entry for each marker."""

    medoid: np.ndarray
    """The marker that stands for it in the graph: itself, a duplicate or its cluster's medoid."""
    component: np.ndarray
    """The skeleton's connected component, from 0 for the largest. A cross counts as one."""
    string: np.ndarray
    """The string that it lies on or beside, or -1 if its component is a lone marker."""
    place: np.ndarray
    """Its position along that string, whose own markers are at 0, 1, 2 and so on. Arms run outwards."""
    aside: np.ndarray
    stress: np.ndarray
    flank_correlation: np.ndarray
    """With `stress`, against the markers of the string on either side; NaN beyond its ends."""
    arm: np.ndarray
    """0 to 3 or `CENTRE` in a cross, and else -1."""

    edges: np.ndarray
    """(edges, 2), between medoids."""
    partial_correlation: np.ndarray
    """Of each edge, in the phase of the spanning tree, given the other neighbours of both its ends."""
    frequency: np.ndarray
    """Of each edge among the best walks. The diagonal ordering keeps those of `KEPT_FREQUENCY` or more."""
    tree: np.ndarray
    """(medoids − 1, 2): the edges of the minimum spanning tree, for comparison."""
    translocation: Translocation | None
    stopped_at: int | None
    """The depth at which the search for independence was cut short, if it was."""


def group_graph(scores: np.ndarray, alpha: float = 0.05, size: int = 250) -> GroupGraph:
    """The graph of one group's `scores` (markers, individuals), on at most `size` medoids.

    Only the choice among duplicates depends on the order of the rows: the first stands for them all.
    """
    distinct, copy_of = _distinct(scores)
    scores, individuals = scores[distinct], scores.shape[1]
    medoids = cluster = np.arange(len(scores))
    if len(scores) > size:
        medoids, cluster = k_medoids(scores, size)
    correlation = correlate(scores[medoids])
    tree = spanning_tree(correlation)
    signs = phases(tree, correlation)
    correlation *= np.outer(signs, signs)
    adjacency, depth, overflowed = skeleton(correlation, individuals, alpha, most_tests=_MOST_TESTS)

    component = csgraph.connected_components(adjacency)[1]
    arm = np.full(len(medoids), -1)
    if (cross := find_translocation(scores[medoids])) is None:
        found = strings(adjacency, correlation, individuals)
        home = component
    else:
        for index, members in enumerate([*cross.arms, cross.centre]):
            arm[members] = index
        found = [_arm_string(members, adjacency, correlation, individuals) for members in cross.arms if len(members)]
        found.append(cross.centre)
        component, home = np.zeros_like(component), arm
    nearest = nearest_strings(correlation, found, home)
    string, place, aside, stress, flanks = attached(scores, medoids, found, nearest[cluster], alpha)
    central = arm[cluster] == CENTRE  # these have no order, and so no flanks
    aside[central], stress[central], flanks[central] = False, np.nan, np.nan
    by_size = np.argsort(-np.bincount(component[cluster][copy_of]), kind="stable").argsort()

    rows = distinct[medoids]
    edges = np.argwhere(np.triu(adjacency))
    return GroupGraph(
        medoid=rows[cluster][copy_of],
        component=by_size[component[cluster]][copy_of],
        string=string[copy_of],
        place=place[copy_of],
        aside=aside[copy_of],
        stress=stress[copy_of],
        flank_correlation=flanks[copy_of],
        arm=arm[cluster][copy_of],
        edges=rows[edges],
        partial_correlation=partial_correlations(correlation, edges, _other_neighbours(adjacency, edges)),
        frequency=edge_frequencies(adjacency)[tuple(edges.T)],
        tree=rows[np.argwhere(np.triu(tree.toarray()))],
        translocation=cross and Translocation(tuple(rows[a] for a in cross.arms), rows[cross.centre], cross.evidence),
        stopped_at=depth if overflowed else None,
    )


def _distinct(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of duplicates, in an order that the calls decide, and each row's place among them."""
    first_call = np.take_along_axis(scores, (abs(scores) > 1e-4).argmax(1)[:, None], 1)
    scale = np.maximum(abs(scores).max(1, keepdims=True), 1e-20) * np.where(first_call < 0, -1, 1)
    patterns = np.ascontiguousarray(np.rint(scores / scale * 100).astype(np.int8))
    _, first, copy_of = np.unique(patterns.view(f"V{patterns.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return first, copy_of


def _arm_string(members: np.ndarray, adjacency: np.ndarray, correlation: np.ndarray, individuals: int) -> np.ndarray:
    """The strings within an arm, joined into one that runs outwards as `members` does."""
    block = np.ix_(members, members)
    pieces = strings(adjacency[block], correlation[block], individuals) or [np.arange(len(members))]
    pieces = [piece if piece[0] <= piece[-1] else piece[::-1] for piece in sorted(pieces, key=np.median)]
    return members[np.concatenate(pieces)]


def _other_neighbours(adjacency: np.ndarray, edges: np.ndarray) -> np.ndarray:
    around = adjacency[edges].any(1)
    np.put_along_axis(around, edges, False, 1)
    listed = np.argsort(~around, axis=1, kind="stable")[:, : around.sum(1).max(initial=0)]
    return np.where(np.take_along_axis(around, listed, 1), listed, -1)
