"""How likely an individual's calls along a drafted group are, if it is an offspring of the cross."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, NamedTuple

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.grouping.consensus import Consensus, binned_logs, consensus, forward
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.pieces import WIDTH

# The share of groups in which a sample belies what it is: no parent is quite pure, and calls err in clumps.
_ASTRAY = 0.05


def log_likelihoods(logs: Annotated[np.ndarray, "states bins columns"], pairs: np.ndarray) -> np.ndarray:
    """Of each column, along a chain with the frequencies of `Consensus.pairs`."""
    pairs = pairs + 1e-12
    emission, steps = np.exp(logs - logs.max(0)).swapaxes(0, 1), pairs / pairs.sum(2, keepdims=True)
    return logs.max(0).sum(0) + np.log(forward(pairs[0].sum(1), steps, emission)[1]).sum(0)


class Descent(NamedTuple):
    """The chain has the population's own frequencies, which neither distortion nor a long draft makes look rare."""

    along: Consensus
    logs: Annotated[np.ndarray, "states bins individuals"]

    def as_offspring(self, logs: np.ndarray) -> np.ndarray:
        return log_likelihoods(logs, self.along.pairs)


def wide_bins(sketch: DraftGroup) -> np.ndarray:
    """Positions as far apart as loci: enough where it matters what the states are, and not just where they change."""
    span = max(np.ptp(sketch.position), WIDTH)
    return sketch.position.min() + np.linspace(0, span, int(span / WIDTH) + 1)


def descent_of(family: Family, sketch: DraftGroup, position: np.ndarray | None = None) -> Descent:
    along = consensus(family, sketch, position=position)
    return Descent(along, binned_logs(family, sketch, along))


def in_all_groups(log_odds: Iterable[np.ndarray], enough: float) -> np.ndarray:
    """The sum of each group's log odds against an offspring, as far as it takes to settle every case either way.

    An offspring reaches odds of x with a probability of at most 1/x, wherever the sum stops.
    """
    total = np.zeros(())
    for own in log_odds:
        total = total + np.logaddexp(own + np.log1p(-_ASTRAY), np.log(_ASTRAY))
        if (abs(total) > enough).all():
            break
    return total
