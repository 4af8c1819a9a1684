"""The lines of one view: sets of nodes that nothing but linkage can tie together, each in order with its markers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from jaxmap.genetics.linkage import Links, links, threshold
from jaxmap.graph.tree import phases, spanning_tree
from jaxmap.grouping.evidence import ENOUGH, FALSE_JOINS, FEWEST_IN_GROUP, TIGHT, are_mixtures, beyond_selection
from jaxmap.grouping.nodes import Nodes
from jaxmap.grouping.seriation import placed, seriated
from jaxmap.grouping.views import View

_DWARFED = 10  # times as many markers


class Line(NamedTuple):
    """The markers that are linked to one line."""

    markers: np.ndarray
    position: np.ndarray
    closeness: np.ndarray
    """Each one's correlation with the line, relative to that of a typical marker. Its sign is the marker's phase."""
    weight: int
    """How many markers made the line."""

    def best_of_each(self) -> Line:
        """With one entry for each marker: its closest."""
        order = np.argsort(-abs(self.closeness), kind="stable")
        first = order[np.unique(self.markers[order], return_index=True)[1]]
        return self._replace(
            markers=self.markers[first], position=self.position[first], closeness=self.closeness[first]
        )


def components(adjacent: np.ndarray) -> np.ndarray:
    """A label for each row of a symmetric bool matrix."""
    return csgraph.connected_components(csr_array(adjacent), directed=False)[1]


def members(labels: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def telling(pairs: Links) -> np.ndarray:
    """The correlations, with 0 for those that chance could give."""
    return pairs.r * (pairs.chi_square > threshold(1))


def _sets(nodes: Nodes, whole: bool) -> tuple[list[np.ndarray], np.ndarray]:
    """The nodes of each line, and the links that make the lines.

    Looser links are better left to the multipoint likelihood, but lines that must be paired have to be `whole` first.
    """
    pairs, count = nodes.links, len(nodes.size)
    certain = pairs.chi_square > threshold(count**2 / 2, FALSE_JOINS)
    adjacent = (abs(pairs.r) > TIGHT) & certain
    dwarfed = np.zeros(count, bool)
    if whole:
        tight = components(adjacent)
        size = np.bincount(tight, nodes.size)[tight]
        pure = ~are_mixtures(pairs, pairs, tight, size > size[:, None])
        adjacent = (adjacent | (beyond_selection(pairs) & certain)) & np.outer(pure, pure)
        # A few markers that hang loosely on a dense line most often err together.
        loose = (adjacent & (size >= np.maximum(_DWARFED * size[:, None], ENOUGH))).any(1)
        dwarfed = np.isin(tight, tight[loose])
        adjacent &= np.outer(~dwarfed, ~dwarfed)
    np.fill_diagonal(adjacent, False)
    labels, linked = components(adjacent), pairs.chi_square > threshold(count)
    size = np.bincount(labels, nodes.size)[labels]
    # A stray beside a dense line is most often a bad marker. If it leads anywhere, the next round brings it back.
    wanted = (size >= FEWEST_IN_GROUP) | ~linked[:, size >= ENOUGH].any(1)
    return [rows for rows in members(labels) if (wanted & ~dwarfed)[rows].all()], adjacent


def _sightings(
    view: View, nodes: Nodes, sets: list[np.ndarray], most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The markers, their correlations with the nodes, and their closeness to each line: 0 but for the `most` best."""
    pairs = links(view.scores, nodes.scores)
    order, starts = np.concatenate(sets), np.cumsum([0, *map(len, sets[:-1])])
    chi_square = np.maximum.reduceat(pairs.chi_square[:, order], starts, 1)
    r = np.maximum.reduceat((abs(pairs.r) * (pairs.chi_square > threshold(len(order))))[:, order], starts, 1)
    chosen = np.zeros(r.shape, bool)
    np.put_along_axis(chosen, np.argsort(-chi_square, 1, kind="stable")[:, :most], True, 1)
    r *= chosen
    return view.markers, telling(pairs), r / np.median(r.max(1)[r.any(1)]) if r.any() else r


def lines_of(nodes: Nodes, own: View, doubles: View | None = None, meioses: int = 1) -> list[Line]:
    """The lines of the nodes pooled from `own`. Each of `doubles` may lie on two of them.

    `meioses` is how many add up in the distances of `own`.
    """
    sets, adjacent = _sets(nodes, whole=doubles is None or len(doubles.markers) > 0)
    if not sets:
        return []
    seen = [_sightings(own, nodes, sets, 1), *([] if doubles is None else [_sightings(doubles, nodes, sets, 2)])]
    between, lines = telling(nodes.links), []
    for number, rows in enumerate(sets):
        r, steps = between[np.ix_(rows, rows)], adjacent[np.ix_(rows, rows)]
        line, signs, parts = seriated(r, steps), phases(spanning_tree(r * steps), r), []
        for markers, to_nodes, closeness in seen:
            if len(on := np.flatnonzero(closeness[:, number])):
                towards = to_nodes[np.ix_(on, rows)]
                signed = closeness[on, number] * np.where(towards**3 @ signs < 0, -1, 1)
                parts.append((markers[on], placed(towards, line).position / meioses, signed))
        if parts:
            markers, position, signed = map(np.concatenate, zip(*parts, strict=True))
            lines.append(Line(markers, position, signed, int(nodes.size[rows].sum())).best_of_each())
    return lines
