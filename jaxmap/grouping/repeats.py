"""Tell a second sample of one individual from a sib that looks like it, by where their crossovers lie.

With few chromosomes some sibs are nearly the same by chance, so likeness proves nothing. But those sibs have few
crossovers, or have them in different places.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import comb

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.genotypes import MISSING
from jaxmap.genetics.notes import Note, Reason
from jaxmap.grouping.descent import descent_of, in_all_groups
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.strays import by_chance_in

_MARKERS = 200  # of each group: about two for each bin of its consensus


def _log_odds(family: Family, sketch: DraftGroup, columns: np.ndarray) -> np.ndarray:
    """For (2, pairs) columns: that one inheritance of this group gave the calls of both, and not two."""
    descent = descent_of(family, sketch)
    one, other = np.moveaxis(descent.logs[:, :, columns], 2, 0)
    together, *apart = descent.as_offspring(np.concatenate([one + other, one, other], 2)).reshape(3, -1)
    return together - sum(apart)


def _note(family: Family, markers: np.ndarray, first: int, later: int) -> Note:
    one, other = family.genotypes.calls[[first, later]][:, markers]
    same = (one == other)[(one != MISSING) & (other != MISSING)]
    similarity = {"similarity": float(same.mean())} if len(same) else {}
    return Note(Reason.REPEAT, {"of": family.genotypes.individuals[first], **similarity})


def by_crossovers(family: Family, sketches: Sequence[DraftGroup], lookalikes: dict[int, int]) -> dict[int, Note]:
    """Notes by row, for each of the `Suspects.lookalikes` that is a repeat. It names the first of all the copies."""
    rows, pairs = family.individuals, np.array(sorted(lookalikes.items()), int).reshape(-1, 2).T
    pairs = pairs[:, np.isin(pairs, rows).all(0)]
    if not pairs.size:
        return {}
    columns, enough = np.searchsorted(rows, pairs), by_chance_in(comb(len(rows), 2))
    odds = in_all_groups((_log_odds(family, sketch.rows(slice(_MARKERS)), columns) for sketch in sketches), enough)
    originals: dict[int, int] = {}
    for later, first in pairs[:, odds > enough].T.tolist():
        originals[later] = originals.get(first, first)
    markers = np.concatenate([sketch.markers[: sketch.sampled] for sketch in sketches])
    return {later: _note(family, markers, first, later) for later, first in originals.items()}
