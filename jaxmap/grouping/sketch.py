"""What the draft hands to the sampler."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

_SAMPLED_MARKERS = 2048  # past this, more markers add little to the inherited states, and are placed against them


class Sketch(NamedTuple):
    """One linkage group, with an entry for each of its markers."""

    markers: np.ndarray
    """Columns of the genotypes, the most informative first."""
    coding: np.ndarray
    """Rows of `Evidence.codings`."""
    position: np.ndarray
    """In units of `Cross.decay`."""
    note: str = ""
    """What a user should know about the whole group."""
    fixed: bool = False
    """Whether the markers must stay in the order that they have here."""

    def rows(self, which: np.ndarray | slice) -> Sketch:
        return Sketch(self.markers[which], self.coding[which], self.position[which], self.note, self.fixed)

    @property
    def sampled(self) -> int:
        """How many of the markers, from the first, the chains sample."""
        return len(self.markers) if self.fixed else min(len(self.markers), _SAMPLED_MARKERS)

    @property
    def span(self) -> float:
        """The group's length, less any few stray markers that hang off its ends."""
        return float(np.ptp(np.quantile(self.position, (0.01, 0.99), method="nearest")))
