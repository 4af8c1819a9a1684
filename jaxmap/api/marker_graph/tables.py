"""The graphs of the groups as the tables and notes that a user reads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxmap.graph.diagonal import KEPT_FREQUENCY
from jaxmap.graph.framework import CENTRE, GroupGraph

_ARM_NAMES = np.array([*map(str, range(1, CENTRE + 1)), "centre", ""], object)
_LISTED = 6


class Part(NamedTuple):
    """A group's graph, with the map's rows for its markers."""

    name: str
    rows: pd.DataFrame
    graph: GroupGraph


def _placed(part: Part) -> pd.DataFrame:
    graph, names = part.graph, part.rows.marker.to_numpy()
    table = pd.DataFrame(
        {
            "marker": names,
            "component": graph.component,
            "rank": graph.place,
            "aside": graph.aside,
            "stress": graph.stress.round(2) + 0,  # no negative zero
            "flank_correlation": graph.flank_correlation.round(3) + 0,
            "group": part.name,
            "string": pd.Series(graph.string + 1).where(graph.string >= 0),
            "arm": _ARM_NAMES[graph.arm],
            "represented_by": names[graph.medoid],
            "note": part.rows.note.to_numpy(),
        }
    )
    if graph.translocation is not None:
        return table.iloc[np.lexsort([graph.place, graph.arm, graph.arm != CENTRE])]
    # The map decides only which way each string runs, and the order of the strings.
    cm = pd.Series(part.rows.cM.to_numpy())
    trend = ((cm - cm.groupby(graph.string).transform("mean")) * graph.place).groupby(graph.string).transform("sum")
    middle = np.where(graph.string < 0, cm, cm.groupby(graph.string).transform("median"))
    place = np.where(trend < 0, -graph.place, graph.place)
    return table.iloc[np.lexsort([place, graph.string, middle])]


def marker_table(parts: list[Part], unplaced: pd.DataFrame) -> pd.DataFrame:
    """Components are numbered through all groups. `unplaced` has the columns `marker` and `note`."""
    unplaced = unplaced[["marker", "note"]].assign(aside=True, arm="")
    markers = pd.concat([*map(_placed, parts), unplaced], ignore_index=True)
    markers["component"] = markers.groupby(["group", "component"], sort=False).ngroup().where(markers.group.notna()) + 1
    markers["rank"] = markers.groupby("component").cumcount() + 1
    return markers.astype(dict.fromkeys(["component", "rank", "string"], "Int64"))


def pair_table(part: Part, pairs: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    a, b = part.rows.marker.to_numpy()[np.sort(pairs, axis=1).T]
    return pd.DataFrame({"a": a, "b": b, **columns, "group": part.name}).sort_values(["a", "b"])


def edge_table(part: Part) -> pd.DataFrame:
    graph = part.graph
    return pair_table(
        part,
        graph.edges,
        partial_correlation=graph.partial_correlation.astype(float).round(4),
        frequency=graph.frequency.round(3),
        diagonal=graph.frequency >= KEPT_FREQUENCY,
    )


def notes(part: Part) -> Iterator[str]:
    names, cross = part.rows.marker.to_numpy(), part.graph.translocation
    if cross is not None:
        around = ", ".join(names[cross.centre[:_LISTED]]) + (" and others" if len(cross.centre) > _LISTED else "")
        arms = "; ".join(f"{names[arm[0]]} to {names[arm[-1]]}" for arm in cross.arms if len(arm))
        yield (
            f"{part.name} is a cross, as a reciprocal translocation makes (z = {cross.evidence:.1f}). "
            f"The breakpoint is near {around}. The arms run from {arms}."
        )
    elif "+" in part.name:
        yield f"{part.name} are the arms of a translocation in the map, but the graph is too noisy to show it."
    if (depth := part.graph.stopped_at) is not None:
        yield f"{part.name} has edges that were tested given {depth} markers at most. Lower --framework to finish."
