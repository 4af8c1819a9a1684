"""`jaxmap.compare`: a map against an assembly, or against another map."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from jaxmap.api.fit import load
from jaxmap.errors import InputError
from jaxmap.formats.marker_table import MarkerTable, Table, whole_table
from jaxmap.results import storage
from jaxmap.results.assembly.comparison import Comparison, against_assembly
from jaxmap.results.estimate import Estimate
from jaxmap.results.other_map.comparison import TwoMaps, against_map
from jaxmap.runtime.spreadsheet import write_csv
from jaxmap.runtime.staging import Files, staged

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf")


@dataclass(frozen=True, eq=False, repr=False)
class MapComparison(TwoMaps):
    """One map against another, which can be drawn and saved."""

    inputs: Files = ()

    def plot(self) -> Figure:
        """Each matched pair of groups side by side, as a matplotlib figure."""
        from jaxmap.report.figures.paper import figure_of
        from jaxmap.report.figures.side_by_side import side_by_side

        chart = side_by_side(self)
        figure = figure_of([(chart.title, chart)])
        figure.supxlabel(chart.caption, size=7)
        return figure

    def save(self, folder: str | os.PathLike[str], protected: Files = (), format: str = "png") -> None:
        """Write the three tables and `side_by_side.png`, `.svg` or `.pdf`: all of them, or none."""
        from jaxmap.report.figures.sheet import write_figure

        if format not in FORMATS:
            raise InputError(f"Unknown format {format!r} for the figure. Give one of {', '.join(FORMATS)}.")
        with staged(folder, [*self.inputs, *protected]) as stage:
            for name, table in self.tables.items():
                write_csv(table, stage / f"{name}.csv")
            write_figure(self.plot(), stage / f"side_by_side.{format}")


def _other_map(given: Estimate | Table) -> MarkerTable:
    if isinstance(given, str | os.PathLike) and ((path := Path(given)).is_dir() or path.name == storage.FILE):
        return _other_map(load(path if path.is_dir() else path.parent))._replace(source=str(given))
    if isinstance(given, Estimate):
        table = given.map.set_index(given.map["marker"].astype(object))
        return MarkerTable(pd.DataFrame({"chrom": table["group"], "cM": table["cM"]}), "the other fit")
    if not isinstance(given, str | os.PathLike | pd.DataFrame):
        raise InputError(f"Give the other map as a fit, its folder, or a table of marker, group and cM, not {given!r}.")
    return whole_table(given)


def compare(
    fit: Estimate,
    assembly: Table | None = None,
    *,
    map: Estimate | Table | None = None,
    support: float = 0.95,
    markers: int | None = None,
    window: int | None = None,
) -> Comparison | MapComparison:
    """Compare a map with an assembly, or with another map.

    Args:
        assembly: A table (a path or DataFrame) of marker, contig and bp. By default, the positions of the fit's input.
        map: In place of an assembly, a second fit, its folder, or a table of marker, group and cM.
        support: The least posterior probability of a conflict that is reported, or of a contig's direction.
        markers: The fewest that make a conflict: 1 with a map, and 3 with an assembly, where one alone is more often a
            misaligned marker.
        window: Base pairs for each rate of recombination. By default, about 30 windows span the longest contig.
    """
    least = markers if markers is not None else 3 if map is None else 1
    if not 0.5 < support <= 1 or least < 1 or (window is not None and window < 1000):
        raise InputError("The support must be over 0.5 and at most 1, markers from 1, and a window from 1000 bp.")
    if map is None:
        if isinstance(assembly, Estimate):
            raise InputError("A fit is not an assembly. Give it as map=.")
        return against_assembly(fit, assembly, support, least, window)
    if assembly is not None or window is not None:
        raise InputError("An assembly and its window do not go with another map. Compare with one at a time.")
    other = _other_map(map)
    return MapComparison(**vars(against_map(fit, other, support, least)), inputs=(fit.genotypes.source, other.source))
