"""What the draws say of each call: the true genotype, and whether the call is wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.genotypes import MISSING, SWAPPED
from jaxmap.inference.draws import Draw
from jaxmap.inference.posterior import GroupPosterior


def state_probabilities(draws: Sequence[Draw], markers: slice, evidence: Evidence) -> np.ndarray:
    """float32 (states, markers, individuals), for a slice of a group's markers."""
    individuals, states = len(evidence.individuals), np.arange(evidence.cross.states, dtype=np.int8)[:, None, None]
    counts = np.zeros((len(states), len(draws[0].locus[markers]), individuals), np.int16)
    for draw in draws:
        counts += draw.states(individuals)[draw.locus[markers]] == states
    return counts / np.float32(len(draws))


def miscall_probabilities(
    group: GroupPosterior, draws: Sequence[Draw], markers: slice, evidence: Evidence
) -> np.ndarray:
    """float32 (markers, individuals): that a call shows another genotype than the one inherited. NaN where missing."""
    columns = group.markers[markers]
    extra = evidence.extra_miscoding
    as_called = (
        evidence
        if extra is None and evidence.dropout is None
        else replace(evidence, extra_miscoding=None, dropout=None)
    )
    share = as_called.by_state(columns, group.coding[markers])
    error, classes = (
        values[:, None].astype(np.float32) for values in (group.error[markers], evidence.classes(columns))
    )
    error = error if extra is None else error + extra[evidence.individuals]
    wrong = error * (1 - share) / (classes - 1)
    probability = (state_probabilities(draws, markers, evidence) * wrong / (wrong + (1 - error) * share + 1e-30)).sum(0)
    return np.where(evidence.has_call(columns), probability, np.nan)


def phased_calls(evidence: Evidence, columns: np.ndarray, coding: np.ndarray) -> np.ndarray:
    """int8 (markers, individuals): the observed calls in phase. In an outbred family, the states that each allows."""
    if evidence.is_outbred:
        called = Evidence(
            replace(evidence.genotypes, reads=None, likelihoods=None), evidence.cross, evidence.individuals
        )
        allowed = called.by_state(columns, coding) > 0
        return np.where(allowed.all(0), MISSING, np.packbits(allowed, 0, "little")[0]).astype(np.int8)
    observed = evidence.genotypes.calls[np.ix_(evidence.individuals, columns)].T
    swap = SWAPPED if evidence.doses[-1] == 2 else np.array([0, 2, 1, 3], np.int8)
    return np.where(coding[:, None] == 1, swap[observed], observed)
