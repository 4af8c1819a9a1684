"""Lines for each parent of an outbred family, with the markers that show both meioses laid on them.

A marker of one parent is a backcross marker. So is the *heterozygosity* of an hk x hk marker, which tells whether the
two homologues match and changes at the crossovers of both. A chromosome thus gives up to three kinds of line.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.genetics.linkage import Links, threshold
from jaxmap.grouping.layout import Backbone, backbone, lay
from jaxmap.grouping.lines import is_solid, join_lines
from jaxmap.grouping.nodes import Nodes
from jaxmap.grouping.outbred.views import View
from jaxmap.grouping.tour import recombination_entropy, short_path

_CLEARLY = 0.93  # of the path's spread, which the spectral order must get below to replace it
_UNRELATED = 0.4  # of the correlation that a chain implies; interference alone takes less away


class Line(NamedTuple):
    """The markers that are linked to one line."""

    markers: np.ndarray
    position: np.ndarray
    closeness: np.ndarray
    """Each one's correlation with the line, relative to that of a marker which lies on it."""
    weight: int
    """How many markers made the line."""


def best_of_each(line: Line) -> Line:
    """With one entry for each marker: its closest."""
    order = np.argsort(-line.closeness, kind="stable")
    first = order[np.unique(line.markers[order], return_index=True)[1]]
    return Line(line.markers[first], line.position[first], line.closeness[first], line.weight)


def _sightings(view: View, spine: Backbone, most: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each line, the markers that have it among their `most` best, with their positions and closeness."""
    scores, lines = view.scores, np.arange(spine.line[-1] + 1)
    counts = scores.present.sum(1)
    r = abs(scores.values @ spine.scores.values.T) / np.maximum(
        scores.present @ spine.scores.present.T + 1, counts[:, None] / 2 + 1
    )
    r = np.maximum.reduceat(r, np.searchsorted(spine.line, lines), 1)
    best = np.argsort(-r, 1, kind="stable")[:, :most]
    typical = np.quantile(r.max(1), 0.7) if len(r) else 1.0
    found = []
    for line in lines:
        rows, nodes = np.flatnonzero((best == line).any(1)), np.flatnonzero(spine.line == line)
        laid = lay(scores.rows(rows), Backbone(spine.scores.rows(nodes), spine.line[nodes], spine.position[nodes]))
        linked = laid.chi_square > threshold(len(spine.line))
        found.append((view.markers[rows[linked]], laid.position[linked], r[rows[linked], line] / typical))
    return found


def _unmixed(nodes: Nodes) -> np.ndarray:
    """The nodes that are no mixture of two others, as an hk x hk marker is when it passes for one parent's.

    Along a chromosome, two loci are independent given one between them. Given their mixture, they are opposed.
    """
    r, shared, size = nodes.links.r, nodes.links.shared, nodes.size
    index = np.arange(len(r))
    eligible = (size >= size[:, None]) & (index != index[:, None]) & (nodes.links.chi_square > threshold(len(r)))
    mixed = np.zeros(len(r), bool)
    for one in np.argsort(-abs(r) * eligible, 1, kind="stable")[:, :6].T:
        to_one = r[index, one][:, None]
        implied = to_one * r
        partial = (r[one] - implied) / np.sqrt((1.02 - to_one**2) * (1.02 - r**2))
        opposed = (r[one] * implied < _UNRELATED * implied**2) & (partial**2 * shared[one] > threshold(len(r), 0.1))
        mixed |= eligible[index, one] & (opposed & eligible).any(1)
    return np.flatnonzero(~mixed) if not mixed.all() else index


def _led_by_solid(path: np.ndarray, r: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The path ordered by its larger nodes, with each of the others then put in where it costs least.

    A short line is cheap to fold, and a shortest path folds it to leave a bad marker at an end.
    """
    solid = is_solid(size[path], 3)
    if solid.all():
        return path
    cost = np.pad(recombination_entropy(r[np.ix_(path, path)]), (0, 1))  # the last node is a free end
    order = short_path(np.flatnonzero(solid), cost)
    for node in sorted(np.flatnonzero(~solid), key=lambda node: cost[node, order].min()):
        before, after = np.r_[-1, order], np.r_[order, -1]
        order = np.insert(order, (cost[node, before] + cost[node, after] - cost[before, after]).argmin(), node)
    return path[order]


def _unfolded(path: np.ndarray, r: np.ndarray) -> np.ndarray:
    """The path, or the spectral order if that is far from it and keeps all the correlated nodes closer together.

    Between noisy nodes, as at low depth, the shortest path can run out and back.
    """
    if len(path) < 8:
        return path
    similarity = r[np.ix_(path, path)].astype(float) ** 2
    np.fill_diagonal(similarity, 0)
    scale = (similarity.sum(1) + 1e-6) ** -0.5
    fiedler = np.linalg.eigh(similarity * np.outer(scale, scale))[1][:, -2] * scale
    ranks = np.arange(len(path)), np.argsort(np.argsort(fiedler))
    own, spectral = ((similarity * abs(rank[:, None] - rank)).sum() for rank in ranks)
    return path[np.argsort(fiedler)] if spectral < _CLEARLY * own else path


def lines_of(nodes: Nodes, own: View, caution: float, doubles: View | None = None, meioses: int = 1) -> list[Line]:
    """The lines of the nodes pooled from `own`, with the `caution` of `join_lines`.

    Each of `doubles` may lie on two of the lines. `meioses` is how many add up in the distances of `own`.
    """
    pure = _unmixed(nodes)
    size = nodes.size[pure]
    links = Links(*(table[np.ix_(pure, pure)] for table in nodes.links))
    # A parent with few crossovers has large nodes, beside which all the other's would look like bad markers.
    joined = join_lines(links, np.minimum(size, max(int(2 * np.quantile(size, 0.75)), 4)), caution=caution)
    paths = [_unfolded(_led_by_solid(path, links.r, size), links.r) for path in joined.paths]
    spine = backbone(nodes.scores.rows(pure), paths)
    sightings = [_sightings(own, spine, 1)]
    if doubles is not None:
        sightings.append(_sightings(doubles, spine, 2))
    lines = []
    for path, *parts in zip(joined.paths, *sightings, strict=True):
        markers, position, closeness = map(np.concatenate, zip(*parts, strict=True))
        lines.append(best_of_each(Line(markers, position / meioses, closeness, int(size[path].sum()))))
    return [line for line in lines if len(line.markers)]
