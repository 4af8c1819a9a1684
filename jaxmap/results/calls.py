"""What the draws say of each call: the true genotype, and whether the call is wrong."""

from __future__ import annotations

from typing import Annotated

import numpy as np

from jaxmap.genetics.family import ByState, Family
from jaxmap.genetics.miscoding import chance_of_random, chance_of_wrong, miscoded
from jaxmap.inference.posterior import GroupPosterior


def state_probabilities(group: GroupPosterior) -> ByState:
    states = np.arange(group.draws[0].cross.states, dtype=np.int16)[:, None, None]
    counts = np.zeros((len(states), len(group.markers), group.draws[0].individuals), np.int16)
    for draw in group.draws:
        counts += draw.states()[draw.locus] == states
    return counts / np.float32(len(group.draws))


def genotype_probabilities(group: GroupPosterior, family: Family) -> ByState:
    """For the states of the stated cross."""
    probabilities, reported = state_probabilities(group), family.at(group.markers).alleles.reported
    return (
        probabilities
        if reported is None
        else np.einsum("smi,sri->rmi", probabilities, reported[..., family.individuals], dtype=np.float32)
    )


def miscall_probabilities(group: GroupPosterior, family: Family) -> Annotated[np.ndarray, "markers individuals"]:
    """That a call shows another genotype than the one inherited. NaN where it is missing."""
    family, extra = family.at(group.markers), family.errors.extra_miscoding
    failed, family = family.errors.failed(group.markers, family.individuals), family.with_errors(failures=())
    likelihood = family.with_errors(extra_miscoding=None, dropout=None).by_state(group.markers, group.coding)
    genotypes = family.genotype_counts(group.markers)[:, None].astype(np.float32)
    error = group.error[:, None].astype(np.float32) + (0 if extra is None else extra[family.individuals])
    error = np.where(failed, chance_of_wrong(1, genotypes), error)
    right = (1 - error) * likelihood / (miscoded(likelihood, chance_of_random(error, genotypes)) + 1e-30)
    return np.where(
        family.has_call(group.markers), (state_probabilities(group) * (1 - right)).sum(0).clip(0, 1), np.nan
    )
