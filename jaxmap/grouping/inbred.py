"""Draft the groups of a cross of inbred parents: join the nodes into lines, and lay every marker on them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.genotypes import AA, BB
from jaxmap.genetics.linkage import CHI_SQUARE_PER_LOD, Scores, threshold
from jaxmap.genetics.notes import Note, Reason
from jaxmap.grouping.arms import with_arms_apart
from jaxmap.grouping.draft import DraftGroup, Neighbour
from jaxmap.grouping.layout import Backbone, Laid, lay
from jaxmap.grouping.lines import join_lines
from jaxmap.grouping.nodes import Nodes
from jaxmap.runtime.parallel import in_parallel


class Groups(NamedTuple):
    sketches: list[DraftGroup]
    """Largest first."""
    neighbours: tuple[Neighbour | None, ...]
    backbone: Backbone
    threshold: float
    """The chi-square that joined two groups."""


def _phased(family: Family, markers: np.ndarray, opposite: np.ndarray) -> tuple[np.ndarray, tuple[Note, ...]]:
    """Which markers are flipped: against those that the parents vouch for, or else against the majority."""
    voters = opposite
    if (parents := family.genotypes.parents) is not None:
        vouched = (parents.calls[0, markers] == AA) & (parents.calls[1, markers] == BB)
        voters = opposite[vouched] if vouched.any() else opposite
    share = voters.mean()
    flipped = opposite ^ (opposite[0] if share == 0.5 else share > 0.5)
    in_doubt = 0.4 < share < 0.6
    return flipped, (Note(Reason.HALF_FLIPPED),) * bool(in_doubt)


def _neighbours(paths: list[np.ndarray], nodes: Nodes) -> tuple[Neighbour | None, ...]:
    group = np.full(len(nodes.size), -1)
    for number, path in enumerate(paths):
        group[path] = number

    def nearest(number: int, path: np.ndarray) -> Neighbour:
        outside = np.where((group >= 0) & (group != number), nodes.links.chi_square[path], -1)
        node, other = np.unravel_index(outside.argmax(), outside.shape)
        r = abs(nodes.links.r[path[node], other])
        return Neighbour(int(group[other]), float(outside[node, other] / CHI_SQUARE_PER_LOD), float(r))

    return tuple(nearest(*pair) if len(paths) > 1 else None for pair in enumerate(paths))


def _all_laid(family: Family, spine: Backbone) -> Laid:
    everything = list(tiles(np.arange(len(family.genotypes.markers)), len(family.individuals)))
    parts = in_parallel(lambda tile: lay(family.scores(tile), spine), everything)
    return Laid._make(map(np.concatenate, zip(*parts, strict=True)))


def grouped(
    family: Family, nodes: Nodes, landmarks: Scores, ranked: np.ndarray, kept: np.ndarray, expected: int | None
) -> Groups | None:
    """Of the markers that are linked or `kept`, in `ranked` order; None if no two are linked."""
    joined = join_lines(nodes.links, nodes.size, expected)
    lines = [path for path in joined.paths if nodes.size[path].sum() > 1]
    if not lines:
        return None
    spine, paths, remarks = with_arms_apart(lines, nodes, landmarks, joined.threshold)
    laid = _all_laid(family, spine)
    placed = (laid.chi_square > threshold(len(spine.line))) | kept
    line_of_ranked = np.where(placed, laid.line, -1)[ranked]
    found = []
    for line, (path, remark) in enumerate(zip(paths, remarks, strict=True)):
        if len(markers := ranked[line_of_ranked == line]) > 1:
            flipped, doubt = _phased(family, markers, laid.opposite[markers])
            note = remark + doubt
            found.append((DraftGroup(markers, flipped.astype(np.int8), laid.position[markers], note), path))
    found.sort(key=lambda pair: -len(pair[0].markers))
    neighbours = _neighbours([path for _, path in found], nodes)
    return Groups([sketch for sketch, _ in found], neighbours, spine, joined.threshold)
