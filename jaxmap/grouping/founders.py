"""Tell a parent, the F1 or an inbred line from an offspring that looks like one, by the multipoint likelihood.

On a small genome some offspring are of one genotype throughout, and nothing in their calls sets them apart.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import Note, Reason
from jaxmap.grouping.descent import descent_of, in_all_groups, log_likelihoods, wide_bins
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.strays import by_chance_in

_MARKERS = 64  # of each group: two or three for each of its bins
_A, _B, _EITHER, _F1, _INBRED = range(5)


def _log_odds(family: Family, sketch: DraftGroup) -> np.ndarray:
    """(kinds, individuals): each kind of impostor against an offspring, in one group."""
    cross, some = family.cross, sketch.rows(slice(_MARKERS))
    descent = descent_of(family, some, wide_bins(some))
    throughout = descent.logs.sum(1)
    fits = np.full((5, len(family.individuals)), -np.inf)
    fits[[_A, _B]] = throughout[[0, -1]]
    fits[_EITHER] = np.logaddexp(fits[_A], fits[_B]) - np.log(2)  # a parent, where each group's phase is a guess
    if len(cross.doses) == 3:
        fits[_F1] = throughout[1]
    if cross.has_many_heterozygotes:
        selfed = cross_named("ril").joint(cross.fraction_at_decay(np.diff(descent.along.position)))
        fits[_INBRED] = log_likelihoods(descent.logs[::2], selfed)
    return fits - descent.as_offspring(descent.logs)


def _proven(log_odds: np.ndarray) -> np.ndarray:
    """A mask. Where k individuals look alike, each needs a kth of the odds, for the same share of false alarms."""
    count, falling = len(log_odds), np.sort(log_odds)[::-1]
    return log_odds >= falling[falling > by_chance_in(count / np.arange(1, count + 1))].min(initial=np.inf)


def _side_by_side(log_odds: np.ndarray) -> np.ndarray:
    """(2, individuals) mask of an A next to a B, as tables list the parents. Each need bring only half the evidence."""
    like = log_odds > by_chance_in(2 * log_odds.shape[1]) / 2
    beside = np.pad(like[::-1], ((0, 0), (1, 1)))
    return like & (beside[:, :-2] | beside[:, 2:])


def by_genome(family: Family, sketches: Sequence[DraftGroup]) -> dict[int, Note]:
    """Notes by row, in a cross of inbred parents."""
    odds = in_all_groups((_log_odds(family, sketch) for sketch in sketches), by_chance_in(len(family.individuals)))
    proven = np.array([_proven(own) for own in odds])
    proven[[_A, _B]] |= _side_by_side(odds[[_A, _B]])
    notes = (
        Note(Reason.LIKE_A_PARENT, {"call": "A"}),
        Note(Reason.LIKE_A_PARENT, {"call": "H" if family.cross.is_plain_backcross else "B"}),
        Note(Reason.NO_CROSSOVERS),
        Note(Reason.HYBRID),
        Note(Reason.INBRED),
    )
    likeliest = np.where(proven, odds, -np.inf).argmax(0)
    return {int(family.individuals[column]): notes[likeliest[column]] for column in np.flatnonzero(proven.any(0))}
