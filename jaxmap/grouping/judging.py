"""Which pieces are parts of one chromosome.

Significance alone merges chromosomes: selection, relatedness and paralogues all correlate loci that are not linked.
Linkage differs from these in shape, since two parts of a chromosome are independent given the ends that meet.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from scipy.special import rel_entr

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import Links, links, threshold
from jaxmap.genetics.notes import Reason, note_on
from jaxmap.grouping.draft import tag_count
from jaxmap.grouping.evidence import (
    ENOUGH,
    FALSE_JOINS,
    FEWEST_IN_GROUP,
    HUNDREDFOLD,
    RARELY,
    SELECTED,
    TIGHT,
    are_mixtures,
    beyond_selection,
    inflation,
)
from jaxmap.grouping.pieces import WIDTH, Gap, Piece, gap_between, loci_links, loci_of

_LENGTH_SD = 0.25  # of the logs of a genome's chromosome lengths, which makes a join to a giant suspect
_SHORTEST = 1.0  # in units of `Cross.decay`: the 50 cM of one crossover in each bivalent
_PASSED_OVER = 6.0  # the chi-square for each locus past the meeting: odds of 1 to 20 that it is bad or misplaced
CLEAR = 3  # times the usual level, from which a join is past all doubt
_MOST_PRECEDENTS = 10  # which raise the chance of a false join to 5%
_INNER = 2 * HUNDREDFOLD  # against a link of two inner loci: few genomes have one, and there are many such pairs


class Ruling(Enum):
    """The values stand in `summary.json`."""

    JOINED = "joined"
    SELECTED = "selected"
    INNER = "inner"
    WEAK = "weak"
    GIANT = "giant"
    EXPECTED = "expected"
    DISTORTED = "distorted"


class Join(NamedTuple):
    """One that is proposed."""

    pieces: tuple[int, int]
    meeting: tuple[int, int]
    """The locus of each at which they would meet."""
    last: tuple[bool, bool]
    """Whether that is towards the last end of each."""
    gap: Gap
    closest: tuple[int, int]
    """The loci that are most clearly linked, wherever they lie."""
    chi_square: float
    """Of those."""
    ruling: Ruling


def _argmax(table: np.ndarray) -> tuple[int, int]:
    return divmod(int(table.argmax()), table.shape[1])


def _is_last(linked: np.ndarray, locus: int) -> bool:
    """Whether the locus is nearer the last end or, from the very middle, that end is the more linked."""
    return bool(2 * locus > len(linked) - 1 or (2 * locus == len(linked) - 1 and linked[-1] > linked[0]))


def _next_inwards(linked: np.ndarray, locus: int, last: bool) -> float:
    return linked[np.clip(locus + (-1 if last else 1), 0, len(linked) - 1)]


class Judge:
    """The links among some pieces. `expected` is a hint at the number of groups, which settles doubtful joins."""

    def __init__(self, family: Family, pieces: Sequence[Piece], expected: int | None) -> None:
        self.family, self.pieces, self.expected = family, pieces, expected
        self.loci = loci_of(pieces)
        self.size = np.array([tag_count(family, piece.group) for piece in pieces])
        self.is_group = self.size >= FEWEST_IN_GROUP
        self.spans = np.array([np.ptp(piece.position) for piece in pieces])
        self.starts = np.searchsorted(self.loci.piece, np.arange(len(pieces) + 1))
        arms = [note_on(piece.group.notes, Reason.ARM) for piece in pieces]
        cross = np.array([-number if arm is None else arm.details["translocation"] for number, arm in enumerate(arms)])
        self.apart = cross[:, None] != cross  # the arms of one translocation are tied as closely as a line is
        self._gaps: dict[tuple[int, ...], Gap] = {}
        self.pairs = loci_links(self.loci, np.array([piece.lead for piece in pieces]))

    def among(self, numbers: np.ndarray) -> Links:
        rows = np.flatnonzero(np.isin(self.loci.piece, numbers))
        return self.pairs.part(rows, rows)

    def _block(self, one: int, other: int) -> tuple[slice, slice]:
        return slice(*self.starts[one : one + 2]), slice(*self.starts[other : other + 2])

    def _most(self, table: Annotated[np.ndarray, "loci loci"]) -> Annotated[np.ndarray, "pieces pieces"]:
        return np.maximum.reduceat(np.maximum.reduceat(table, self.starts[:-1], 1), self.starts[:-1], 0) * self.apart

    def _in_most_loci(self, mask: np.ndarray) -> Annotated[np.ndarray, "pieces"]:
        return 2 * np.bincount(self.loci.piece, mask) > np.diff(self.starts)

    @cached_property
    def _by_strand(self) -> list[Links]:
        return [self.pairs] if len(self.loci.strands) == 1 else list(map(links, self.loci.strands))

    @cached_property
    def inflation(self) -> Annotated[np.ndarray, "loci loci"]:
        return inflation(self._by_strand[0], self.loci.piece[:, None] != self.loci.piece, (1 + self.spans).sum())

    def level(self, strays: bool = False, precedents: float = 1) -> float:
        """The chi-square that a join needs. Strays have many ends, which must not raise the bar for groups."""
        ends = 2 * (len(self.pieces) if strays else int(self.is_group.sum()))
        return threshold(ends * (ends - 2) / 2 / precedents, FALSE_JOINS)

    def precedents(self, r: float, shared: float) -> float:
        """The map's own gaps are the prior: each that could have given such a link makes it the more credible.

        That speaks against chance alone, and so not for a link that selection or a rearrangement could give as well.
        """
        if abs(r) <= SELECTED:
            return 1
        widths = np.diff(self.loci.position)[np.diff(self.loci.piece) == 0]
        seen, expected = (1 - abs(r)) / 2, -np.expm1(-widths) / 2
        likelihoods = np.exp(-shared * (rel_entr(seen, expected) + rel_entr(1 - seen, 1 - expected)))
        return min(1 + likelihoods.sum(), _MOST_PRECEDENTS)

    def gap(self, one: int, other: int, here: int, there: int) -> Gap:
        if (key := (one, other, here, there)) not in self._gaps:
            self._gaps[key] = gap_between(self.family, self.pieces[one], here, self.pieces[other], there)
        return self._gaps[key]

    def _defies_linkage(self, one: int, other: int) -> bool:
        block = self._block(one, other)
        closest = _argmax(self.pairs.chi_square[block])
        # Past what selection gives, only a paralogue is left to suspect, and real calls never fit perfectly.
        needed = threshold(1) + HUNDREDFOLD * beyond_selection(
            Links._make(table[block][closest] for table in self.pairs)
        )
        return self.gap(one, other, *closest).misfit > needed + 2 * (self.family.cross.states - 1)  # its parameters

    def _linked_to(self, others: Annotated[np.ndarray, "pieces pieces"]) -> tuple[np.ndarray, np.ndarray]:
        """The loci of the pieces that are linked to any of their `others`, each with a mask of those others' loci."""
        piece = self.loci.piece
        rows = np.flatnonzero((others & self._linked_at_all).any(1)[piece])
        return rows, others[np.ix_(piece[rows], piece)]

    @cached_property
    def _linked_at_all(self) -> Annotated[np.ndarray, "pieces pieces"]:
        return self._most(self.pairs.chi_square) > threshold(len(self.loci.piece))

    def mixtures(self) -> np.ndarray:
        """A mask of the pieces whose loci are mostly mixtures of two larger pieces."""
        (rows, larger), mixed = self._linked_to(self.size > self.size[:, None]), np.zeros(len(self.loci.piece), bool)
        for pairs in self._by_strand:
            mixed[rows] |= are_mixtures(Links._make(table[rows] for table in pairs), pairs, self.loci.piece, larger)
        return self._in_most_loci(mixed)

    def shadows(self, anywhere: bool) -> np.ndarray:
        """A mask of the pieces that lie along a much larger one: their markers belong there, however noisy they are.

        Unless `anywhere`, only beside the inner loci of a piece that has markers enough.
        """
        piece, beside = self.loci.piece, np.zeros(len(self.loci.piece))
        rows, larger = self._linked_to(
            (self.size > 2 * self.size[:, None]) & self.apart & (anywhere or self.size >= ENOUGH)
        )
        chi_square, index = self.pairs.chi_square[rows], np.arange(len(rows))
        closeness = abs(self.pairs.r[rows]) * (larger & (chi_square > threshold(len(piece)) * self.inflation[rows]))
        best = closeness.argmax(1)
        to_ends = chi_square[index, np.stack([self.starts[piece[best]], self.starts[piece[best] + 1] - 1])].max(0)
        beside[rows] = closeness[index, best] * (anywhere or chi_square[index, best] - to_ends > HUNDREDFOLD)
        everywhere = np.minimum.reduceat(beside, self.starts[:-1]) > 0
        # Selection too can link the whole of a short chromosome, but not so closely.
        return everywhere & (self._in_most_loci(beside > SELECTED) | ~self.is_group | (self.spans < WIDTH))

    @property
    def level_anywhere(self) -> float:
        """The chi-square that a link of any two loci needs."""
        return threshold(len(self.loci.piece) ** 2 / 2, RARELY)

    def linked(self) -> Annotated[np.ndarray, "pieces pieces"]:
        return self._most(self.pairs.chi_square > self.level_anywhere * self.inflation)

    def touching(self) -> Annotated[np.ndarray, "pieces pieces"]:
        """Those that are tightly linked, and for each of the rest the closest other, if only linkage can tie them."""
        certain = self.pairs.chi_square > self.level_anywhere
        closeness = self._most(abs(self.pairs.r) * (beyond_selection(self.pairs) & certain))
        touching = closeness > TIGHT
        for one in np.flatnonzero(closeness.any(1) & ~touching.any(1)).tolist():
            other = int(closeness[one].argmax())
            touching[one, other] = not self._defies_linkage(*sorted((one, other)))
        return touching

    def _giant(self, one: int, other: int, gap: Gap) -> float:
        """The chi-square against a chromosome so much longer than the second longest; the first may be a freak."""
        usual, parts = max(np.sort(self.spans)[-2], _SHORTEST), self.spans[[one, other]]
        joined, longer = (
            np.log(np.maximum(np.array([parts.sum() + gap.width, parts.max()]) / usual, 1)) / _LENGTH_SD
        ) ** 2
        return min(joined - longer, HUNDREDFOLD)

    def proposal(self, one: int, other: int, floor: float | None = None) -> Join:
        """With a `floor`, that is all the chi-square that the join needs."""
        block, both_groups = self._block(one, other), self.is_group[[one, other]].all()
        deflation = self.inflation[block].mean()
        table = self.pairs.chi_square[block] / deflation
        # An end may be a bad marker, or out of order, so the pieces may meet short of their ends, at a price.
        price = _PASSED_OVER * np.add.outer(*(np.minimum(each, each[::-1]) for each in map(np.arange, table.shape)))
        here, there = meeting = _argmax(table - price)
        last = _is_last(table[:, there], here), _is_last(table[here], there)
        ends = last[0] * (len(table) - 1), last[1] * (table.shape[1] - 1)
        gaps = {
            loci: gap._replace(chi_square=float(gap.chi_square / deflation - price[loci]))
            for loci in dict.fromkeys([ends, meeting])
            for gap in [self.gap(one, other, *loci)]
        }
        inner = table.max() - (table - price)[meeting]
        here, there = meeting = max(gaps, key=lambda loci: gaps[loci].chi_square)
        gap = gaps[meeting]

        precedents = self.precedents(self.pairs.r[block][meeting], self.pairs.shared[block][meeting])
        needed = floor or self.level(not both_groups, precedents)
        giant = self._giant(one, other, gap) if both_groups and not floor else 0
        # One marker that reads both ends would link them too, but leave the loci behind them unrelated.
        behind = min(_next_inwards(table[:, there], here, last[0]), _next_inwards(table[here], there, last[1]))
        is_enough = self.is_group.sum() <= (self.expected or 0)
        rulings = {
            Ruling.SELECTED: table.max() > needed and self._defies_linkage(one, other),
            Ruling.INNER: inner > _INNER,
            Ruling.WEAK: gap.chi_square < needed,
            Ruling.GIANT: gap.chi_square < needed + giant or behind < giant,
            Ruling.EXPECTED: both_groups and is_enough and gap.chi_square < CLEAR * self.level(),
        }
        ruling = next((ruling for ruling, holds in rulings.items() if holds), Ruling.JOINED)
        return Join((one, other), meeting, last, gap, _argmax(table), float(table.max()), ruling)

    def proposals(self, strays: bool = False, floor: float | None = None) -> list[Join]:
        """For each two groups with a notable link, the likeliest first. With `strays`, for the other pairs."""
        scaled = self.pairs.chi_square / self.inflation
        strength, ends = np.triu(self._most(scaled), 1), np.r_[self.starts[:-1], self.starts[1:] - 1]
        at_ends = scaled[np.ix_(ends, ends)].reshape(2, len(strength), 2, -1).max((0, 2))
        level = floor or self.level(strays)
        # Precedents lower the bar, and the likelihood can see more than a correlation does.
        worthy = (strength > level) | ((at_ends > level / 2) & (strength > 0))
        one, other = np.nonzero(worthy & (np.outer(self.is_group, self.is_group) != strays))
        joins = [self.proposal(*pair, floor) for pair in zip(one.tolist(), other.tolist(), strict=True)]
        return sorted(
            joins, key=lambda join: self._giant(join.pieces[0], join.pieces[1], join.gap) - join.gap.chi_square
        )
