"""Sites that lie on one read, and so are called, miscalled and missed together."""

from __future__ import annotations

from typing import Annotated

import numpy as np
import pandas as pd

from jaxmap.genetics.genotypes import MISSING, Genotypes
from jaxmap.genetics.linkage import paired, standardised, threshold

READ_PAIR = 600  # bp
_TILE = 2048


def _coverage(genotypes: Genotypes, markers: np.ndarray) -> Annotated[np.ndarray, "markers individuals"]:
    if genotypes.reads is None:
        return (genotypes.calls[:, markers] != MISSING).T.astype(np.float32)
    return np.log1p(genotypes.reads[:, markers].sum(2, dtype=np.float32)).T


def tags_of(genotypes: Genotypes) -> Annotated[np.ndarray, "markers"]:
    """A number that neighbouring sites share if their depths, or their missing calls, bear their positions out."""
    tags, positions = np.arange(len(genotypes.markers)), genotypes.positions
    if positions is None or not {"contig", "bp"} <= set(positions):
        return tags
    contig, bp = pd.factorize(positions["contig"])[0], positions["bp"].to_numpy(float, na_value=np.nan)
    order = np.lexsort((bp, contig))
    close = np.flatnonzero((np.diff(contig[order]) == 0) & (np.diff(bp[order]) <= READ_PAIR))
    usual = _coverage(genotypes, order[:: len(order) // _TILE + 1]).mean(0)
    usual = standardised(usual[None], np.ones((1, len(usual)))).values[0]
    begins = np.ones(len(order), bool)
    for pairs in np.array_split(close, len(close) // _TILE + 1):
        sides = (_coverage(genotypes, order[rows]) for rows in (pairs, pairs + 1))
        # Any two sites are thin in the same poor samples.
        own = [side - np.outer(side @ usual, usual) / len(usual) for side in sides]
        r, count = paired(*(standardised(side, np.ones_like(side)) for side in own))
        begins[pairs + 1] = r < np.sqrt(threshold(1) / count)
    tags[order] = begins.cumsum() - 1
    return tags
