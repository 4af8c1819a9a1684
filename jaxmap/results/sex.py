"""Find the sex chromosome of an outbred family, from recorded sexes or from hemizygous markers."""

from __future__ import annotations

from math import comb
from typing import NamedTuple

import numpy as np

from jaxmap.genetics import outbred
from jaxmap.genetics.linkage import threshold
from jaxmap.genetics.sexes import FEMALE, MALE
from jaxmap.inference.draws import evenly
from jaxmap.inference.posterior import GroupPosterior

_SYSTEMS = ("ZW", "XY")  # by the parent whose two homologues differ
_TIGHT = 0.8  # the least correlation of a sex-determining region with the recorded sexes
_CROSSOVERS = 1.5  # a marker with fewer between it and that region is sex-linked


class SexLinkage(NamedTuple):
    system: str
    linked: np.ndarray
    """bool, for each marker of the group."""


def _one_copy(group: GroupPosterior, parent: int) -> np.ndarray:
    """The markers that one homologue of a parent lacks, if too many for null alleles, which fall on either."""
    rows = np.flatnonzero(outbred.HEMIZYGOUS[group.coding, parent])
    second = outbred.ALLELES[group.coding[rows], parent, 1] == outbred.NULL
    most = rows[second == (2 * second.sum() > len(rows))]
    by_chance = 2 * sum(comb(len(rows), fewer) for fewer in range(len(rows) - len(most) + 1)) / 2 ** len(rows)
    return most if by_chance < 1e-3 and len(most) > 0.85 * len(rows) else rows[:0]


def sex_linkage(group: GroupPosterior, recorded: np.ndarray) -> SexLinkage | None:
    """From the `recorded` sexes of the individuals in use, which may all be unknown. None for an autosome."""
    sexes = (recorded == MALE).astype(np.float32) - (recorded == FEMALE)
    draws, known = evenly(group.draws, 8), np.count_nonzero(sexes)
    for parent, system in enumerate(_SYSTEMS):
        hemizygous = _one_copy(group, parent)
        if not len(hemizygous) and np.ptp(sexes) < 2:
            continue
        strand = np.zeros((len(group.markers), len(sexes)), np.float32)
        for draw in draws:
            strand += (2 * draw.strand_states()[parent, draw.locus] - 1) / np.float32(len(draws))
        if len(hemizygous):
            agreement = strand @ np.sign(strand[hemizygous].sum(0))
        else:
            agreement = abs(strand @ sexes)
            r = abs(np.corrcoef(strand[agreement.argmax(), sexes != 0], sexes[sexes != 0])[0, 1])
            if not (r > _TIGHT and known * r**2 > threshold(100)):
                continue
        linked = agreement > agreement.max() - 2 * _CROSSOVERS
        linked[hemizygous] = True
        return SexLinkage(system, linked)
    return None
