"""`jaxmap.plot`: the report's charts as matplotlib figures."""

from __future__ import annotations

from collections.abc import Sequence
from io import BytesIO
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
from jaxmap.report.figures.catalogue import KINDS, OF_GENOME, OF_GROUP, charted
from jaxmap.report.figures.chart import Cells, Chart, Marks, Panel
from jaxmap.report.figures.charted import ChartedGroup
from jaxmap.results.estimate import Estimate

_WIDE, _NARROW = 7.5, 4.2  # inches: two columns of a journal, and a little over one
_POINTS = 0.62  # for a pixel of the page
_TEXT, _SMALL, _TINY = 8, 7, 5
_CROWDED = 20  # names along one side of a picture
_ABSENT = {
    "physical": "no placed marker has a contig and a base pair. Build the map with --assembly (assembly= in Python)",
    "translocation": "the fit found none",
}


class _Figure(Figure):
    """Shows itself in a notebook, which otherwise needs pyplot to have been used."""

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png")
        return picture.getvalue()


def _plain(text: str) -> str:
    """Matplotlib reads what lies between two dollar signs as a formula."""
    return text.replace("$", r"\$")


def _draw_marks(axes: Axes, marks: Marks) -> Artist:
    x, y, *ends = marks.coordinates()
    size, label = marks.size * _POINTS, _plain(marks.label)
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
    axes.set_xticks(panel.x.ticks, list(map(_plain, panel.x.texts)), **slant)
    axes.set_yticks(panel.y.ticks, list(map(_plain, panel.y.texts)))
    axes.set(xlim=(panel.x.start, panel.x.end), ylim=(panel.y.start, panel.y.end))
    axes.set_xlabel(_plain(panel.x.label), size=_TEXT)
    axes.set_ylabel(_plain(panel.y.label), size=_TEXT)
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
    return sum(heights) / chart.columns + 0.45


def _figure(charts: Sequence[tuple[str, Chart]]) -> Figure:
    width = _WIDE if any(chart.wide for _, chart in charts) else _NARROW
    columns = min(int(np.ceil(np.sqrt(len(charts) / (3 if width == _WIDE else 1)))), len(charts))
    rows, height = -(-len(charts) // columns), max(_height(chart, width) for _, chart in charts)
    figure = _Figure(figsize=(width * columns, height * rows), dpi=130, layout="constrained")
    places: Any = [figure] if len(charts) == 1 else np.ravel(np.array(figure.subfigures(rows, columns), object))
    for place, (title, chart) in zip(places, charts, strict=False):
        ratios = [panel.aspect for panel in chart.panels[:: chart.columns]]
        grid = place.subplots(len(ratios), chart.columns, squeeze=False, height_ratios=ratios)
        for axes, panel in zip(grid.ravel(), chart.panels, strict=True):
            _draw_panel(axes, panel)
        place.align_ylabels()
        if title:
            place.suptitle(_plain(title), size=_TEXT + 1, weight="bold")
    return figure


def optional_plot(fit: Estimate, kind: str, group: str | None = None) -> Figure | None:
    """As `plot`, but None where the fit has nothing of that kind to show."""
    if kind not in KINDS:
        raise InputError(f"Unknown kind of plot {kind!r}. Give one of {', '.join(KINDS)}.")
    if not fit.groups:
        raise InputError("The fit has no linkage group, so there is nothing to plot. Its summary says why.")
    if group is not None and kind not in OF_GROUP:
        raise InputError(f"The {kind} plot is of the whole map. Leave out the group.")
    if group is None and kind in OF_GENOME:
        found = [("", OF_GENOME[kind](charted(fit)))]
    else:
        groups = charted(fit) if group is None else [ChartedGroup(fit, fit.group(group))]
        found = [(each.name, OF_GROUP[kind](each)) for each in groups]
    charts = [(title, chart) for title, chart in found if chart is not None]
    return _figure(charts) if charts else None


def plot(fit: Estimate, kind: str = "map", group: str | None = None) -> Figure:
    """One of the report's charts as a matplotlib figure, to change or to save with `savefig`.

    Args:
        kind: map, heatmap, physical, genotypes, quality, graph, crossovers, convergence, translocation or individuals.
        group: A group's name. Without it, the chart of the whole map or, if the kind has none, one for each group.
    """
    if (figure := optional_plot(fit, kind, group)) is None:
        raise InputError(f"There is no {kind} plot: {_ABSENT.get(kind, 'too few markers are informative')}.")
    return figure
