"""`jaxmap.plot`: the report's charts as matplotlib figures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from jaxmap.errors import InputError
from jaxmap.report.figures.catalogue import CLASSIC, KINDS, OF_GENOME, OF_GROUP, charted
from jaxmap.report.figures.chart import Cells, Chart, Marks, Panel
from jaxmap.report.figures.charted import ChartedGroup
from jaxmap.report.figures.classic import Region, classic_map
from jaxmap.report.figures.sheet import PaperFigure, plain
from jaxmap.results.estimate import Estimate

_WIDE, _NARROW = 7.5, 4.2  # inches: two columns of a journal, and a little over one
_POINTS = 0.62  # for a pixel of the page
_TEXT, _SMALL, _TINY = 8, 7, 5
_CROWDED = 20  # names along one side of a picture
_ABSENT = {
    "physical": "no placed marker has a contig and a base pair. Build the map with --assembly (assembly= in Python)",
    "translocation": "the fit found none",
}


def _draw_marks(axes: Axes, marks: Marks) -> Artist:
    x, y, *ends = marks.coordinates()
    size, label = marks.size * _POINTS, plain(marks.label)
    if marks.kind == "dots":
        return axes.plot(x, y, "o", color=marks.colour, ms=size, mew=0, label=label, zorder=2)[0]
    if marks.kind == "line":
        return axes.plot(x, y, color=marks.colour, lw=size, label=label, zorder=2)[0]
    x2, y2 = ends
    style: dict[str, Any] = {"label": label, "zorder": 2}
    if marks.kind == "strokes":
        segments = list(np.stack([x, y, x2, y2], 1).reshape(-1, 2, 2))
        return axes.add_collection(LineCollection(segments, colors=marks.colour, linewidths=size, **style))
    corners = list(np.stack([x, y, x2, y, x2, y2, x, y2], 1).reshape(-1, 4, 2))
    return axes.add_collection(PolyCollection(corners, facecolors=marks.colour, linewidths=0, **style))


def _draw_cells(axes: Axes, cells: Cells) -> list[Artist]:
    axes.imshow(to_rgba_array(list(cells.colours))[cells.codes], aspect="auto", interpolation="none")
    for number, ramp in enumerate(cells.ramps):
        scale = ScalarMappable(Normalize(ramp.start, ramp.end), ListedColormap(list(ramp.colours)))
        bar = axes.figure.colorbar(scale, cax=axes.inset_axes((1.03, 0.54 - 0.54 * number, 0.035, 0.46)))
        bar.set_label(ramp.label, size=_SMALL)
        bar.ax.tick_params(labelsize=_SMALL, length=2)
    return [Patch(color=cells.colours[code], label=cells.meanings[code]) for code in cells.keys]


def _draw_panel(axes: Axes, panel: Panel) -> None:
    keys = [] if panel.cells is None else _draw_cells(axes, panel.cells)
    for marks in panel.marks:
        if len(marks.coordinates()[0]):
            artist = _draw_marks(axes, marks)
            keys += [artist] if marks.label else []
    slant: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if panel.x.slanted else {}
    axes.set_xticks(panel.x.ticks, list(map(plain, panel.x.texts)), **slant)
    axes.set_yticks(panel.y.ticks, list(map(plain, panel.y.texts)))
    axes.set(xlim=(panel.x.start, panel.x.end), ylim=(panel.y.start, panel.y.end))
    axes.set_xlabel(plain(panel.x.label), size=_TEXT)
    axes.set_ylabel(plain(panel.y.label), size=_TEXT)
    axes.tick_params(labelsize=_SMALL, length=2.5 if any(panel.y.texts) or panel.x.texts else 0, width=0.6)
    axes.spines[:].set_linewidth(0.6)
    if panel.cells is None:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines["left"].set_visible(any(panel.y.texts))
        axes.spines["bottom"].set_visible(bool(panel.x.texts))
        axes.tick_params("y", left=any(panel.y.texts))
    elif len(panel.x.ticks) > _CROWDED:
        axes.tick_params(labelsize=_TINY)
    legend_beneath = bool(panel.title and len(keys) > 2)
    axes.set_title(panel.title, loc="left", size=_TEXT, pad=16 if legend_beneath else 4)
    if keys:
        tight: dict[str, Any] = {"borderaxespad": 0.1, "columnspacing": 1, "handlelength": 1.1, "handletextpad": 0.4}
        axes.legend(
            handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=6, frameon=False, fontsize=_SMALL, **tight
        )


def _height(chart: Chart, width: float) -> float:
    """In inches, with room for the axes' texts."""
    margin = 1.3 if any(panel.cells and panel.cells.ramps for panel in chart.panels) else 0.6
    heights = [
        panel.aspect * (width / chart.columns - margin)
        + 0.4
        + 0.05 * panel.x.slanted * max(map(len, ["", *panel.x.texts]))
        for panel in chart.panels
    ]
    return float(np.mean(heights)) * -(-len(heights) // chart.columns) + 0.45


def figure_of(charts: Sequence[tuple[str, Chart]]) -> Figure:
    width = _WIDE if any(chart.wide for _, chart in charts) else _NARROW
    columns = min(int(np.ceil(np.sqrt(len(charts) / (3 if width == _WIDE else 1)))), len(charts))
    rows, height = -(-len(charts) // columns), max(_height(chart, width) for _, chart in charts)
    figure = PaperFigure(figsize=(width * columns, height * rows), dpi=130, layout="constrained")
    places: Any = [figure] if len(charts) == 1 else np.ravel(np.array(figure.subfigures(rows, columns), object))
    for place, (title, chart) in zip(places, charts, strict=False):
        ratios = [panel.aspect for panel in chart.panels[:: chart.columns]]
        grid = place.subplots(len(ratios), chart.columns, squeeze=False, height_ratios=ratios)
        for axes, panel in zip(grid.ravel(), chart.panels, strict=False):
            _draw_panel(axes, panel)
        for axes in grid.ravel()[len(chart.panels) :]:
            axes.remove()
        place.align_ylabels()
        if title:
            place.suptitle(plain(title), size=_TEXT + 1, weight="bold")
    return figure


def optional_plot(
    fit: Estimate, kind: str, group: str | Sequence[str] | None = None, region: Region | None = None
) -> Figure | None:
    """As `plot`, but None where the fit has nothing of that kind to show."""
    if kind not in KINDS:
        raise InputError(f"Unknown kind of plot {kind!r}. Give one of {', '.join(KINDS)}.")
    if not fit.groups:
        raise InputError("The fit has no linkage group, so there is nothing to plot. Its summary says why.")
    names = [] if group is None else np.ravel(group).tolist()
    if names and kind not in OF_GROUP and kind != CLASSIC:
        raise InputError(f"The {kind} plot is of the whole map. Leave out the group.")
    if region is not None and (kind != CLASSIC or not names):
        raise InputError(f"A region is for the {CLASSIC} plot of chosen groups. Give that kind, and a group.")
    groups = [ChartedGroup(fit, fit.group(name)) for name in names] or charted(fit)
    if kind == CLASSIC:
        return classic_map(groups, region, chosen=bool(names))
    if not names and kind in OF_GENOME:
        found = [("", OF_GENOME[kind](groups))]
    else:
        found = [(each.name, OF_GROUP[kind](each)) for each in groups]
    charts = [(title, chart) for title, chart in found if chart is not None]
    return figure_of(charts) if charts else None


def plot(
    fit: Estimate, kind: str = "map", group: str | Sequence[str] | None = None, region: Region | None = None
) -> Figure:
    """One of the report's charts, or the classic map with marker names, as a matplotlib figure.

    Args:
        kind: map, classic, heatmap, physical, genotypes, quality, graph, crossovers, convergence, translocation or
            individuals.
        group: A group's name, or a list. Without it, the chart of the whole map or, if the kind has none, one for each
            group.
        region: For the classic map, the first and last cM to draw.
    """
    if (figure := optional_plot(fit, kind, group, region)) is None:
        raise InputError(f"There is no {kind} plot: {_ABSENT.get(kind, 'too few markers are informative')}.")
    return figure
