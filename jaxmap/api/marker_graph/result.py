"""What `jaxmap.graph_markers` returns."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from jaxmap.errors import InputError
from jaxmap.runtime.spreadsheet import write_csv
from jaxmap.runtime.staging import Files, staged

if TYPE_CHECKING:
    import networkx as nx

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

    @property
    def _title(self) -> str:
        return f"Marker graph ({self.cross}, α = {self.alpha:g})"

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
        return "\n".join([f"{self._title}: {listed}", *self.notes])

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
        from jaxmap.api.marker_graph.picture import draw

        draw(self.markers, self.edges, self._title, path)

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
