"""The placed markers in the assembly's order, with their position on the map in each draw."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxmap.formats.marker_table import NOWHERE
from jaxmap.grouping.guide import natural
from jaxmap.inference.draws import Draw, evenly, junctions
from jaxmap.inference.positions import ranks
from jaxmap.results.estimate import Estimate, MappedGroup

_DRAWS, _FEWEST_DRAWS = 100, 40
_MOST_CELLS = 2**25  # of draws by markers, above which fewer draws are used
_TAG = 200  # bp; markers this close come from one read, and share its misalignment


def is_located(positions: pd.DataFrame) -> np.ndarray:
    """Which rows have a contig and a base pair. A heap of unplaced sequence, such as chrUn, is no contig."""
    if not {"contig", "bp"} <= set(positions):
        return np.zeros(len(positions), bool)
    contigs = [name for name in positions["contig"].dropna().unique() if not NOWHERE.fullmatch(str(name))]
    return (positions["contig"].isin(contigs) & positions["bp"].notna()).to_numpy(bool)


def _sampled_cm(group: MappedGroup, draws: list[Draw]) -> np.ndarray:
    rank, _ = ranks(draws, group.posterior.reference)
    return np.sort(group.positions.cm).astype(np.float32)[np.round(rank).astype(np.int32)]


class Sites:
    """Arrays with one entry for each placed marker that has a position, sorted by contig and base pair."""

    def __init__(self, fit: Estimate) -> None:
        positions = fit.genotypes.positions
        assert positions is not None
        self.fit, self.fixed = fit, fit.fixed_order
        bp = positions["bp"].to_numpy(float, na_value=np.nan)
        contig, names = pd.factorize(positions["contig"].where(is_located(positions)))
        by_name = sorted(range(len(names)), key=lambda number: natural(str(names[number])))
        self.names = names.to_numpy(object)[by_name]
        contig = np.r_[np.argsort(by_name), -1][contig]
        self.typed = np.bincount(contig[contig >= 0])
        """For each contig, its markers, placed or not."""

        sizes = [len(group.posterior.markers) for group in fit.groups]
        markers = np.concatenate([group.posterior.markers for group in fit.groups])
        order = np.lexsort((bp[markers], contig[markers]))
        order = order[contig[markers[order]] >= 0]
        self.marker = markers[order]
        self.contig, self.bp = contig[self.marker], bp[self.marker].astype(np.int64)
        self.group = np.repeat(np.arange(len(sizes)), sizes)[order]
        self.row = np.concatenate([np.arange(size) for size in sizes])[order]
        """Within its group's arrays."""
        self.cm = np.concatenate([group.positions.cm for group in fit.groups])[order]
        self.width = np.concatenate([group.positions.high - group.positions.low for group in fit.groups])[order]
        self.tag = np.cumsum((np.diff(self.bp, prepend=0) > _TAG) | (np.diff(self.contig, prepend=-1) != 0))
        """A number that the markers of one read share."""
        self.starts = np.searchsorted(self.contig, np.arange(len(names) + 1))
        """Where each contig begins, and the last one ends."""

        affordable = max(_MOST_CELLS // len(markers), _FEWEST_DRAWS)
        count = min(_DRAWS, affordable, *(len(group.posterior.draws) for group in fit.groups))
        self.draws = [evenly(group.posterior.draws, count) for group in fit.groups]
        self.sampled = np.hstack(list(map(_sampled_cm, fit.groups, self.draws)))[:, order]
        """(draws, sites): where on the reported map each draw's order puts the marker."""
        self.lengths = np.array([group.length for group in fit.groups])
        individuals = len(fit.family.individuals)
        counts = np.array([junctions(draws[-1:])[1].sum() for draws in self.draws])
        self.step = np.where(counts > 0, self.lengths / np.maximum(counts, 1), 100 / individuals)
        """For each group, the cM that one crossover stands for."""

    def of_contig(self, contig: int) -> np.ndarray:
        return np.arange(self.starts[contig], self.starts[contig + 1])

    def count(self, rows: np.ndarray) -> int:
        """How many independent sites these markers, in order, are."""
        return int(np.count_nonzero(np.diff(self.tag[rows], prepend=-1)))


class Collinear(NamedTuple):
    """For each site."""

    at_home: np.ndarray
    """Whether it maps with the bulk of its contig."""
    straightened: np.ndarray
    """Its cM once the inversions are undone."""


def longest_rising(values: np.ndarray) -> np.ndarray:
    """The indices of a longest subsequence that never falls."""
    tails: list[float] = []
    levels = []
    for value in values.tolist():
        levels.append(level := bisect_right(tails, value))
        tails[level : level + 1] = [value]
    chosen, wanted = [], len(tails) - 1
    for index in reversed(range(len(levels))):
        if levels[index] == wanted:
            chosen.append(index)
            wanted -= 1
    return np.array(chosen[::-1], int)


def backbone(cm: np.ndarray) -> tuple[np.ndarray, int]:
    """The most markers of a contig that are in the map's order, and their direction, 1 or -1."""
    rising, falling = longest_rising(cm), longest_rising(-cm)
    return (rising, 1) if len(rising) >= len(falling) else (falling, -1)
