"""Kept states of the chain, with the inherited states stored as their junctions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, NamedTuple, TypeVar

import numpy as np

from jaxmap.genetics.crosses import Cross

T = TypeVar("T")


class Draw(NamedTuple):
    """One state of one group, without padding."""

    locus: Annotated[np.ndarray, "markers"]
    fraction: Annotated[np.ndarray, "maps loci"]
    """The recombination fraction of the gap before each locus."""
    changes: Annotated[np.ndarray, "changes"]
    """The flat places in (strands, loci, individuals) where a strand's state differs from the locus before."""
    steps: Annotated[np.ndarray, "changes"]
    """By how much. A strand is in state 0 before the first locus."""
    miscoding: float
    """The mean rate over all calls."""
    cross: Cross
    individuals: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.cross.strands, self.fraction.shape[1], self.individuals

    def strand_states(self) -> Annotated[np.ndarray, "strands loci individuals"]:
        steps = np.zeros(self.shape, np.int8)
        steps.ravel()[self.changes] = self.steps
        return np.add.accumulate(steps, 1, np.int8)

    def states(self) -> Annotated[np.ndarray, "loci individuals"]:
        """As the sampler numbers them."""
        states, *others = self.strand_states().astype(state_type(self.cross), copy=False)
        for other in others:
            states = len(self.cross.doses) * states + other
        return states


def state_type(cross: Cross) -> type[np.signedinteger]:
    return np.int8 if cross.states <= 127 else np.int16


def occupancy(draws: Sequence[Draw]) -> Annotated[np.ndarray, "draws loci"]:
    """How many markers each locus holds."""
    return np.stack([np.bincount(draw.locus, minlength=draw.fraction.shape[1]) for draw in draws])


class Junctions(NamedTuple):
    """Between consecutive occupied loci, an entry for each strand and interval that has any."""

    draw: np.ndarray
    strand: np.ndarray
    individual: np.ndarray
    interval: np.ndarray
    """Numbered from the first occupied locus of the draw."""
    number: np.ndarray


def each_junction(draws: Sequence[Draw]) -> Junctions:
    """In the order of the fields. Two junctions that no marker separates cancel, as they would in the marker data."""
    (strands, loci, individuals), occupied = draws[0].shape, occupancy(draws) > 0
    number = np.repeat(np.arange(len(draws)), [len(draw.changes) for draw in draws])
    changes, steps = np.concatenate([draw.changes for draw in draws]), np.concatenate([draw.steps for draw in draws])
    strand, locus, individual = np.unravel_index(changes, draws[0].shape)
    shape, passed = (len(draws), strands, individuals, loci + 1), (occupied.cumsum(1) - occupied)[number, locus]
    cells, cell = np.unique(np.ravel_multi_index([number, strand, individual, passed], shape), return_inverse=True)
    step = np.bincount(cell, steps, len(cells)).astype(int)
    begins = np.diff(cells // (loci + 1), prepend=-1) > 0
    before = step.cumsum() - step
    before -= before[begins][begins.cumsum() - 1]
    number, strand, individual, passed = np.unravel_index(cells, shape)
    inside = (step != 0) & (passed > 0) & (passed < occupied.sum(1)[number])
    fields = number, strand, individual, passed - 1, draws[0].cross.steps[before, before + step]
    return Junctions._make(field[inside] for field in fields)


def junctions(
    draws: Sequence[Draw],
) -> tuple[Annotated[np.ndarray, "draws maps loci"], Annotated[np.ndarray, "draws individuals"]]:
    """Summed by interval, for each strand of a map, and by individual."""
    found, follows = each_junction(draws), draws[0].cross.follows
    by_interval, by_individual = (
        np.zeros((len(draws), *draws[0].fraction.shape)),
        np.zeros((len(draws), draws[0].individuals)),
    )
    np.add.at(by_interval, (found.draw, follows.argmax(1)[found.strand], found.interval), found.number)
    np.add.at(by_individual, (found.draw, found.individual), found.number)
    return by_interval / follows.sum(0)[:, None], by_individual


def compact(locus: np.ndarray, fraction: np.ndarray, paths: np.ndarray, miscoding: float, cross: Cross) -> Draw:
    before = np.vstack([np.zeros_like(paths[:1]), paths[:-1]])
    places = np.flatnonzero(paths != before)
    steps = cross.strand_states[:, paths.ravel()[places]] - cross.strand_states[:, before.ravel()[places]]
    strand, change = np.nonzero(steps)
    changes = (strand * paths.size + places[change]).astype(np.int32)
    locus = locus.astype(np.int16 if len(paths) < 2**15 else np.int32)
    return Draw(locus, fraction.copy(), changes, steps[strand, change], float(miscoding), cross, paths.shape[1])


def evenly(draws: Sequence[T], count: int) -> list[T]:
    """At most `count` of them, evenly spaced and ending with the last."""
    return [draws[index] for index in np.linspace(len(draws) - 1, 0, min(count, len(draws))).astype(int)[::-1]]


def packed(draws: Sequence[Draw]) -> list[np.ndarray]:
    """Six arrays that hold them all, and that can be joined to those of further draws."""
    locus, fraction, changes, steps, miscoding, *_ = zip(*draws, strict=True)
    sizes = np.array(list(map(len, changes)))
    return [
        np.stack(locus),
        np.stack(fraction),
        np.concatenate(changes),
        np.concatenate(steps),
        np.array(miscoding),
        sizes,
    ]


def unpacked(arrays: Sequence[np.ndarray], cross: Cross, individuals: int) -> list[Draw]:
    locus, fraction, changes, steps, miscoding, sizes = arrays
    cuts = np.cumsum(sizes)[:-1]
    parts = zip(locus, fraction, np.split(changes, cuts), np.split(steps, cuts), miscoding.tolist(), strict=True)
    return [Draw(*part, cross, individuals) for part in parts]
