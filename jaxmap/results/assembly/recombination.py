"""The rate of recombination in windows along each contig."""

from __future__ import annotations

import math
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.results.assembly.sites import Collinear, Sites, backbone

COLUMNS = ["contig", "start", "end", "group", "markers", "cM", "cM_per_Mb", "low", "high"]
_WINDOWS = 30
_FEWEST_MARKERS = 5


def _round_window(span: int) -> int:
    """1, 2 or 5 times a power of ten."""
    sizes = np.outer(10 ** np.arange(3, 13), (1, 2, 5)).ravel()
    return int(sizes[abs(np.log(sizes * _WINDOWS / max(span, 1))).argmin()])


def _edges(first: int, last: int, window: int) -> np.ndarray:
    """At the multiples of `window`. A sliver at either end joins the window beside it."""
    inner = np.arange(math.ceil((first + window // 2) / window), (last - window // 2) // window + 1)
    return np.r_[first, inner * window, last]


def _poisson_interval(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """95%, on the scale of square roots, where the standard deviation is a half."""
    reach = 1.96 / 2
    return np.maximum(np.sqrt(counts) - reach, 0) ** 2, (np.sqrt(counts + 1) + reach) ** 2


def recombination_table(sites: Sites, collinear: Collinear, window: int | None) -> pd.DataFrame:
    """By the markers that are in the same order on both. The 95% interval is that of the window's crossovers."""
    window = int(window or _round_window(sites.bp.max()))
    windows: list[tuple[Any, ...]] = []
    for contig in np.flatnonzero(np.diff(sites.starts) >= _FEWEST_MARKERS).tolist():
        rows = sites.of_contig(contig)
        rows = rows[collinear.at_home[rows]]
        if len(rows) < _FEWEST_MARKERS or np.ptp(sites.bp[rows]) < window:
            continue
        spine = rows[backbone(collinear.straightened[rows])[0]]
        first, last = sites.bp[spine[[0, -1]]]
        if last - first < window:
            continue
        edges, group = _edges(first, last, window), sites.group[rows[0]]
        cm = np.interp(edges, sites.bp[spine], collinear.straightened[spine])
        crossovers = abs(np.diff(cm)) / sites.step[group]
        rates = np.stack([crossovers, *_poisson_interval(crossovers)]) * sites.step[group] / (np.diff(edges) / 1e6)
        name, group_name = repeat(sites.names[contig]), repeat(sites.fit.groups[group].name)
        counts = np.histogram(sites.bp[rows], edges)[0]
        windows += zip(name, edges[:-1], edges[1:], group_name, counts, cm.round(3), *rates.round(4), strict=False)
    return pd.DataFrame(windows, columns=COLUMNS)
