"""Judge whole groups again: with all their markers, and once sampling has put their ends in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import threshold
from jaxmap.grouping.draft import DraftGroup, covering_first, tag_count
from jaxmap.grouping.evidence import FEWEST_IN_GROUP, HUNDREDFOLD
from jaxmap.grouping.frames import MOST_IN_FRAME
from jaxmap.grouping.joining import met, overlaid
from jaxmap.grouping.judging import CLEAR, Judge, Ruling
from jaxmap.grouping.lines import components, members
from jaxmap.grouping.pieces import Piece, gap_between, piece_of
from jaxmap.runtime.parallel import in_parallel

_PLAUSIBLE = 0.05  # the chance that a genome shows a refused join between two true ends
_WEAK = 2  # times the usual level, under which a join is worth a look
_NEARLY_FIXED = 0.75  # `Scores.spread`: a minor class of 17% in a backcross


class Decision(NamedTuple):
    """A join that was made or refused, but might have gone the other way."""

    markers: tuple[int, int]
    """One on each side."""
    chi_square: float
    ruling: Ruling


class Neighbour(NamedTuple):
    """The group that is most clearly linked to another, wherever along them."""

    group: int
    chi_square: float
    correlation: float


class _Gap(NamedTuple):
    group: int
    position: float
    chi_square: float
    needed: float


def _piece(family: Family, group: DraftGroup, doubtful: np.ndarray | None) -> Piece:
    if doubtful is not None and not doubtful[group.markers].all():
        group = group.rows(~doubtful[group.markers])
    return piece_of(family, covering_first(group).rows(slice(MOST_IN_FRAME)))


def _marker_at(piece: Piece, locus: int) -> int:
    return int(piece.group.markers[abs(piece.group.position - piece.position[locus]).argmin()])


class Review:
    """The markers of the mask `doubtful` go with their neighbours, and have no say."""

    def __init__(
        self, family: Family, groups: Sequence[DraftGroup], expected: int | None, doubtful: np.ndarray | None = None
    ) -> None:
        self.family, self.groups = family, groups
        self.judge = Judge(family, in_parallel(lambda group: _piece(family, group, doubtful), groups), expected)
        self.joins = self.judge.proposals()

    @cached_property
    def _weak_gaps(self) -> list[_Gap]:
        """Each side is weighed on its own, since the chain through both lends to one what it knows of the other."""
        judge, found = self.judge, []
        r, shared, chi_square = (table.diagonal(1) for table in judge.pairs)
        for locus in np.flatnonzero((np.diff(judge.loci.piece) == 0) & (chi_square < CLEAR * judge.level())):
            number, middle = int(judge.loci.piece[locus]), float(judge.loci.position[locus : locus + 2].mean())
            frame = judge.pieces[number].group
            sides = [frame.rows(side) for side in (frame.position < middle, frame.position >= middle)]
            if min(tag_count(self.family, side) for side in sides) >= FEWEST_IN_GROUP:
                gap = gap_between(self.family, piece_of(self.family, sides[0]), -1, piece_of(self.family, sides[1]), 0)
                needed = judge.level(precedents=judge.precedents(r[locus], shared[locus]))
                found += [_Gap(number, middle, gap.chi_square, needed)] * (gap.chi_square < _WEAK * judge.level())
        return found

    def joined(self) -> tuple[list[int], list[DraftGroup]]:
        """The groups that should be joined, and those that they make."""
        gone: list[int] = []
        new: list[DraftGroup] = []
        wholes = [piece._replace(group=group) for piece, group in zip(self.judge.pieces, self.groups, strict=True)]
        for numbers in members(components(self.judge.touching())):
            if len(numbers) > 1:
                gone += numbers.tolist()
                new.append(overlaid(self.family, [wholes[number] for number in numbers], self.judge.among(numbers)))
        spare = len(self.groups) - (self.judge.expected or 0)
        for join in self.joins:
            if (
                join.ruling is Ruling.JOINED
                and not set(join.pieces) & set(gone)
                and len(gone) - len(new) < max(spare, 1)
            ):
                gone += join.pieces
                new.append(met(wholes[join.pieces[0]], wholes[join.pieces[1]], join))
        return gone, new

    def revision(self) -> tuple[list[int], list[DraftGroup]]:
        """Like `joined`, with the groups that should be split."""
        gone, new = self.joined()
        spare = len(self.groups) - (self.judge.expected or 0)
        # A join stands unless it now falls well short, and an expected number of groups may have asked for less.
        broken = [gap for gap in self._weak_gaps if gap.chi_square < gap.needed - HUNDREDFOLD / 2]
        for gap in sorted(broken, key=lambda gap: gap.chi_square):
            if gap.group not in gone and not (self.judge.expected and spare + len(new) - len(gone) >= 0):
                group = self.groups[gap.group]
                gone.append(gap.group)
                new += [group.rows(group.position < gap.position), group.rows(group.position >= gap.position)]
        return gone, new

    def _made(self) -> Iterator[Decision]:
        for gap in self._weak_gaps:
            markers, _, position = self.groups[gap.group][:3]
            order = np.argsort(position, kind="stable")
            after = np.searchsorted(position[order], gap.position)
            yield Decision((int(markers[order[after - 1]]), int(markers[order[after]])), gap.chi_square, Ruling.JOINED)

    def _refused(self) -> Iterator[Decision]:
        judge, ends = self.judge, 2 * len(self.groups)
        for join in self.joins:
            one, other = (judge.pieces[number] for number in join.pieces)
            is_inner = join.ruling in (Ruling.INNER, Ruling.SELECTED)
            if not is_inner and join.gap.chi_square > threshold(ends * (ends - 2) / 2, _PLAUSIBLE):
                markers = _marker_at(one, join.meeting[0]), _marker_at(other, join.meeting[1])
                yield Decision(
                    markers, join.gap.chi_square, Ruling.WEAK if join.ruling is Ruling.JOINED else join.ruling
                )
            elif join.chi_square > judge.level_anywhere:
                markers = _marker_at(one, join.closest[0]), _marker_at(other, join.closest[1])
                yield Decision(markers, join.chi_square, join.ruling if is_inner else Ruling.INNER)

    def _distorted(self) -> Iterator[Decision]:
        """Where nearly every survivor has one genotype, the two sides are independent, and nothing can link them."""
        judge = self.judge
        ends = [
            (number, locus)
            for number, piece in enumerate(judge.pieces)
            for locus in {0, len(piece.position) - 1}
            if any(each.spread[locus] < _NEARLY_FIXED and each.present[locus].mean() > 0.5 for each in piece.strands)
            and np.ptp(piece.states[:, locus].mean(1) - self.family.cross.state_start) > 1 / 3  # not just unknown
        ]
        pairs = [
            (judge.gap(one, other, here, there).chi_square, (one, here), (other, there))
            for (one, here), (other, there) in combinations(ends, 2)
            if judge.apart[one, other]
        ]
        for chi_square, *sides in sorted(pairs, reverse=True):
            if set(sides) <= set(ends):
                ends = [end for end in ends if end not in sides]
                one, other = (_marker_at(judge.pieces[number], locus) for number, locus in sides)
                yield Decision((one, other), max(chi_square, 0), Ruling.DISTORTED)

    def decisions(self) -> list[Decision]:
        return [*self._made(), *self._refused(), *self._distorted()]

    def neighbours(self) -> Iterator[Neighbour]:
        """One for each group, if there are several."""
        piece, pairs = self.judge.loci.piece, self.judge.pairs
        for number in range(len(self.groups) if len(self.groups) > 1 else 0):
            outside = pairs.part(piece == number, piece != number)
            best = np.unravel_index(outside.chi_square.argmax(), outside.r.shape)
            yield Neighbour(
                int(piece[piece != number][best[1]]), float(outside.chi_square[best]), abs(float(outside.r[best]))
            )
