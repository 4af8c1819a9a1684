"""Pool markers into nodes: stretches of a few cM whose consensus has almost no miscoding or missing calls."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from jaxmap.genetics.linkage import Links, Scores, chi_square, correlation, links, standardised, threshold
from jaxmap.grouping.evidence import TIGHT
from jaxmap.runtime.parallel import in_parallel

_WIDTH = 0.95  # the least correlation with the leader of a node: 2.5 cM for one meiosis
_NEIGHBOURS = 16  # enough to outvote miscalls and fill a third of missing calls
_CLOSEST = 0.75  # the quantile of the landmarks' closest correlations that miscoding alone is taken to leave
_SHARPNESS = 12  # a neighbour's weight is halved at each 3 cM
_TILE = 256  # rows of one product


class Nodes(NamedTuple):
    scores: Scores
    links: Links
    leaders: np.ndarray
    """The landmark that each node is the consensus of."""
    size: np.ndarray
    """How many landmarks each node holds."""
    weights: np.ndarray
    """(nodes, landmarks): the signed weights of each consensus."""
    discord: np.ndarray
    """For each individual, the mean squared difference between its scores and what their neighbours predict."""
    checked: np.ndarray
    """How many calls that mean is over."""


def _leaders(consensus: Scores, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take the best-supported row not yet covered, and cover the rows close to it, until none is left."""
    waiting = np.argsort(-support, kind="stable")
    leaders, sizes = [], []
    while len(waiting):
        block, rest = consensus.rows(waiting[:_TILE]), consensus.rows(waiting)
        close = abs(correlation(block.values @ rest.values.T, block.present @ rest.present.T)) > _WIDTH
        uncovered = np.ones(len(waiting), bool)
        for row, near in enumerate(close):
            if uncovered[row]:
                near[row] = True
                leaders.append(waiting[row])
                sizes.append(np.count_nonzero(near & uncovered))
                uncovered &= ~near
        waiting = waiting[uncovered]
    return np.array(leaders, int), np.array(sizes, int)


def _neighbours(landmarks: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Each landmark's most clearly linked others, and its correlations with them, 0 where they could be chance."""
    total = len(landmarks.values)
    count = min(_NEIGHBOURS, total)

    def search(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        products, shared = landmarks.values[rows] @ landmarks.values.T, landmarks.present[rows] @ landmarks.present.T
        products[np.arange(len(rows)), rows] = 0
        shared += 1
        strength = np.square(products)
        strength /= shared
        nearest = np.argpartition(strength, -count, 1)[:, -count:]
        shared = np.take_along_axis(shared, nearest, 1) - 1
        r = correlation(np.take_along_axis(products, nearest, 1), shared)
        spreads = landmarks.spread[rows, None] * landmarks.spread[nearest]
        return nearest, r * (chi_square(r, shared, spreads, landmarks.graded) > threshold(total))

    nearest, r = zip(*in_parallel(search, np.array_split(np.arange(total), -(-total // _TILE))), strict=True)
    return np.vstack(nearest), np.vstack(r)


def _votes(landmarks: Scores, nearest: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each call, the weighted sum of the neighbours' scores, and the sum of the weights of those that have one."""
    starts = np.arange(0, nearest.size + 1, nearest.shape[1])
    table = csr_array((weights.ravel().astype(np.float32), nearest.flatten(), starts), (len(nearest),) * 2)
    return table @ landmarks.values, abs(table) @ landmarks.present


def pool(landmarks: Scores, sharpness: int = _SHARPNESS) -> Nodes:
    """Average each landmark with its closest neighbours, and keep one average for each stretch.

    A neighbour counts for less the further its correlation is below what miscoding alone would leave. So neither a lone
    marker in a gap nor one that reads two loci is blended with the markers beside it.
    """
    nearest, r = _neighbours(landmarks)
    closest = abs(r).max(1)
    ceiling = max(np.quantile(closest[closest > 0], _CLOSEST), TIGHT) if closest.any() else 1
    weights = np.sign(r) * np.minimum(abs(r) / np.float32(ceiling), 1) ** sharpness
    # An individual is judged against several neighbours, as a single one errs as often as the landmark does.
    predicted, votes = _votes(landmarks, nearest, np.sign(r) * (r / np.maximum(closest, 1e-3)[:, None]) ** 4)
    checked = landmarks.present * (votes > 0)
    discord = (checked * (landmarks.values - predicted / np.maximum(votes, 1e-9)) ** 2).sum(0)
    predicted, votes = _votes(landmarks, nearest, weights)
    votes += landmarks.present
    spread = (landmarks.spread + (abs(weights) * landmarks.spread[nearest]).sum(1)) / (1 + abs(weights).sum(1))
    consensus = standardised((predicted + landmarks.values) / np.maximum(votes, 1), votes >= 0.5)
    leaders, size = _leaders(consensus, votes.sum(1) * closest)
    scores = consensus._replace(spread=spread).rows(leaders)
    members = np.zeros((len(leaders), len(r)), np.float32)
    members[np.arange(len(leaders))[:, None], nearest[leaders]] = weights[leaders]
    members[np.arange(len(leaders)), leaders] = 1
    counts = checked.sum(0)
    return Nodes(scores, links(scores), leaders, size, members, discord / np.maximum(counts, 1), counts)
