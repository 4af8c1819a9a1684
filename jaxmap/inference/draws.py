"""Kept states of the chain, with the inherited states stored as their junctions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Draw(NamedTuple):
    """One state of one group, without padding."""

    locus: np.ndarray
    """(markers,): where each sits."""
    fraction: np.ndarray
    """(strands, loci): the recombination fraction of the gap before each locus."""
    changes: np.ndarray
    """int32: the flat places in (strands, loci, individuals) where a strand's state differs from the locus before."""
    steps: np.ndarray
    """int8: by how much. A strand is in state 0 before the first locus."""
    miscoding: float
    """The mean rate over all calls."""

    def strand_states(self, individuals: int) -> np.ndarray:
        """int8 (strands, loci, individuals)."""
        steps = np.zeros((*self.fraction.shape, individuals), np.int8)
        steps.ravel()[self.changes] = self.steps
        return np.add.accumulate(steps, 1, np.int8)

    def states(self, individuals: int) -> np.ndarray:
        """int8 (loci, individuals), as the sampler numbers them."""
        first, *others = self.strand_states(individuals)
        return 2 * first + others[0] if others else first


def occupancy(draws: Sequence[Draw]) -> np.ndarray:
    """(draws, loci): how many markers each locus holds."""
    return np.stack([np.bincount(draw.locus, minlength=draw.fraction.shape[1]) for draw in draws])


def junctions(draws: Sequence[Draw], individuals: int) -> tuple[np.ndarray, np.ndarray]:
    """Junctions between consecutive occupied loci, summed as (draws, strands, intervals) and as (draws, individuals).

    Two junctions that no marker separates cancel, as they would in the marker data. Intervals are numbered from the
    first occupied locus of each draw, and padded to the number of loci.
    """
    strands, loci = draws[0].fraction.shape
    occupied = occupancy(draws) > 0
    number = np.repeat(np.arange(len(draws)), [len(draw.changes) for draw in draws])
    changes, steps = np.concatenate([draw.changes for draw in draws]), np.concatenate([draw.steps for draw in draws])
    strand, locus, individual = np.unravel_index(changes, (strands, loci, individuals))
    interval = (occupied.cumsum(1) - occupied)[number, locus] - 1
    inside = (interval >= 0) & (interval < occupied.sum(1)[number] - 1)
    shape = len(draws), strands, loci, individuals
    cells = np.ravel_multi_index([axis[inside] for axis in (number, strand, interval, individual)], shape)
    cells, cell = np.unique(cells, return_inverse=True)
    counts = abs(np.bincount(cell, steps[inside]))
    by_interval, by_individual = np.zeros(shape[:3]), np.zeros((len(draws), individuals))
    number, strand, interval, individual = np.unravel_index(cells, shape)
    np.add.at(by_interval, (number, strand, interval), counts)
    np.add.at(by_individual, (number, individual), counts)
    return by_interval, by_individual


def compact(locus: np.ndarray, fraction: np.ndarray, paths: np.ndarray, miscoding: float) -> Draw:
    strands = paths[None] if len(fraction) == 1 else np.stack([paths >> 1, paths & 1])
    steps = np.diff(strands, axis=1, prepend=np.int8(0)).ravel()
    changes = np.flatnonzero(steps != 0).astype(np.int32)
    return Draw(
        locus.astype(np.int16 if len(paths) < 2**15 else np.int32),
        fraction.copy(),
        changes,
        steps[changes],
        float(miscoding),
    )


def evenly(draws: Sequence[Draw], count: int) -> list[Draw]:
    """At most `count` of them, evenly spaced and ending with the last."""
    return [draws[index] for index in np.linspace(len(draws) - 1, 0, min(count, len(draws))).astype(int)[::-1]]


def packed(draws: Sequence[Draw]) -> list[np.ndarray]:
    """Six arrays that hold them all."""
    locus, fraction, changes, steps, miscoding = zip(*draws, strict=True)
    sizes = np.array(list(map(len, changes)))
    return [
        np.stack(locus),
        np.stack(fraction),
        np.concatenate(changes),
        np.concatenate(steps),
        np.array(miscoding),
        sizes,
    ]


def unpacked(arrays: Sequence[np.ndarray]) -> list[Draw]:
    locus, fraction, changes, steps, miscoding, sizes = arrays
    cuts = np.cumsum(sizes)[:-1]
    return list(map(Draw, locus, fraction, np.split(changes, cuts), np.split(steps, cuts), miscoding.tolist()))
