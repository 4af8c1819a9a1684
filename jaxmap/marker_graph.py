"""`jaxmap.graph_markers`: the three steps of Wang, van Eeuwijk and Jansen (2016), on the groups of a fit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmap.crosses import cross_named
from jaxmap.errors import InputError
from jaxmap.fitted.fit import Fit
from jaxmap.genotypes import AA, AB, BB, Genotypes
from jaxmap.graph.correlation import centred
from jaxmap.graph.framework import CENTRE, GroupGraph, group_graph
from jaxmap.graph.skeleton import check_alpha
from jaxmap.graph.testcross import pseudo_testcrosses
from jaxmap.output.spreadsheet import write_csv
from jaxmap.output.staging import Files, staged
from jaxmap.pipeline import fit

if TYPE_CHECKING:
    import networkx as nx

_CROSSOVERS_A_GAP = 3  # between medoids; with fewer, chance and errors decide the edges
_FEWEST_MEDOIDS, _USUAL_MOST_MEDOIDS, _MOST_MEDOIDS = 20, 500, 5000
_ARM_NAMES = np.array([*map(str, range(1, CENTRE + 1)), "centre", ""], object)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True, eq=False, repr=False)
class MarkerGraph:
    """The tables are what `save` writes; docs/graph.md explains their columns."""

    markers: pd.DataFrame
    edges: pd.DataFrame
    tree: pd.DataFrame
    """The minimum spanning tree of each group's medoids, for comparison."""
    notes: tuple[str, ...]
    """Translocations, and anything else that a user should know."""
    alpha: float
    cross: str

    def __repr__(self) -> str:
        placed = self.markers.dropna(subset="group")
        counts = {
            "markers": len(placed),
            "groups": placed.group.nunique(),
            "components": placed.component.nunique(),
            "edges": len(self.edges),
            "set aside": placed.aside.sum(),
            "unplaced": len(self.markers) - len(placed),
        }
        listed = ", ".join(f"{name} {count:,}" for name, count in counts.items())
        return "\n".join([f"Marker graph ({self.cross}, α = {self.alpha:g}): {listed}", *self.notes])

    def to_networkx(self) -> nx.Graph:
        """Every marker as a node, with the tables' other columns as attributes."""
        import networkx as nx

        def attributes(row: dict[Any, Any]) -> dict[str, Any]:
            return {name: value for name, value in row.items() if pd.notna(value) and value != ""}

        graph = nx.Graph(alpha=self.alpha, cross=self.cross)
        graph.add_nodes_from((row.pop("marker"), attributes(row)) for row in self.markers.to_dict("records"))
        graph.add_edges_from((row.pop("a"), row.pop("b"), attributes(row)) for row in self.edges.to_dict("records"))
        return graph

    def draw(self, path: str | os.PathLike[str]) -> None:
        """Write the picture as PNG, SVG or PDF, by the suffix of `path`."""
        from jaxmap.graph.picture import draw

        draw(self.markers, self.edges, f"Marker graph ({self.cross}, α = {self.alpha:g})", path)

    def save(self, folder: str | os.PathLike[str], protected: Files = ()) -> None:
        """Write `markers.csv`, `edges.csv`, `tree.csv`, `graph.graphml` and `graph.png`: all of them, or none."""
        import networkx as nx

        if name := next(filter(_NOT_IN_XML.search, self.markers.marker), None):
            raise InputError(f"The marker {name!r} has a control character, which GraphML cannot hold. Rename it.")
        with staged(folder, protected) as stage:
            for file, table in {"markers": self.markers, "edges": self.edges, "tree": self.tree}.items():
                write_csv(table, stage / f"{file}.csv")
            nx.write_graphml(self.to_networkx(), stage / "graph.graphml", named_key_ids=True)
            self.draw(stage / "graph.png")


class _Part(NamedTuple):
    """A group's graph, with the map's rows for its markers."""

    name: str
    rows: pd.DataFrame
    graph: GroupGraph


def graph_markers(
    M: Any, key: Any = 0, *, alpha: float = 0.05, framework: int | None = None, **options: Any
) -> MarkerGraph:
    """The conditional-independence graph of each linkage group, with its strings, bad markers and translocations.

    Args:
        M: A result of `jaxmap.fit`, or anything that it takes. The fit gives the groups and fills in missing calls.
        key: For that fit. The graph itself is the same for the same imputed calls.
        alpha: The level of the tests of independence. A smaller one gives fewer edges and more components.
        framework: The most markers of a group to put in its graph; the rest are placed beside them. By default, one
            for every three crossovers in the population, from 20 to 500.
        options: For that fit, such as `cross="dh"`.
    """
    check_alpha(alpha)
    if framework is not None and not (isinstance(framework, Integral) and 3 <= framework <= _MOST_MEDOIDS):
        raise InputError(f"framework is {framework!r}. Give a whole number of markers from 3 to {_MOST_MEDOIDS:,}.")
    if isinstance(M, Fit) and options:
        raise InputError(f"{', '.join(options)} cannot change a finished fit. Pass the genotypes instead.")
    fits, left_out, cross = _fits(M, key, options)
    parts = [part for prefix, mapped in fits.items() for part in _parts(mapped, prefix, alpha, framework)]
    if not parts:
        raise InputError("No two markers are linked, so there is no graph. Check the codes and the cross.")
    unplaced = pd.concat([*(mapped.map[mapped.map.group.isna()] for mapped in fits.values()), left_out])
    unplaced = unplaced[["marker", "note"]].assign(aside=True, arm="")
    markers = pd.concat([*map(_marker_table, parts), unplaced], ignore_index=True)
    markers["component"] = markers.groupby(["group", "component"], sort=False).ngroup().where(markers.group.notna()) + 1
    markers["rank"] = markers.groupby("component").cumcount() + 1
    markers = markers.astype(dict.fromkeys(["component", "rank", "string"], "Int64"))
    edges = pd.concat(map(_edge_table, parts), ignore_index=True)
    tree = pd.concat([_pairs(part, part.graph.tree) for part in parts], ignore_index=True)
    notes = tuple(note for part in parts for note in _notes(part))
    return MarkerGraph(markers, edges, tree, notes, alpha, cross)


