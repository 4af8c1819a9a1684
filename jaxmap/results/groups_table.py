"""`groups.csv`: the first table of a paper on a map."""

from __future__ import annotations

import numpy as np
import pandas as pd

from jaxmap.results import skew
from jaxmap.results.estimate import Estimate
from jaxmap.results.gaps import gaps_on
from jaxmap.results.tables import placed_rows

_FROM_SUMMARY = ("markers", "bins", "length", "length_low", "length_high")
FIRST_COLUMNS = ("group", *_FROM_SUMMARY, "mean_gap", "largest_gap", "distorted", "distorted_nominal", "converged")


def groups_table(fit: Estimate) -> pd.DataFrame:
    gap, p = fit.map["gap"].to_numpy(float), fit.map["distortion_p"].to_numpy(float)
    parents, table = [name for name in fit.family.cross.map_names if name], []
    for group, entry, rows in zip(fit.groups, fit.summary["groups"], placed_rows(fit.groups), strict=True):
        spacing = group.length / (entry["bins"] - 1) if entry["bins"] > 1 else np.nan, gap[rows][1:].max(initial=0)
        distorted = [np.count_nonzero(p[rows] < level) for level in (skew.significant(fit.summary), skew.LEVEL)]
        row = [group.name, *map(entry.get, _FROM_SUMMARY), *spacing, *distorted, entry["diagnostics"]["converged"]]
        if parents:
            row += [entry[f"length_{name}"] for name in parents]
            row += [gaps.width.max() if len(gaps.width) else np.nan for gaps in gaps_on(group, fit.family)]
        table.append(row)
    by_parent = [f"{figure}_{name}" for figure in ("length", "largest_gap") for name in parents]
    return pd.DataFrame(table, columns=[*FIRST_COLUMNS, *by_parent]).round(2)
