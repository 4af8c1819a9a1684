"""The markers that two maps share, and which of their groups are the same."""

from __future__ import annotations

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats.facts import LONGEST_MAP_CM
from jaxmap.formats.marker_table import MarkerTable, lined_up
from jaxmap.results.estimate import Estimate

PAIR = ["group", "other_group"]
_PIECE, _PIECE_SHARE = 5, 0.2  # markers, and their share of either group, that make a match without being the main one


def positions_of(table: MarkerTable) -> pd.DataFrame:
    """`other_group` and `other_cM` of the markers that the other map places, by name."""
    groups, cm = table.labels("comparing two maps", "chrom", "contig"), table.first("cM", "position")
    if cm is None or (cm.name == "position" and cm.max() > LONGEST_MAP_CM):
        raise InputError(
            f"{table.source} gives no positions in cM. Put them in a column headed cM, or give a table of base pairs "
            "as --assembly (assembly= in Python)."
        )
    return pd.DataFrame({"other_group": groups.astype(object), "other_cM": cm.astype(float)}).dropna()


def shared_markers(fit: Estimate, other: pd.DataFrame, source: str) -> pd.DataFrame:
    """Those on both maps, in this one's order, each with its `row` in its group's arrays."""
    known = lined_up(MarkerTable(other.assign(row=0), source), fit.genotypes).columns[["other_group", "other_cM"]]
    parts = []
    for name, posterior, positions in fit.groups:
        own = {"marker": fit.genotypes.markers[posterior.markers], "group": name, "cM": positions.cm}
        part = pd.DataFrame(own | {"row": range(len(positions.cm))}, posterior.markers).join(known).dropna()
        parts.append(part.sort_values(["cM", "marker"]))
    if not sum(map(len, parts)):
        raise InputError(f"No marker that {source} places is on the map of {fit.genotypes.source}. Check map.csv.")
    return pd.concat(parts, ignore_index=True)


def _rank_correlation(pair: pd.DataFrame) -> float:
    ranks = pair[["cM", "other_cM"]].rank().to_numpy() - (len(pair) + 1) / 2
    spread = np.sqrt((ranks**2).sum(0).prod())
    return float(ranks.prod(1).sum() / spread) if spread else np.nan


def matched_groups(fit: Estimate, shared: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair that holds most shared markers of either group, or a good part. A group may be in several."""
    pairs = shared.groupby(PAIR, sort=False)
    counts = pairs.size()
    is_match = pd.Series(False, counts.index)
    for side in PAIR:
        of_side = counts.groupby(level=side)
        is_match[of_side.idxmax()] = True
        is_match |= (counts >= _PIECE) & (counts >= _PIECE_SHARE * of_side.transform("sum"))
    theirs, rows = other.groupby("other_group")["other_cM"].agg(["size", "min", "max"]), []
    for name, other_name in counts.index[is_match]:
        pair, group, whole = pairs.get_group((name, other_name)), fit.group(name), theirs.loc[other_name]
        correlation = _rank_correlation(pair)
        rows.append(
            {
                "group": name,
                "other_group": other_name,
                "markers": len(group.positions.cm),
                "other_markers": int(whole["size"]),
                "shared": len(pair),
                "turned": correlation < 0,
                "rank_correlation": round(abs(correlation), 4),
                "length": round(group.length, 2),
                "other_length": round(whole["max"] - whole["min"], 2),
                "shared_length": round(np.ptp(pair["cM"]), 2),
                "other_shared_length": round(np.ptp(pair["other_cM"]), 2),
            }
        )
    return pd.DataFrame(rows)


def with_turned(shared: pd.DataFrame, groups: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """With `turned_cM`: the other position, from the end that makes it run as ours. NaN outside the matched pairs."""
    ends = other.groupby("other_group")["other_cM"].agg(["min", "max"]).loc[shared["other_group"]].to_numpy()
    turned = shared[PAIR].merge(groups[[*PAIR, "turned"]], "left")["turned"].to_numpy(float)
    cm = shared["other_cM"].to_numpy()
    return shared.assign(turned_cM=np.select([turned == 0, turned == 1], [cm - ends[:, 0], ends[:, 1] - cm], np.nan))
