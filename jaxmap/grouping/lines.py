"""Join nodes into lines, one for each linkage group, with no threshold to choose.

Significance alone merges chromosomes: selection, family structure and paralogous markers all correlate loci that
are not linked. Linkage differs from these in shape, because it joins the *ends* of two lines.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from jaxmap.genetics.linkage import Links, decay, shrunk, threshold
from jaxmap.grouping.tour import recombination_entropy, short_path, shortened
from jaxmap.grouping.trimming import NEAR, TIGHT, trimmed

_SELECTED = 0.5  # the most that selection gives, when it removes one whole class of two unlinked loci
_STRUCTURE = 0.07**2  # the most variance that relatedness may add to the correlation of unlinked loci
_MEDIAN_CHI_SQUARE = 0.455
HUNDREDFOLD = 2 * np.log(100)  # the further chi-square that a suspect join needs
AS_LINKED = 0.7  # an end with this share of an inner node's chi-square may be where the link really is
FEWEST_IN_GROUP = 3  # markers; fewer are strays


class Lines(NamedTuple):
    paths: list[np.ndarray]
    """Each line's nodes in order."""
    threshold: float
    """The chi-square that joined two groups."""


def components(adjacent: np.ndarray) -> np.ndarray:
    """For each node of a symmetric bool matrix, the first node of its component."""
    labels = csgraph.connected_components(adjacent, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]


