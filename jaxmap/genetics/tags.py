"""Sites that lie on one read, and so are called, miscalled and missed together."""

from __future__ import annotations

from typing import Annotated

import numpy as np
import pandas as pd

from jaxmap.genetics.genotypes import MISSING, Genotypes
from jaxmap.genetics.linkage import Scores, links, paired, standardised, threshold

READ_PAIR = 600  # bp
_TILE = 2048
_ALIKE = 0.9  # the correlation of two sites' coverage
_FEWEST_MISSING = 10  # fewer can match by chance


def _coverage(genotypes: Genotypes, markers: np.ndarray) -> Annotated[np.ndarray, "markers individuals"]:
    if genotypes.reads is None:
        return (genotypes.calls[:, markers] != MISSING).T.astype(np.float32)
    return np.log1p(genotypes.reads[:, markers].sum(2, dtype=np.float32)).T


def _usual(genotypes: Genotypes, markers: np.ndarray) -> Annotated[np.ndarray, "individuals"]:
    usual = _coverage(genotypes, markers[:: len(markers) // _TILE + 1]).mean(0)
    return standardised(usual[None], np.ones((1, len(usual)))).values[0]


def _own_coverage(genotypes: Genotypes, markers: np.ndarray, usual: np.ndarray) -> Scores:
    """Beyond the `usual`, since any two sites are thin in the same poor samples."""
    coverage = _coverage(genotypes, markers)
    return standardised(coverage - np.outer(coverage @ usual, usual) / len(usual), np.ones_like(coverage))


def tags_of(genotypes: Genotypes) -> Annotated[np.ndarray, "markers"]:
    """A number that neighbouring sites share if their depths, or their missing calls, bear their positions out."""
    tags, positions = np.arange(len(genotypes.markers)), genotypes.positions
    if positions is None or not {"contig", "bp"} <= set(positions):
        return tags
    contig, bp = pd.factorize(positions["contig"])[0], positions["bp"].to_numpy(float, na_value=np.nan)
    order = np.lexsort((bp, contig))
    close = np.flatnonzero((np.diff(contig[order]) == 0) & (np.diff(bp[order]) <= READ_PAIR))
    usual, begins = _usual(genotypes, order), np.ones(len(order), bool)
    for pairs in np.array_split(close, len(close) // _TILE + 1):
        r, count = paired(*(_own_coverage(genotypes, order[rows], usual) for rows in (pairs, pairs + 1)))
        begins[pairs + 1] = r < np.sqrt(threshold(1) / count)
    tags[order] = begins.cumsum() - 1
    return tags


def has_mate(genotypes: Genotypes, markers: np.ndarray) -> Annotated[np.ndarray, "markers"]:
    """Without positions: whether another of a few hundred markers is thin or missing in just the same individuals."""
    r = links(_own_coverage(genotypes, markers, _usual(genotypes, markers))).r
    np.fill_diagonal(r, 0)
    varies = (_coverage(genotypes, markers) == 0).sum(1) >= _FEWEST_MISSING
    return (r.max(1) > _ALIKE) & (varies | (genotypes.reads is not None))
