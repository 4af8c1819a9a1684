"""Retype the markers that a file gives to one parent, but that are dominant in both, as with a null allele in each.

They segregate 3:1. Taken as stated, they fit nowhere but past the end of a group.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.genotypes import MISSING, OUTBRED_CALLS
from jaxmap.grouping.consensus import MISCODING, consensus
from jaxmap.grouping.draft import DraftGroup
from jaxmap.runtime.parallel import in_parallel

_SKEWED = 0.625  # halfway from 1:1 to 3:1
_ODDS = np.log(100)  # against a stated type being wrong
_RECESSIVE = OUTBRED_CALLS["hkxhk"]["kk"]
_DOMINANT = OUTBRED_CALLS["hkxhk"]["h-"]
_OF_ONE_PARENT = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]], np.float32)


def _rarer(family: Family, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where markers with two classes have the rarer call, and where the commoner."""
    calls = family.calls(markers)
    one = (calls == calls.max(1, keepdims=True)) & (calls != MISSING)
    other = (calls != MISSING) & ~one
    is_rarer = (one.sum(1) < other.sum(1))[:, None]
    return np.where(is_rarer, one, other), np.where(is_rarer, other, one)


def _dominant(family: Family, group: DraftGroup) -> np.ndarray:
    """Markers whose rarer call is that of a single state somewhere along the group, more likely than of two."""
    rare, common = _rarer(family, group.markers)
    skewed = (family.genotype_counts(group.markers) == 2) & (common.sum(1) > _SKEWED * (rare | common).sum(1))
    if not skewed.any() or (~skewed).sum() < 2:
        return np.zeros(0, int)
    states = consensus(family, group.rows(~skewed)).states

    def best(patterns: np.ndarray, slack: float) -> np.ndarray:
        expected = slack + (1 - 2 * slack) * np.tensordot(patterns, states, 1).reshape(-1, states.shape[2])
        return (rare[skewed] @ np.log(expected).T + common[skewed] @ np.log1p(-expected).T).max(1)

    # As stated, a marker may lie well beyond the others.
    stated = np.max([best(_OF_ONE_PARENT, slack) for slack in np.geomspace(MISCODING, 0.4, 5)], 0)
    return group.markers[skewed][best(np.eye(4, dtype=np.float32), MISCODING) > stated + _ODDS]


def retyped(family: Family, groups: Sequence[DraftGroup]) -> tuple[Family, np.ndarray]:
    """The family with those markers as hk x hk, and their columns."""
    genotypes = family.genotypes
    if genotypes.segregation is None or not groups:
        return family, np.zeros(0, int)
    if not len(markers := np.concatenate(in_parallel(lambda group: _dominant(family, group), groups))):
        return family, markers
    rare, common = _rarer(Family(genotypes, family.alleles, np.arange(len(genotypes.calls))), markers)
    calls, segregation = genotypes.calls.copy(), genotypes.segregation.copy()
    calls[:, markers], segregation[markers] = (rare * _RECESSIVE + common * _DOMINANT).T, "hkxhk"
    note = (
        f"Retyped {len(markers):,} markers of one parent as hk x hk, since their neighbours show them to be dominant."
    )
    restated = replace(genotypes, calls=calls, segregation=segregation, notes=(*genotypes.notes, note))
    return replace(family, genotypes=restated), markers
