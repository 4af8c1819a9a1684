"""The tables of one map against another, and their summary in words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.formats.marker_table import MarkerTable
from jaxmap.results.estimate import Estimate
from jaxmap.results.other_map.conflicts import conflict_table, find_conflicts
from jaxmap.results.other_map.matching import matched_groups, positions_of, shared_markers, with_turned
from jaxmap.runtime.wording import listed, plural


@dataclass(frozen=True, eq=False, repr=False)
class TwoMaps:
    """docs/assembly.md explains the columns."""

    groups: pd.DataFrame
    conflicts: pd.DataFrame
    markers: pd.DataFrame
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"matched_groups": self.groups, "map_conflicts": self.conflicts, "shared_markers": self.markers}

    def __repr__(self) -> str:
        summary = self.summary
        sentences = [
            "The maps share {shared:,} markers, of {markers:,} on this one and {other_markers:,} on the other. "
            "They are {length:,.1f} and {other_length:,.1f} cM long.".format_map(summary)
        ]
        if (correlation := summary["rank_correlation"]) is not None:
            pairs = plural(len(self.groups), "matched pair")
            sentences.append(f"The mean rank correlation in {pairs} of groups is {correlation:.4f}.")
        for whose, names in (("this", summary["unmatched"]), ("the other", summary["other_unmatched"])):
            sentences += [f"No shared marker is in {listed(names)} of {whose} map."] * bool(names)
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in summary["conflicts"].items())
        return " ".join([*sentences, f"Conflicts: {kinds or 'none'}."])


def against_map(fit: Estimate, table: MarkerTable, support: float, least: int) -> TwoMaps:
    """`table` is the whole of the other map."""
    other = positions_of(table)
    shared = shared_markers(fit, other, table.source)
    groups = matched_groups(fit, shared, other)
    shared = with_turned(shared, groups, other)
    found = find_conflicts(fit, shared, support, least)
    kinds = np.full(len(shared), "", object)
    for conflict in found:
        kinds[conflict.markers.index] = conflict.kind
    conflicts, ranked = conflict_table(fit, found), groups.dropna(subset="rank_correlation")
    theirs = other.groupby("other_group", sort=False)["other_cM"]
    mean = round(float(np.average(ranked["rank_correlation"], weights=ranked["shared"])), 4) if len(ranked) else None
    summary = {
        "markers": fit.summary["placed"],
        "other_markers": len(other),
        "shared": len(shared),
        "length": fit.summary["length"],
        "other_length": round(float((theirs.max() - theirs.min()).sum()), 2),
        "rank_correlation": mean,
        "unmatched": pd.Index([group.name for group in fit.groups]).difference(groups["group"], False).tolist(),
        "other_unmatched": theirs.size().index.difference(groups["other_group"], False).tolist(),
        "conflicts": conflicts["kind"].value_counts().to_dict(),
    }
    return TwoMaps(groups, conflicts, shared.drop(columns="row").round(3).assign(conflict=kinds), summary)