def _fits(M: Any, key: Any, options: dict[str, Any]) -> tuple[dict[str, Fit], pd.DataFrame | None, str]:
    """The fits, by the prefix of their groups' names; the markers that none of them lists; and the cross."""
    source = M.genotypes if isinstance(M, Fit) else M
    stated = options.get("cross") or (source.cross if isinstance(source, Genotypes) else None)
    if stated is None or cross_named(stated).name != "cp":
        mapped = M if isinstance(M, Fit) else fit(M, key, **options)
        return {"": mapped}, None, mapped.cross
    if not isinstance(source, Genotypes) or source.segregation is None:
        raise InputError(
            "The graph of an outbred family needs each marker's segregation type, such as lmxll. Give a JoinMap or "
            "OneMap file, or one parent's markers as a backcross (--cross bc)."
        )
    sides, rest = pseudo_testcrosses(source, source.segregation)
    notes = dict.fromkeys(rest, "does not show which allele each parent gave") | source.dropped
    options = {**options, "cross": "bc"}
    fits = {f"{parent} ": fit(side, key, **options) for parent, side in sides.items()}
    return fits, pd.DataFrame({"marker": list(notes), "note": list(notes.values())}), "cp"


def _calls(mapped: Fit) -> pd.DataFrame:
    """(placed markers, used individuals): the observed calls, with the likeliest for the missing and dominant ones."""
    observed = mapped.imputed(missing_only=True)
    calls = observed.calls
    if (dominant := ~np.isin(calls, [AA, AB, BB])).any():
        calls = np.where(dominant, mapped.imputed().calls, calls)
    return pd.DataFrame(calls.T, observed.markers)


def _parts(mapped: Fit, prefix: str, alpha: float, framework: int | None) -> Iterator[_Part]:
    calls = _calls(mapped)
    per_cm = calls.shape[1] * float(cross_named(mapped.cross).junctions(np.array(1e-4))) * 100
    lengths = {group["name"]: group["length"] for group in mapped.summary["groups"]}

    def part(names: list[str]) -> _Part:
        rows = mapped.map[mapped.map.group.isin(names)].sort_values("marker")
        supported = per_cm * sum(lengths[name] for name in names) / _CROSSOVERS_A_GAP
        size = framework or int(np.clip(supported, _FEWEST_MEDOIDS, _USUAL_MOST_MEDOIDS))
        doses = (calls.loc[rows.marker].to_numpy() >> 1).astype(np.float32)
        return _Part("+".join(prefix + name for name in names), rows, group_graph(centred(doses), alpha, size))

    # The fit reports the arms of a translocation as groups of their own, and the graph shows them as one cross.
    together: dict[str, list[str]] = {}
    for group in mapped.summary["groups"]:
        cross = re.search(r"translocation \d+", group["note"])
        together.setdefault(cross[0] if cross else group["name"], []).append(group["name"])
    for names in together.values():
        yield part(names)


def _marker_table(part: _Part) -> pd.DataFrame:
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


def _pairs(part: _Part, pairs: np.ndarray, **columns: np.ndarray) -> pd.DataFrame:
    a, b = part.rows.marker.to_numpy()[np.sort(pairs, axis=1).T]
    return pd.DataFrame({"a": a, "b": b, **columns, "group": part.name}).sort_values(["a", "b"])


def _edge_table(part: _Part) -> pd.DataFrame:
    graph = part.graph
    return _pairs(
        part,
        graph.edges,
        partial_correlation=graph.partial_correlation.astype(float).round(4),
        frequency=graph.frequency.round(3),
        diagonal=graph.frequency >= 0.5,
    )


def _notes(part: _Part) -> Iterator[str]:
    names, cross = part.rows.marker.to_numpy(), part.graph.translocation
    if cross is not None:
        around = ", ".join(names[cross.centre[:6]]) + (" and others" if len(cross.centre) > 6 else "")
        arms = "; ".join(f"{names[arm[0]]} to {names[arm[-1]]}" for arm in cross.arms if len(arm))
        yield (
            f"{part.name} is a cross, as a reciprocal translocation makes (z = {cross.evidence:.1f}). "
            f"The breakpoint is near {around}. The arms run from {arms}."
        )
    elif "+" in part.name:
        yield f"{part.name} are the arms of a translocation in the map, but the graph is too noisy to show it."
    if (depth := part.graph.stopped_at) is not None:
        yield f"{part.name} has edges that were tested given {depth} markers at most. Lower --framework to finish."
