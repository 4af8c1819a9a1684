"""An outbred family as two backcrosses, one for each parent's meioses: the pseudo-testcross."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jaxmap.genetics.genotypes import AA, AB, AC, AD, BC, BD, MISSING, Genotypes

_FIRST_ALLELE = {"mother": AC | AD, "father": AC | BC}
_ONLY = {"mother": "lmxll", "father": "nnxnp"}
_BOTH = ("abxcd", "efxeg")


def pseudo_testcrosses(genotypes: Genotypes, segregation: np.ndarray) -> tuple[dict[str, Genotypes], np.ndarray]:
    """Each parent's backcross, and the markers in neither. A marker in both has the parent added to its name."""
    both, sides = np.isin(segregation, _BOTH), {}
    for parent, first in _FIRST_ALLELE.items():
        chosen = both | (segregation == _ONLY[parent])
        side = genotypes.select(markers=chosen)
        has_first, has_second = side.calls & first > 0, side.calls & ((AC | AD | BC | BD) ^ first) > 0
        calls = np.where(has_first == has_second, MISSING, np.where(has_first, AA, AB)).astype(np.int8)
        names = np.where(both[chosen], side.markers + f" ({parent})", side.markers)
        if chosen.sum() > 1:
            sides[parent] = replace(
                side, calls=calls, markers=names, cross="bc", segregation=None, parents=None, dropped={}
            )
    return sides, genotypes.markers[~both & ~np.isin(segregation, [_ONLY[parent] for parent in sides])]
