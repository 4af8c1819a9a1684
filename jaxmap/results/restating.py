"""Restate the markers whose stated type has the parents the wrong way round, so that exports need not know."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxmap.genetics import outbred
from jaxmap.genetics.family import Family
from jaxmap.inference.posterior import GroupPosterior

_EXCHANGED_TYPES = {"lmxll": "nnxnp", "nnxnp": "lmxll"}


def as_inherited(family: Family, groups: Sequence[GroupPosterior]) -> tuple[Family, Sequence[GroupPosterior]]:
    genotypes = family.genotypes
    exchanged = [outbred.is_exchanged(group.coding) for group in groups]
    if genotypes.segregation is None or not any(rows.any() for rows in exchanged):
        return family, groups
    wrong = np.concatenate([group.markers[rows] for group, rows in zip(groups, exchanged, strict=True)])
    calls, segregation, notes = genotypes.calls.copy(), genotypes.segregation.copy(), genotypes.notes
    calls[:, wrong] = outbred.CALLS_EXCHANGED[calls[:, wrong]]
    segregation[wrong] = [_EXCHANGED_TYPES.get(name, name) for name in segregation[wrong]]
    if count := np.count_nonzero(segregation[wrong] != "hkxhk"):
        notes += (f"At {count:,} markers the progeny show that the stated type has mother and father exchanged.",)
    restated = [
        replace(group, coding=group.coding - np.int8(outbred.PHASES) * rows)
        for group, rows in zip(groups, exchanged, strict=True)
    ]
    return replace(family, genotypes=replace(genotypes, calls=calls, segregation=segregation, notes=notes)), restated
