"""The dropout of nearly inbred lines, in which few reads make a heterozygous stretch a mix of A and B.

Taken for crossovers, that mix sorts the markers by their calls in one line. Such stretches are too rare to learn a
rate for each marker, so one rate comes from the calls beside those that are H.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from scipy.special import logit, pdtrc

from jaxmap.genetics.family import Family
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, SWAPPED
from jaxmap.genetics.linkage import ALPHA
from jaxmap.genetics.miscoding import Dropout
from jaxmap.grouping.draft import DraftGroup

_PLAIN = 0.4  # short stretches between A and B pass for a lower rate


def _neighbours(family: Family, group: DraftGroup) -> Annotated[np.ndarray, "2 3"]:
    """Of calls that are H, and of the rest: their number, those before an H, and those between an A and a B."""
    group = group.rows(np.argsort(group.position[: group.sampled], kind="stable"))
    calls = family.calls(group.markers)
    calls[group.coding == 1] = SWAPPED[calls[group.coding == 1]]
    calls = calls.T[calls.T != MISSING]
    is_h = calls[1:-1] == AB
    events = np.ones_like(is_h), calls[2:] == AB, calls[:-2] ^ calls[2:] == AA | BB
    return np.array([[np.count_nonzero(kind & event) for event in events] for kind in (is_h, ~is_h)])


def with_hidden_heterozygotes(family: Family, groups: Sequence[DraftGroup]) -> Family:
    """For a dense map. At a rate d, a call in such a stretch is before an H at 1 - d, and between A and B at d² / 2."""
    (count, *seen), (others, *elsewhere) = np.sum([_neighbours(family, group) for group in groups], 0)
    expected = np.array(elsewhere) * count / max(others, 1)
    if pdtrc(seen, expected + 1).max() > ALPHA:
        return family
    again, mixed = seen - expected
    if (rate := 2 / (1 + np.sqrt(1 + 2 * again / mixed))) < _PLAIN:
        return family
    individuals, markers = family.genotypes.calls.shape
    by_marker = np.full(markers, logit(rate), np.float32)
    return family.with_errors(dropout=Dropout(by_marker, np.zeros(individuals, np.float32)))
