"""Pool markers into nodes: stretches of a few cM whose consensus has almost no miscoding or missing calls."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.genetics.linkage import Links, Scores, chi_square, correlation, links, standardised, threshold
from jaxmap.runtime.parallel import in_parallel

_WIDTH = 0.92  # the least correlation within a node: 4 cM for one meiosis
_NEIGHBOURS = 16
_TILE = 256


class Nodes(NamedTuple):
    scores: Scores
    links: Links
    size: np.ndarray
    """How many landmarks each node holds: 0 for a single outvoted landmark, which some other node counts."""
    weights: np.ndarray
    """(nodes, landmarks): the signed weights of each consensus."""
    discord: np.ndarray
    """For each individual, the mean squared difference between its scores and what their neighbours predict."""
    checked: np.ndarray
    """How many calls that mean is over."""


def landmark_count(markers: int, call_rate: float) -> int:
    """Enough for several on each few cM of a large genome, while their square matrix stays small."""
    return min(markers, int(min(2048 + markers // 16, 4000) / max(call_rate, 1 / 3)))


def _leaders(consensus: Scores, support: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take the best-supported row not yet covered, and cover the rows close to it, until none is left."""
    waiting = np.argsort(-support, kind="stable")
    leaders, sizes = [], []
    while len(waiting):
        block, rest = consensus.rows(waiting[:128]), consensus.rows(waiting)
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
        return nearest, r * (chi_square(r, shared, spreads, landmarks.graded) > threshold(total, alpha=0.1))

    nearest, r = zip(*in_parallel(search, np.array_split(np.arange(total), -(-total // _TILE))), strict=True)
    return np.vstack(nearest), np.vstack(r)


def _outvoted(landmarks: Scores, nodes: Scores) -> np.ndarray:
    """Linked landmarks that no node stands for. Most are bad, but a lone marker in a gap looks just the same."""
    r = abs(correlation(landmarks.values @ nodes.values.T, landmarks.present @ nodes.present.T)).max(1)
    lone = np.flatnonzero((r > 0.4) & (1 - r > max(1 - _WIDTH, 2.5 * np.median(1 - r))))
    return lone[_leaders(landmarks.rows(lone), r[lone])[0]]


def pool(landmarks: Scores) -> Nodes:
    """Average each landmark with its closest neighbours, and keep one average for each stretch.

    Where the sixth neighbour is as close as the first, the map is dense and the neighbours outvote the landmark. Where
    it is not, they differ from it by recombination, and the landmark is nearly its own consensus.
    """
    nearest, r = _neighbours(landmarks)
    closest = abs(r).max(1)
    relative = r / np.maximum(closest, 0.1)[:, None]
    density = np.sort(abs(relative), 1)[:, -min(6, r.shape[1])] ** 8
    weights = np.sign(relative) * relative**4 * np.maximum(density, 0.02)[:, None]
    predicted, votes = np.zeros((2, *landmarks.values.shape), np.float32)
    for others, weight in zip(nearest.T, weights.T, strict=True):
        predicted += weight[:, None] * landmarks.values[others]
        votes += abs(weight[:, None]) * landmarks.present[others]
    checked = landmarks.present * (votes > 0)
    discord = (checked * (landmarks.values - predicted / np.maximum(votes, 1e-9)) ** 2).sum(0)
    votes += landmarks.present
    spread = (landmarks.spread + (abs(weights) * landmarks.spread[nearest]).sum(1)) / (1 + abs(weights).sum(1))
    consensus = standardised((predicted + landmarks.values) / np.maximum(votes, 1), votes >= 0.5)
    leaders, size = _leaders(consensus, votes.sum(1) * closest)
    pooled = consensus._replace(spread=spread).rows(leaders)

    lone = landmarks.rows(_outvoted(landmarks, pooled))
    scores = pooled.followed_by(lone)
    members = np.zeros((len(scores.values), len(r)), np.float32)
    members[np.arange(len(leaders))[:, None], nearest[leaders]] = weights[leaders]
    members[np.arange(len(leaders)), leaders] = 1
    size, counts = np.pad(size, (0, len(lone.values))), checked.sum(0)
    return Nodes(scores, links(scores), size, members, discord / np.maximum(counts, 1), counts)
