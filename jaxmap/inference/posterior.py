"""All that is kept of one linkage group's posterior."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jaxmap.inference.draws import Draw


@dataclass(frozen=True, eq=False)
class GroupPosterior:
    markers: np.ndarray
    """Columns of the genotypes. The arrays here and each draw's `locus` have an entry for each."""
    coding: np.ndarray
    """Rows of `Evidence.codings`."""
    reference: np.ndarray
    """Positions that tell an order from its mirror."""
    error: np.ndarray
    """Posterior mean miscoding rates."""
    draws: list[Draw]
    """Equally many from each chain, one chain after another."""
    chains: int
    diagnostics: dict[str, Any]
    note: str = ""

    def only(self, kept: np.ndarray) -> GroupPosterior:
        """With the markers of a mask alone."""
        return replace(
            self,
            markers=self.markers[kept],
            coding=self.coding[kept],
            reference=self.reference[kept],
            error=self.error[kept],
            draws=[draw._replace(locus=draw.locus[kept]) for draw in self.draws],
        )
