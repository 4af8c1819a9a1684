"""A phased sketch of the landmarks of each outbred group, against which all markers are then laid."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.lines import FEWEST_IN_GROUP, HUNDREDFOLD
from jaxmap.grouping.nodes import pool
from jaxmap.grouping.outbred.alignment import aligned, chromosomes
from jaxmap.grouping.outbred.bridging import bridged
from jaxmap.grouping.outbred.parental import Line, lines_of
from jaxmap.grouping.outbred.reordering import phased_in_best_order
from jaxmap.grouping.outbred.views import View, Views

ENOUGH = 50  # markers that frame a group without help
_MOST = 300  # markers of a frame, which are phased one after another
_CLOSE = 0.7  # markers with less `Line.closeness` are the first to be left out


def _count(groups: list[list[Line]], fewest: int) -> int:
    """Of the groups with at least so many markers. One marker may be on several lines."""
    return sum(len(np.unique(np.concatenate([line.markers for line in group]))) >= fewest for group in groups)


def _groups(seen: Views, caution: float) -> list[list[Line]]:
    """The lines of each chromosome. `caution` is that of `join_lines`."""
    lines = [] if seen.single_nodes is None else lines_of(seen.single_nodes, seen.single, caution, seen.double)
    if seen.match_nodes is not None:
        lines += lines_of(seen.match_nodes, seen.match, caution, meioses=2)
    groups = chromosomes(lines, seen.double.markers)
    if seen.match_nodes is None or seen.mostly_single:
        return groups
    # Matches fade twice as fast as doses, and dominant markers hardly show them, so their lines may be in pieces.
    with_doses = chromosomes(lines + lines_of(pool(seen.double.scores), seen.double, caution), seen.double.markers)
    return with_doses if _count(with_doses, 2) < _count(groups, 2) else groups


def _is_dominant(family: Family, markers: np.ndarray) -> np.ndarray:
    """Whether most of each marker's calls leave only one class out."""
    calls = family.calls(markers)
    vague = np.bitwise_count(calls) == np.where(family.kinds[markers] > 0, 3, 2)[:, None]
    return 2 * vague.sum(1) > np.count_nonzero(calls, axis=1)


def _phased(family: Family, lines: list[Line], ranked: np.ndarray) -> list[DraftGroup]:
    """From one line for each chromosome, whose markers are places in `ranked`."""
    # A marker that two groups have in sight belongs to the one that it is closer to.
    closest = np.zeros(len(ranked))
    for line in lines:
        np.maximum.at(closest, line.markers, line.closeness)
    sketches = []
    for line in lines:
        rows = np.flatnonzero(line.closeness >= closest[line.markers])
        # A few dominant markers that are laid wrongly can agree on a wrong type, and would then hold each other there.
        plain = rows[~_is_dominant(family, ranked[line.markers[rows]])]
        rows = plain if len(plain) >= ENOUGH else rows
        rows = rows[np.lexsort((line.markers[rows], line.closeness[rows] < _CLOSE))][:_MOST]
        if len(rows) > 1:
            sketches.append(phased_in_best_order(family, ranked[line.markers[rows]], line.position[rows]))
    return sketches


def frames(family: Family, seen: Views, ranked: np.ndarray, expected: int | None) -> tuple[list[DraftGroup], float]:
    """The sketches, and the chi-square that joined two groups."""
    rank = np.argsort(ranked)  # stands for a marker here, so that the order of the columns settles no tie
    single, double, match = (View(rank[view.markers], view.scores) for view in (seen.single, seen.double, seen.match))
    seen = seen._replace(single=single, double=double, match=match)
    # One parent's lines make only the clear joins. The doubtful ones wait for the evidence of both.
    groups = _groups(seen, HUNDREDFOLD)
    if expected and _count(groups, FEWEST_IN_GROUP) < expected:
        groups = _groups(seen, np.inf)
    lines = [line for line in map(aligned, groups) if len(line.markers) > 1]
    return bridged(family, _phased(family, lines, ranked), expected)
