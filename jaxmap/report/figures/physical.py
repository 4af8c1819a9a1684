"""A group's cM against the base pairs of the assembly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxmap.report.figures.chart import Axis, Chart, Marks, Panel, linear, shortened
from jaxmap.report.figures.charted import CLOSE_UP, ChartedGroup, sampled, spaced
from jaxmap.report.figures.colours import BLUE, GREY, ORANGE
from jaxmap.results.assembly.sites import is_located


class _Layout(NamedTuple):
    axis: Axis
    mb: np.ndarray
    grey: np.ndarray
    grey_label: str
    remark: str


def _on_main_contig(mb: np.ndarray, is_main: np.ndarray, name: str) -> _Layout:
    first, last = mb[is_main].min(), mb[is_main].max()
    mb = np.where(is_main, mb, last + 0.04 * (last - first))
    remark = "" if is_main.all() else " Those on other contigs are at the right edge."
    name = f"contig {name}" if name.isdigit() else name
    axis = linear(f"Position on {shortened(name)} (Mb)", first, mb.max())
    return _Layout(axis, mb, ~is_main, "On another contig", remark)


def _end_to_end(mb: np.ndarray, cm: np.ndarray, contig: np.ndarray) -> _Layout:
    sites = pd.DataFrame({"mb": mb, "cm": cm}).groupby(contig)
    contigs = sites.agg(first=("mb", "min"), last=("mb", "max"), cm=("cm", "median")).sort_values("cm", kind="stable")
    ends = (contigs["last"] - contigs["first"]).cumsum()
    mb = mb + (ends - contigs["last"])[contig].to_numpy()
    axis = linear(f"{len(contigs):,} contigs end to end (Mb)", 0, mb.max())
    is_odd = contigs.index.get_indexer(contig) % 2 == 1
    return _Layout(axis, mb, is_odd, "", " Contigs are in the map's order, and alternate in colour.")


def _in_conflict(group: ChartedGroup, sites: pd.DataFrame) -> np.ndarray:
    found = np.zeros(len(sites), bool)
    if (conflicts := group.fit.tables.get("conflicts")) is not None:
        contig, bp = sites["contig"].to_numpy(object), sites["bp"].to_numpy(float)
        for row in conflicts[conflicts["group"] == group.name].itertuples():
            found |= (contig == row.contig) & (bp >= row.start) & (bp <= row.end)
    return found


def against_assembly(group: ChartedGroup) -> Chart | None:
    if (positions := group.fit.genotypes.positions) is None:
        return None
    located = group.order[is_located(positions.iloc[group.posterior.markers[group.order]])]
    if not len(located):
        return None
    rows = spaced(located, CLOSE_UP)
    sites, cm = positions.iloc[group.posterior.markers[rows]], group.positions.cm[rows]
    (contig, contigs), mb = pd.factorize(sites["contig"]), sites["bp"].to_numpy(float) / 1e6
    main = np.bincount(contig).argmax()
    if (contig == main).mean() > 0.5:
        layout = _on_main_contig(mb, contig == main, str(contigs[main]))
    else:
        layout = _end_to_end(mb, cm, contig)
    conflict = _in_conflict(group, sites)
    names = np.array([f"{name} ({at})" for name, at in zip(group.names(rows), sites["contig"], strict=True)], object)
    kinds = (
        (~layout.grey & ~conflict, BLUE, ""),
        (layout.grey & ~conflict, GREY, layout.grey_label),
        (conflict, ORANGE, "In conflicts.csv"),
    )
    marks = [
        Marks("dots", layout.mb[kept], cm[kept], colour=colour, size=3.5, label=label, names=names[kept].tolist())
        for kept, colour, label in kinds
        if kept.any()
    ]
    caption = (
        f"{sampled(len(rows), len(located), 'markers with a position')}.{layout.remark} The slope is the rate of "
        "recombination; a stretch that runs against the rest is inverted."
    )
    panel = Panel(layout.axis, linear("Position (cM)", 0, group.length), marks, 0.75, tracks=[group.track("y")])
    return Chart("cM against bp", caption, [panel])