def beyond_selection(r: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """Whether a correlation is two standard errors above the most that selection gives."""
    return abs(r) - 2 * (1 - r**2) / np.sqrt(shared + 1) > _SELECTED


def _against_background(links: Links, labels: np.ndarray) -> np.ndarray:
    """Chi-squares deflated by the excess variance among loci in different lines, as in genomic control."""
    apart = (labels[:, None] != labels) & (links.shared > 0)
    if not apart.any():
        return links.chi_square
    inflation = np.median(links.r[apart] ** 2 * links.shared[apart]) / _MEDIAN_CHI_SQUARE
    excess = np.clip((inflation - 1) / np.median(links.shared[apart]), 0, _STRUCTURE)
    return links.chi_square / (1 + excess * links.shared)


def _level(lines: int) -> float:
    """One test for each pair of ends, and as many again because a node beside an end counts too."""
    return threshold(4 * max(lines, 4) ** 2)


def is_solid(size: np.ndarray, ample: int) -> np.ndarray:
    """On a dense map a node of few markers is usually a bad marker. One of `ample` markers never is."""
    typical = np.median(np.repeat(size, size)) if size.any() else 0
    return size >= min(typical / 4, ample)


def makes_giant(length: np.ndarray | float, longest: float) -> np.ndarray:
    """Chromosomes are of like size, so a join that makes one much longer than any other is suspect."""
    return np.greater(length, 1.2 * longest)


class _Joiner:
    """Lines under construction."""

    def __init__(self, links: Links, size: np.ndarray, expected: int, caution: float) -> None:
        self.links, self.size, self.expected, self.caution = links, size, expected, caution
        self.closeness = abs(links.r)
        self.cost = recombination_entropy(shrunk(links))
        self.solid = is_solid(size, 5)
        self.active = self.solid.copy()
        certain = (links.chi_square > threshold(len(size) ** 2 / 2)) & np.outer(self.solid, self.solid)
        self.labels = components(certain & (self.closeness >= TIGHT))
        self.chi_square = _against_background(links, self.labels)
        self.paths: dict[int, np.ndarray] = {}
        self.lengths: dict[int, float] = {}
        for label in np.unique(self.labels[self.solid]):
            self.order(label, np.flatnonzero(self.labels == label))

    def order(self, label: int, nodes: np.ndarray, afresh: bool = True) -> None:
        path = self.paths[label] = (short_path if afresh else shortened)(nodes, self.cost)
        self.lengths[label] = decay(self.closeness[path[:-1], path[1:]]).sum()
        self.labels[path], self.active[path] = label, True

    def remove(self, label: int) -> np.ndarray:
        del self.lengths[label]
        return self.paths.pop(label)

    def admit_the_rest(self) -> None:
        """Bring in the doubtful nodes that could lengthen a line, bridge two, or make a line of their own."""
        linked = self.closeness * (self.chi_square > _level(len(self.size))) * self.solid
        for node in np.flatnonzero(~self.solid).tolist():
            closest = int(linked[node].argmax())
            if linked[node, closest] < _SELECTED or self.facing(closest, node) is not None:
                self.order(node, np.array([node]))

    def is_group(self, label: int) -> bool:
        return self.size[self.paths[label]].sum() >= FEWEST_IN_GROUP

    def groups(self) -> int:
        return sum(map(self.is_group, self.paths))

    def makes_giant(self, first: int, second: int) -> bool:
        return bool(makes_giant(self.lengths[first] + self.lengths[second], max(self.lengths.values())))

    def facing(self, node: int, other: int, trim: bool = False) -> np.ndarray | None:
        """The line of `node`, turned to end at its side; None if `other` is linked to its middle instead.

        With `trim`, a tail of doubtful nodes beyond `node` does not count, and is cut off.
        """
        path, r = self.paths[self.labels[node]], self.closeness
        if r[node, path[0]] > r[node, path[-1]]:
            path = path[::-1]
        to_end = r[node, path[-1]]
        as_linked = self.chi_square[path[-1], other] > AS_LINKED * self.chi_square[node, other] and to_end > _SELECTED
        if node == path[-1] or to_end >= NEAR or as_linked:
            return path
        if trim and self.solid[path].any():
            for turned in (path, path[::-1]):
                kept, tail = np.split(turned, np.flatnonzero(turned == node) + 1)
                if not self.solid[tail].any() and self.size[tail].sum() < FEWEST_IN_GROUP:
                    return kept
        return None

    def borne_out(self, left: np.ndarray, a: int, b: int, right: np.ndarray) -> bool:
        """Whether the last solid nodes of two facing lines are as close as a link through doubtful nodes implies.

        A marker that mixes two loci links both, but leaves them as unrelated as they were.
        """
        if not (self.solid[left].any() and self.solid[right].any()) or (self.solid[a] and self.solid[b]):
            return True
        one, other, r = left[self.solid[left]][-1], right[self.solid[right]][-1], self.links.r
        implied = (r[one, a] if one != a else 1) * r[a, b] * (r[b, other] if other != b else 1)
        noise = 1 / np.sqrt(self.links.shared[one, other] + 1)
        direct = r[one, other] * np.sign(implied)
        if direct > 2.5 * noise:
            return True
        return direct > abs(implied) - 3 * noise and self.chi_square[a, b] > _level(self.groups()) + HUNDREDFOLD

    def gain(self, a: int, b: int) -> float:
        """The chi-square by which one line through the nodes of two beats the two, which may have been misordered."""
        one, other = (self.paths[label] for label in self.labels[[a, b]])
        joined = short_path(np.r_[one, other], self.cost)
        together, *apart = (self.cost[path[:-1], path[1:]].sum() for path in (joined, one, other))
        crossing = self.labels[joined[:-1]] != self.labels[joined[1:]]
        if min(self.size[joined[:-1]][crossing].max(), self.size[joined[1:]][crossing].max()) < FEWEST_IN_GROUP:
            return 0
        saved = 2 * self.links.shared[a, b] * (sum(apart) + np.log(2) - together)
        return min(saved, self.chi_square[joined[:-1], joined[1:]][crossing].max())

    def drawn_away(self, node: int, other: int) -> bool:
        """Whether some third line has a clearly better claim on `node` than the line of `other` has."""
        third = self.active & (self.labels != self.labels[node]) & (self.labels != self.labels[other])
        return self.chi_square[node, third].max(initial=0) > 1.5 * self.chi_square[node, other]

    def candidates(self, level: float) -> Iterator[tuple[int, int]]:
        """The closest link above `level` between each two lines, closest first, following the joins meanwhile made."""
        usable = (self.labels[:, None] < self.labels) & np.outer(self.active, self.active)
        one, other = np.nonzero(usable & (self.chi_square > level))
        closest = np.argsort(-self.closeness[one, other], kind="stable")
        tried = set()
        for a, b in zip(one[closest].tolist(), other[closest].tolist(), strict=True):
            first, second = self.labels.item(a), self.labels.item(b)
            if first == second or not (self.active[a] and self.active[b]):
                continue
            # A line that has grown since is worth another try.
            pair = frozenset([(first, len(self.paths[first])), (second, len(self.paths[second]))])
            if pair not in tried:
                tried.add(pair)
                yield a, b

    def is_ruled_out(self, a: int, b: int, level: float) -> bool:
        """Whether something speaks against a link that chance or selection could have made."""
        first, second = self.labels[[a, b]]
        if self.is_group(first) and self.is_group(second):
            if self.chi_square[a, b] < level + max(self.caution, HUNDREDFOLD * self.makes_giant(first, second)):
                return True
            if self.expected and self.groups() <= self.expected:
                return True
        return self.drawn_away(a, b) or self.drawn_away(b, a)

    def join(self, level: float, groups_only: bool = False) -> bool:
        """Make the joins that links above `level` allow. Returns whether there were any."""
        before = len(self.paths)
        for a, b in self.candidates(level):
            first, second = self.labels[[a, b]]
            both_groups = self.is_group(first) and self.is_group(second)
            if groups_only and not both_groups:
                continue
            beyond_doubt = (
                self.solid[a] and self.solid[b] and beyond_selection(self.links.r[a, b], self.links.shared[a, b])
            )
            if not beyond_doubt and self.is_ruled_out(a, b, level):
                continue
            left, right = self.facing(a, b, both_groups), self.facing(b, a, both_groups)
            if left is not None and right is not None and self.borne_out(left, a, b, right):
                self.active[np.r_[self.paths[first], self.remove(second)]] = False
                self.order(first, np.concatenate([left, right[::-1]]), afresh=False)
            elif beyond_doubt or (both_groups and (left is None or right is None) and self.gain(a, b) > level):
                self.order(first, np.r_[self.paths[first], self.remove(second)])
        return len(self.paths) < before

    def join_likeliest(self, level: float) -> bool:
        """Join the two groups whose ends are most likely linked, if their link is above `level`."""
        ends = [
            (label, turned[self.closeness[turned, turned[self.solid[turned]][-1]] >= NEAR], turned)
            for label, path in self.paths.items()
            if self.is_group(label) and self.solid[path].any()
            for turned in (path, path[::-1])
        ]
        options = [
            (best - HUNDREDFOLD * self.makes_giant(first, second), first, second, left, right)
            for (first, a, left), (second, b, right) in combinations(ends, 2)
            if first != second and (best := self.chi_square[np.ix_(a, b)].max(initial=0)) > level
        ]
        if options:
            _, first, second, left, right = max(options, key=lambda option: option[0])
            self.remove(second)
            self.order(first, np.concatenate([left, right[::-1]]), afresh=False)
        return bool(options)

    def drop_shadows(self, level: float) -> bool:
        """Dissolve each small line that lies beside a larger one: its markers belong there, however noisy they are."""
        before = len(self.paths)
        weight = np.bincount(self.labels, self.size * self.active, len(self.labels))
        for label in sorted(self.paths, key=lambda label: weight[label]):
            path = self.paths[label]
            larger = self.active & (weight[self.labels] > 2 * weight[label])
            beside = (self.closeness[path] * (self.chi_square[path] > level) * larger).max(1)
            if beside.min() > 0 and (weight[label] < FEWEST_IN_GROUP or np.median(beside) > _SELECTED):
                self.active[self.remove(label)] = False
        return len(self.paths) < before

    def settle(self) -> None:
        # Stray markers have many ends, and must not raise the bar for groups.
        while self.join(_level(len(self.paths))) or self.join(_level(self.groups()), groups_only=True):
            pass


def join_lines(links: Links, size: np.ndarray, expected: int | None = None, caution: float = 0) -> Lines:
    """The linkage groups among nodes that hold `size` landmarks each.

    `expected` is a hint: doubtful joins stop at that number of groups, and above it weaker joins are made.
    `caution` is the further chi-square that every doubtful join of two groups needs.
    """
    joiner = _Joiner(links, size, expected or 0, caution)
    joiner.settle()
    joiner.admit_the_rest()
    joiner.settle()
    while joiner.drop_shadows(threshold(len(size), 0.1)):
        joiner.settle()
    level = _level(joiner.groups())
    while expected and joiner.groups() > expected and joiner.join_likeliest(threshold(1)):
        level = threshold(1)
    return Lines([trimmed(path, joiner.closeness, size, joiner.solid) for path in joiner.paths.values()], level)
