"""What the draft hands to the sampler."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import numpy as np

from jaxmap.genetics.family import Family
from jaxmap.genetics.notes import Note

SAMPLED_MARKERS = 2048  # past this, more markers add little to the inherited states, and are placed against them
_FIRST_FEW = 3  # so that one bad marker does not stand for a stretch
_STRETCH = 0.04  # in units of `Cross.decay`: 2 cM for one meiosis


class DraftGroup(NamedTuple):
    markers: Annotated[np.ndarray, "markers"]
    """Columns of the genotypes, the most informative first."""
    coding: Annotated[np.ndarray, "markers"]
    """Rows of `ParentalAlleles.classes`."""
    position: Annotated[np.ndarray, "markers"]
    """In units of `Cross.decay`."""
    notes: tuple[Note, ...] = ()
    fixed: bool = False
    """Whether the markers must stay in the order that they have here."""

    def rows(self, which: np.ndarray | slice) -> DraftGroup:
        return self._replace(markers=self.markers[which], coding=self.coding[which], position=self.position[which])

    @property
    def sampled(self) -> int:
        """How many of the markers, from the first, the chains sample."""
        return len(self.markers) if self.fixed else min(len(self.markers), SAMPLED_MARKERS)

    @property
    def span(self) -> float:
        """The group's length, less any few stray markers that hang off its ends."""
        return float(np.ptp(np.quantile(self.position, (0.01, 0.99), method="nearest")))


def tag_count(family: Family, group: DraftGroup) -> int:
    """The sites of one read agree without any linkage, and so count as one."""
    return len(np.unique(family.tags[group.markers]))


def covering_first(group: DraftGroup) -> DraftGroup:
    """With the first few markers of every stretch before the rest, so that a sample from the start reaches them all."""
    stretch = group.position // _STRETCH
    order, rank = np.argsort(stretch, kind="stable"), np.empty(len(stretch), int)
    rank[order] = np.arange(len(order)) - np.searchsorted(stretch[order], stretch[order])
    return group.rows(np.argsort(np.minimum(rank, _FIRST_FEW), kind="stable"))


class Draft(NamedTuple):
    family: Family
    """With the individuals in use."""
    groups: list[DraftGroup]
    """Largest first."""
    marker_notes: Annotated[np.ndarray, "markers"]
    """A `MarkerNote` for each column, which says why it is in no group."""
    individual_notes: dict[int, Note]
    """By row."""
