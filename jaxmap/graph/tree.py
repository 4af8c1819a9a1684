"""The minimum spanning tree of markers, and orders read from it."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph, csr_array

from jaxmap.graph.correlation import distance

_SHORTEST = 1e-6  # SciPy reads a length of zero as no edge


def _sparse(lengths: np.ndarray) -> csr_array:
    """Several times faster than SciPy's conversion on small matrices, of which every draft has dozens."""
    rows, columns = np.nonzero(lengths)
    starts = np.searchsorted(rows, np.arange(len(lengths) + 1))
    return csr_array(
        (lengths[rows, columns].astype(float), columns.astype(np.int32), starts.astype(np.int32)), lengths.shape
    )


def spanning_tree(correlation: np.ndarray) -> csr_array:
    """The tree of strongest correlations, as a symmetric matrix of distances."""
    lengths = np.triu(distance(correlation) + _SHORTEST, 1)
    tree = csgraph.minimum_spanning_tree(_sparse(lengths), overwrite=True).toarray()
    return _sparse(tree + tree.T)


def long_paths(tree: csr_array, count: int) -> list[np.ndarray]:
    """The tree's longest path, then its longest branches, each from its junction to its tip; `count` at most.

    The step to a leaf counts for almost nothing, since one bad marker makes a long one.
    """
    rows, columns = np.repeat(np.arange(tree.shape[0]), np.diff(tree.indptr)), tree.indices
    is_leaf = np.diff(tree.indptr) == 1
    lengths = tree.copy()
    lengths.data = np.where(is_leaf[rows] | is_leaf[columns], _SHORTEST / (1 + tree.data), tree.data)
    paths: list[np.ndarray] = []
    reached = np.array([csgraph.dijkstra(lengths, indices=0).argmax()])
    while len(paths) < count and (not paths or len(reached) < tree.shape[0]):
        depth, parent, _ = csgraph.dijkstra(lengths, indices=reached, min_only=True, return_predecessors=True)
        path = [depth.argmax()]
        while parent[path[-1]] >= 0:
            path.append(parent[path[-1]])
        paths.append(np.array(path[::-1]))
        reached = np.union1d(reached, path)
    return paths


def phases(tree: csr_array, correlation: np.ndarray) -> np.ndarray:
    """A sign for each marker that makes every correlation along the tree positive."""
    order, parent = csgraph.breadth_first_order(tree, 0)
    signs = np.ones(len(order), correlation.dtype)
    for node in order[1:]:
        signs[node] = signs[parent[node]] * (-1 if correlation[node, parent[node]] < 0 else 1)
    return signs


def places(along: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """Where markers belong on a string, as fractional ranks.

    `along` holds the correlations within the ordered string, and `towards` (markers, string) those with it. A marker
    lies to one side of its closest match, by a difference of two distances in which its own miscoding cancels.
    """
    closest = abs(towards).argmax(1)
    before, after = np.maximum(closest - 1, 0), np.minimum(closest + 1, len(along) - 1)
    rows = np.arange(len(towards))
    lean = distance(towards[rows, before]) - distance(towards[rows, after])
    lean -= distance(along[closest, before]) - distance(along[closest, after])
    return closest + np.tanh(lean) / 2
