"""Pair the lines of an outbred family, and put them on one scale, through the markers that show both meioses."""

from __future__ import annotations

from collections import Counter, defaultdict
from heapq import heappop, heappush

import numpy as np

from jaxmap.grouping.lines import Line

_SHARED = 0.3  # two lines of a chromosome share at least this part of the smaller one's two-parent markers
_KNOTS = 16  # about one for each 6 cM, over which the two scales keep their ratio
_ANCHORS = 3  # shared markers, the fewest that turn a line surely
_ON_LINE = 0.9  # of the closeness of those, or of a typical marker


def chromosomes(lines: list[Line], doubles: np.ndarray) -> list[list[Line]]:
    """Gather the lines that share markers, the best-supported pair first, so that a few paralogues join nothing."""
    groups, held = (
        [[line] for line in lines],
        [set(line.markers[np.isin(line.markers, doubles)].tolist()) for line in lines],
    )
    holders = defaultdict(set)
    for number, markers in enumerate(held):
        for marker in markers:
            holders[marker].add(number)

    def pairs(one: int) -> list[tuple[int, int, int]]:
        shared = Counter(other for marker in held[one] for other in holders[marker] - {one})
        return [
            (-count, min(one, other), max(one, other))
            for other, count in shared.items()
            if count >= _SHARED * min(len(held[one]), len(held[other]))
        ]

    waiting = sorted(pair for one in range(len(lines)) for pair in pairs(one))
    while waiting:
        if (pair := heappop(waiting)) not in pairs(pair[1]):  # one of them has grown or gone since
            continue
        _, one, other = pair
        for marker in held[other]:
            holders[marker] = holders[marker] - {other} | {one}
        groups[one], groups[other], held[one], held[other] = (
            groups[one] + groups[other],
            [],
            held[one] | held[other],
            set(),
        )
        for pair in pairs(one):
            heappush(waiting, pair)
    return [group for group in groups if group]


def _carried(position: np.ndarray, knots: np.ndarray, targets: np.ndarray, lot: np.ndarray) -> np.ndarray:
    """Interpolated, and unscaled past the ends. Where several knots coincide, `lot` says where among them."""
    first, last = (
        np.interp(position + nudge, knots + 1e-9 * np.arange(len(knots)), targets) for nudge in (-1e-6, 1e-6)
    )
    return first + lot * (last - first) + position - np.clip(position, knots[0], knots[-1])


def _merged(frame: Line, line: Line) -> Line:
    """Both on the mean of their scales, by matching the quantiles of the markers that they share."""
    _, here, there = np.intersect1d(frame.markers, line.markers, return_indices=True)
    closeness = np.minimum(abs(frame.closeness[here]), abs(line.closeness[there]))
    # A marker beyond the end of a line is laid at that end, and would pull it out of place.
    anchors = closeness >= _ON_LINE * min(np.sort(closeness)[-_ANCHORS:][0], 1)
    x, y = frame.position[here[anchors]], line.position[there[anchors]]
    sign = -1 if (x - x.mean()) @ (y - y.mean()) < 0 else 1
    levels = np.linspace(0, 1, min(len(x), _KNOTS))
    knots = np.quantile(x, levels), np.quantile(sign * y, levels)
    joint = (knots[0] + knots[1]) / 2
    lots = np.random.default_rng(0).random(len(frame.markers) + len(line.markers))
    one = _carried(frame.position, knots[0], joint, lots[: len(frame.markers)])
    other = _carried(sign * line.position, knots[1], joint, lots[len(frame.markers) :])
    # A shared marker is where the line that it fits better, and that tells it apart from its neighbours, puts it.
    weights = [
        part.closeness[rows] ** 8 * (np.ptp(ends) + 1e-3)  # halved 4 cM off the line
        for part, rows, ends in ((frame, here, knots[0]), (line, there, knots[1]))
    ]
    one[here] = other[there] = np.average([one[here], other[there]], 0, weights)
    both = np.r_[frame.markers, line.markers], np.r_[one, other], np.r_[frame.closeness, line.closeness]
    return Line(*both, frame.weight + line.weight).best_of_each()


def aligned(lines: list[Line]) -> Line:
    """The lines of one chromosome on one sex-averaged scale, those that order most markers first."""
    frame, *waiting = sorted(lines, key=lambda line: -line.weight * min(np.ptp(line.position) + 0.01, 1))
    while waiting:
        # A line that shares only a marker or two cannot be turned the right way, so it waits for more.
        shared = [min(np.isin(line.markers, frame.markers).sum(), _ANCHORS) for line in waiting]
        frame = _merged(frame, waiting.pop(int(np.argmax(shared))))
    return frame
