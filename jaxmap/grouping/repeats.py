"""Tell a second sample of one individual from a sib that looks like it, by where their crossovers lie.

With few chromosomes some sibs are nearly the same by chance, so likeness proves nothing. But those sibs have few
crossovers, or have them in different places.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import comb

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import Note
from jaxmap.grouping.consensus import binned_logs, consensus, forward
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.strays import by_chance_in, repeat_note

_MARKERS = 200  # of each group: about two for each bin of its consensus


def _log_likelihoods(logs: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Of each column of (states, bins, columns) `logs`, along a chain with the frequencies of `Consensus.pairs`."""
    emission, steps = np.exp(logs - logs.max(0)).swapaxes(0, 1), pairs / pairs.sum(2, keepdims=True)
    return logs.max(0).sum(0) + np.log(forward(pairs[0].sum(1), steps, emission)[1]).sum(0)


def _log_odds(family: Family, sketch: DraftGroup, columns: np.ndarray) -> np.ndarray:
    """For (2, pairs) columns: that one inheritance of this group gave the calls of both, and not two.

    The chain has the population's own frequencies, which neither distortion nor a stretched draft can make look rare.
    """
    some = sketch.rows(slice(_MARKERS))
    along = consensus(family, some)
    one, other = np.moveaxis(binned_logs(family, some, along)[:, :, columns], 2, 0)
    fits = _log_likelihoods(np.concatenate([one + other, one, other], 2), along.pairs + 1e-12)
    together, *apart = fits.reshape(3, -1)
    return together - sum(apart)


def by_crossovers(family: Family, sketches: Sequence[DraftGroup], lookalikes: np.ndarray) -> dict[int, Note]:
    """Notes by row, for the second of each two rows in (2, pairs) `lookalikes` that is a repeat of the first."""
    rows = family.individuals
    lookalikes = lookalikes[:, np.isin(lookalikes, rows).all(0)]
    if not lookalikes.size:
        return {}
    odds = np.sum([_log_odds(family, sketch, np.searchsorted(rows, lookalikes)) for sketch in sketches], 0)
    # Two sibs reach odds of x with a probability of at most 1/x.
    proven = lookalikes[:, odds > by_chance_in(comb(len(rows), 2))]
    return {later: repeat_note(family, first) for first, later in proven.T.tolist()}
