"""Where the map puts each contig, and which way round."""

from __future__ import annotations

import numpy as np
import pandas as pd

from jaxmap.results.assembly.sites import Collinear, Sites


def _rising(sites: Sites, rows: np.ndarray, collinear: Collinear) -> np.ndarray:
    """For each contig among `rows`, the share of draws in which cM rise with its base pairs. A tie counts half."""
    contig = sites.contig[rows]
    starts = np.flatnonzero(np.diff(contig, prepend=-1))
    tags = pd.Series(sites.tag[rows]).groupby(contig)
    centred = (sites.tag[rows] - tags.transform("mean")).to_numpy()
    shift = collinear.straightened[rows] - sites.cm[rows]
    slopes = np.stack([np.add.reduceat((cm[rows] + shift) * centred, starts) for cm in sites.sampled])
    return (0.5 + np.sign(slopes.round(6)) / 2).mean(0)


def contig_table(sites: Sites, collinear: Collinear, support: float) -> pd.DataFrame:
    """One row for each contig with a marker: the anchored in map order, and then the others."""
    rows = np.flatnonzero(collinear.at_home)
    home = pd.DataFrame({name: getattr(sites, name)[rows] for name in ("contig", "bp", "group", "cm")})
    table = home.groupby("contig").agg(
        agreeing=("cm", "size"),
        start=("bp", "min"),
        end=("bp", "max"),
        group=("group", "first"),
        cM=("cm", "median"),
        cM_start=("cm", "min"),
        cM_end=("cm", "max"),
    )
    rising = np.full(len(table), np.nan) if sites.fixed else _rising(sites, rows, collinear)
    table["orientation"] = np.select([rising >= support, 1 - rising >= support], ["+", "-"], "?").astype(object)
    table["support"] = np.maximum(rising, 1 - rising)
    placed = np.diff(sites.starts)
    agreeing = table.pop("agreeing").reindex(range(len(placed)), fill_value=0)
    table = table.reindex(agreeing.index).where(2 * agreeing > placed, axis=0).round(3)
    counts = pd.DataFrame({"contig": sites.names, "markers": sites.typed, "placed": placed, "agreeing": agreeing})
    table = counts.join(table).sort_values(["group", "cM"], kind="stable", ignore_index=True)
    table["group"] = table["group"].map(dict(enumerate(group.name for group in sites.fit.groups))).astype(object)
    return table.astype({"start": "Int64", "end": "Int64"})
