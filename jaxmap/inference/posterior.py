"""All that is kept of one linkage group's posterior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np

from jaxmap.genetics.notes import Note
from jaxmap.inference.draws import Draw


@dataclass(frozen=True, eq=False)
class GroupPosterior:
    markers: Annotated[np.ndarray, "markers"]
    """Columns of the genotypes."""
    coding: Annotated[np.ndarray, "markers"]
    """The likeliest segregation type and phase, as a row of `ParentalAlleles.classes`."""
    coding_probability: Annotated[np.ndarray, "markers"]
    """NaN where it was not sampled."""
    reference: Annotated[np.ndarray, "markers"]
    """Positions that tell an order from its mirror."""
    error: Annotated[np.ndarray, "markers"]
    """Posterior mean miscoding rates."""
    draws: list[Draw]
    """Equally many from each chain, one chain after another."""
    chains: int
    diagnostics: dict[str, Any]
    notes: tuple[Note, ...] = ()

    def only(self, kept: np.ndarray | slice) -> GroupPosterior:
        """With these of its markers alone."""
        return replace(
            self,
            markers=self.markers[kept],
            coding=self.coding[kept],
            coding_probability=self.coding_probability[kept],
            reference=self.reference[kept],
            error=self.error[kept],
            draws=[draw._replace(locus=draw.locus[kept]) for draw in self.draws],
        )
