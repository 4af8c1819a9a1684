"""Join outbred groups across wide gaps, on the evidence of both parents together.

A gap is in the meioses of both, so their links add up. A chance link is in one of them, or between the mother in one
group and the father in another.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import ALPHA, decay
from jaxmap.grouping.consensus import consensus
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.lines import AS_LINKED, FEWEST_IN_GROUP, HUNDREDFOLD, makes_giant
from jaxmap.grouping.outbred import phasing
from jaxmap.grouping.outbred.reordering import phased_in_best_order
from jaxmap.grouping.outbred.views import strands
from jaxmap.grouping.trimming import TIGHT

_POINTS = 7  # along a group, from end to end
_TIP = 0.1  # in units of `Cross.decay`: 5 cM, which covers the markers of one bad site


def _level(tests: float) -> float:
    """Like `linkage.threshold`, for two degrees of freedom."""
    return 2 * np.log(max(tests, 1) / ALPHA)


def _ends_level(groups: int) -> float:
    """One test for each pair of ends."""
    return _level(2 * groups * (groups - 1))


class _Piece(NamedTuple):
    sketch: DraftGroup
    values: np.ndarray
    """(points, parents, individuals): the standardised strands."""
    lead: float
    """The log odds that the first of them is the mother's."""


def _piece(family: Family, sketch: DraftGroup) -> _Piece:
    states = consensus(family, sketch).states
    points = np.linspace(0, states.shape[1] - 1, _POINTS).round().astype(int)
    values = np.stack([strand.values for strand in strands(states[:, points])], 1)
    return _Piece(sketch, values, phasing.mothers_lead(family, sketch.markers, sketch.coding))


def _linkage(one: list[_Piece], other: list[_Piece]) -> np.ndarray:
    """(one, points, other, points) chi-squares with two degrees of freedom."""
    a, b = (np.concatenate([piece.values for piece in pieces]) for pieces in (one, other))
    points, _, count = one[0].values.shape
    z = (a.reshape(-1, count) @ b.reshape(-1, count).T).reshape(len(a), 2, len(b), 2) / np.sqrt(count)
    # A few hk x hk markers cannot tell the two strands apart, and then the two tests are nearly one.
    overlap = np.clip(np.outer(*((side[:, 0] * side[:, 1]).mean(1) for side in (a, b))), -0.95, 0.95)
    straight, exchanged = (
        (x**2 - 2 * overlap * x * y + y**2) / (1 - overlap**2)
        for x, y in ((z[:, 0, :, 0], z[:, 1, :, 1]), (z[:, 0, :, 1], z[:, 1, :, 0]))
    )
    lead = np.minimum.outer(*(np.repeat([piece.lead for piece in pieces], points) for pieces in (one, other)))
    either = 2 * (np.logaddexp(straight / 2, exchanged / 2 - lead) - np.logaddexp(0, -lead))
    return either.reshape(len(one), points, len(other), points)


def _from_end(sketch: DraftGroup, end: int) -> np.ndarray:
    """Each marker's distance from the first end (0) or the last (-1)."""
    return sketch.position.max() - sketch.position if end else sketch.position - sketch.position.min()


def _borne_out(family: Family, piece: _Piece, end: int, other: _Piece, other_end: int) -> bool:
    """Whether the tip of `piece` is tightly linked to the rest, or the link holds without it.

    A site that mixes two loci lies far out at a tip. It links both, but leaves them as unrelated as they were.
    """
    distance = _from_end(piece.sketch, end)
    inner = distance > _TIP
    if not inner.any() or np.exp(-distance[inner].min()) > TIGHT:
        return True
    return _linkage([_piece(family, piece.sketch.rows(inner))], [other])[0, end, 0, other_end] > _level(1)


class _Bridge(NamedTuple):
    first: int
    first_end: int
    second: int
    second_end: int
    chi_square: float


def _likeliest(family: Family, pieces: list[_Piece], expected: int | None) -> _Bridge | None:
    """The best link between two ends, if any is good enough. One to a middle is from selection or a paralogue."""
    ends = [0, -1]
    tips = [piece._replace(values=piece.values[ends]) for piece in pieces]
    at_ends = _linkage(tips, tips)
    spans = np.array([np.ptp(piece.sketch.position) for piece in pieces])
    penalty = HUNDREDFOLD * makes_giant(spans[:, None] + spans, spans.max())
    needed = _ends_level(len(pieces)) + penalty
    if expected:
        is_group = np.array([len(piece.sketch.markers) >= FEWEST_IN_GROUP for piece in pieces])
        needed[np.outer(is_group, is_group)] = _level(1) if is_group.sum() > expected else np.inf
    eligible = at_ends > needed[:, None, :, None]
    merit = at_ends - penalty[:, None, :, None]
    for first, i, second, j in np.argwhere(eligible)[np.argsort(-merit[eligible], kind="stable")].tolist():
        link, one, other = at_ends[first, i, second, j], (pieces[first], ends[i]), (pieces[second], ends[j])
        if first >= second or link < AS_LINKED * _linkage([pieces[first]], [pieces[second]]).max():
            continue
        if _borne_out(family, *one, *other) and _borne_out(family, *other, *one):
            return _Bridge(first, ends[i], second, ends[j], link)
    return None


def _joined(family: Family, pieces: list[_Piece], bridge: _Bridge) -> _Piece:
    left, right = pieces[bridge.first].sketch, pieces[bridge.second].sketch
    gap = decay(np.sqrt(min(bridge.chi_square / (2 * len(family.individuals)), 1)))
    position = np.r_[-_from_end(left, bridge.first_end), gap + _from_end(right, bridge.second_end)]
    markers = np.r_[left.markers, right.markers]
    rows = np.sort(np.unique(markers, return_index=True)[1])  # a marker may be as close to one as to the other
    return _piece(family, phased_in_best_order(family, markers[rows], position[rows]))


def bridged(family: Family, sketches: list[DraftGroup], expected: int | None) -> tuple[list[DraftGroup], float]:
    """The sketches with their linked ends joined, and the chi-square that it took.

    Joins of two groups stop at `expected` groups, and above that number weaker ones are made.
    """
    pieces = [_piece(family, sketch) for sketch in sketches]
    weakest = np.inf
    while len(pieces) > 1 and (bridge := _likeliest(family, pieces, expected)):
        pieces[bridge.first], weakest = _joined(family, pieces, bridge), min(weakest, bridge.chi_square)
        del pieces[bridge.second]
    level = _ends_level(len(pieces))
    return [piece.sketch for piece in pieces], level if weakest > level else _level(1)
