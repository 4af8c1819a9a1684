"""The gaps between a group's bins: their intervals, and the widest on each parent's map."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.genetics.crosses import MapFunction
from jaxmap.genetics.family import Family
from jaxmap.inference.draws import evenly
from jaxmap.inference.parents import measured
from jaxmap.inference.positions import INTERVAL
from jaxmap.results.estimate import MappedGroup

_DRAWS, _FEWEST_DRAWS = 400, 40
_MOST_CELLS = 2**21  # of draws by bins, above which fewer draws are used
_OF_BIN = 8  # markers that stand for it


class Gaps(NamedTuple):
    """Between neighbours on one map."""

    width: np.ndarray
    start: np.ndarray
    end: np.ndarray
    """Both on the map that is reported, which in an outbred family is the parents' average."""


def gaps_on(group: MappedGroup, family: Family) -> list[Gaps]:
    """For each map, between the markers that show its meioses. The others only seem to fill a gap."""
    posterior, positions = group.posterior, group.positions
    shown = family.at(posterior.markers).informative(posterior.markers, posterior.coding)
    found = []
    for own, along in zip(shown.T, positions.by_map, strict=True):
        rows = np.flatnonzero(own)[np.unique(positions.bin[own], return_index=True)[1]]
        found.append(Gaps(np.diff(along[rows]), positions.cm[rows[:-1]], positions.cm[rows[1:]]))
    return found


def gaps_before_bins(group: MappedGroup, family: Family, map_function: MapFunction) -> np.ndarray:
    """(3, bins): the cM from the bin before, and the ends of their 95% interval. NaN for the first.

    The draws' recombination fractions carry the sampling error, which their crossovers would not.
    """
    posterior, bins = group.posterior, group.positions.bin
    order, sizes = np.argsort(bins, kind="stable"), np.unique(bins, return_counts=True)[1]
    firsts, counts = sizes.cumsum() - sizes, np.minimum(sizes, _OF_BIN)
    rows = order[np.arange(len(bins)) - np.repeat(firsts, sizes) < _OF_BIN]
    draws = evenly(posterior.draws, int(np.clip(_MOST_CELLS // len(sizes), _FEWEST_DRAWS, _DRAWS)))
    cross, sampled = draws[0].cross, []
    for draw in measured(draws, posterior, family):
        along = cross.decay(draw.fraction).cumsum(1)[:, draw.locus[rows]]
        centres = np.add.reduceat(along, counts.cumsum() - counts, 1) / counts
        sampled.append(map_function(cross.fraction_at_decay(abs(np.diff(centres)))).mean(0))
    gap, (low, high) = np.diff(group.positions.cm[order[firsts]]), np.quantile(sampled, INTERVAL, 0, method="weibull")
    # As with a group's length, the interval is widened to hold the reported figure.
    return np.pad([gap, np.minimum(low, gap), np.maximum(high, gap)], ((0, 0), (1, 0)), constant_values=np.nan)
