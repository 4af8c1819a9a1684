"""Name the clumps: the markers that are wrong together, by their miscalls or by their place on one read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from scipy.sparse import coo_array, csgraph
from scipy.special import pdtrc

from jaxmap.genetics.family import Family
from jaxmap.genetics.linkage import ALPHA
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.measures import some_miscalls

_NEIGHBOURS = 16  # on each side, along the map


def _wrong_together(family: Family, group: MappedGroup) -> Annotated[np.ndarray, "2 pairs"]:
    """Rows of neighbours that share most of their miscalls, and more than poor individuals alone explain."""
    wrong = some_miscalls(group.posterior, family) > 0.5
    order = np.argsort(group.positions.cm[: len(wrong)], kind="stable")
    wrong, counts = wrong[order], wrong.sum(1)[order]
    alike = ((wrong.sum(0) / max(counts.sum(), 1)) ** 2).sum()
    pairs = [np.zeros((2, 0), int)]
    for lag in range(1, min(_NEIGHBOURS + 1, len(wrong))):
        both, one, other = (wrong[:-lag] & wrong[lag:]).sum(1), counts[:-lag], counts[lag:]
        first = np.flatnonzero(2 * both > np.maximum(one, other))
        first = first[pdtrc(both[first] - 1, (alike * one * other)[first]) < ALPHA / _NEIGHBOURS]
        pairs.append(order[np.stack([first, first + lag])])
    return np.hstack(pairs)


def clumps(family: Family, groups: Sequence[MappedGroup], markers: int) -> Annotated[np.ndarray, "markers"]:
    """Numbered from 1 along the map, and NaN for a marker that is in none."""
    numbers, taken = np.full(markers, np.nan), 0
    for group in groups:
        columns = group.posterior.markers
        _, first, tag = np.unique(family.tags[columns], return_index=True, return_inverse=True)
        one, other = np.hstack([_wrong_together(family, group), [np.arange(len(columns)), first[tag]]])
        label = csgraph.connected_components(coo_array((np.ones(len(one)), (one, other)), (len(columns),) * 2), False)[
            1
        ]
        size = np.bincount(label)
        along = np.argsort(np.bincount(label, group.positions.cm) / size, kind="stable")
        along = along[size[along] > 1]
        number = np.full(len(size), np.nan)
        number[along], taken = taken + 1 + np.arange(len(along)), taken + len(along)
        numbers[columns] = number[label]
    return numbers
