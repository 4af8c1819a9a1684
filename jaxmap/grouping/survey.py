"""Which markers segregate, and in which order to trust them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.errors import InputError
from jaxmap.genetics.evidence import Evidence, tiles
from jaxmap.runtime.parallel import in_parallel

_LEAST_SPREAD = 0.35  # a minor class of 3% in a backcross


class Survey(NamedTuple):
    ranked: np.ndarray
    """All markers, in an order that their columns' order does not affect, whose every start is a good sample."""
    usable: np.ndarray
    """The ranked markers that segregate."""
    call_rate: float
    notes: np.ndarray
    """For each marker, the reason to give if it ends up in no group."""


def _calls_and_spread(evidence: Evidence) -> np.ndarray:
    """(2, markers): each one's number of calls, and its `Scores.spread`."""

    def measure(markers: np.ndarray) -> np.ndarray:
        scores = evidence.scores(markers)
        return np.stack([scores.present.sum(1), scores.spread])

    everything = np.arange(len(evidence.genotypes.markers))
    return np.hstack(in_parallel(measure, list(tiles(everything, len(evidence.individuals)))))


def _by_merit(evidence: Evidence, calls: np.ndarray) -> np.ndarray:
    """Well-called markers tend to come early, and a second copy of any marker comes after all the first."""
    twins = evidence.twins
    grouped = np.argsort(twins, kind="stable")
    copy = np.empty(len(twins), int)
    copy[grouped] = np.arange(len(twins)) - np.searchsorted(twins[grouped], twins[grouped])
    merit = calls * np.random.default_rng(0).uniform(0.5, 1, len(twins))[twins]
    return np.lexsort((twins, -merit, copy))


def surveyed(evidence: Evidence) -> Survey:
    calls, spread = _calls_and_spread(evidence)
    ranked = _by_merit(evidence, calls)
    # A marker of one parent spans half the doses that one of both does.
    least = _LEAST_SPREAD / evidence.cross.strands
    usable = ranked[spread[ranked] > least]
    if len(usable) < 2:
        lost = len(evidence.genotypes.individuals) - len(evidence.individuals)
        raise InputError(
            f"{evidence.genotypes.source}: only {len(usable)} of the {len(ranked):,} markers segregate among the "
            f"{len(evidence.individuals):,} usable individuals, and a map needs two. Check the codes and the cross."
            + (f" Another {lost:,} are nearly empty, repeats or strays." if lost > 1 else "")
        )
    notes = np.full(len(calls), "unlinked", object)
    notes[spread <= least] = "nearly monomorphic"
    notes[spread < 1e-3] = "monomorphic"
    notes[calls == 0] = "empty"
    return Survey(ranked, usable, calls[usable].mean() / len(evidence.individuals), notes)
