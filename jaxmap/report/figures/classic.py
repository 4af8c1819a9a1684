"""The classic figure of a map: a bar for each group, with positions on its left and marker names on its right.

Everything is laid out in points, downwards from the top, so that names cannot touch each other or the edge.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch
from matplotlib.textpath import text_to_path
from scipy.optimize import isotonic_regression

from jaxmap.errors import InputError
from jaxmap.report.figures.charted import ChartedGroup
from jaxmap.report.figures.colours import GREY, INK, PALE
from jaxmap.report.figures.sheet import PaperFigure, plain

Region = Sequence[float]
_OF_CHOSEN, _OF_ALL = 100, 40  # bins that are named, in a group
_IN_BIN = 2  # names on a line, beside a count of the rest
_TEXT, _TITLE, _LINE = 6.5, 8.5, 8.0
_POSITION, _LEADER, _BAR, _BETWEEN, _MARGIN, _HEADING = 26, 16, 7, 16, 10, 34
_SHORTEST, _PAGE = 260, 540


class _Bar(NamedTuple):
    title: str
    remark: str
    start: float
    end: float
    bins: np.ndarray
    """The cM of each."""
    named: np.ndarray
    texts: list[str]

    @property
    def width(self) -> float:
        names = _POSITION + 2 * _LEADER + _BAR + max(_width(text, _TEXT) for text in self.texts)
        return _BETWEEN + max(names, _width(self.title, _TITLE, "bold"), _width(self.remark, _TEXT))


def _width(text: str, size: float, weight: str = "normal") -> float:
    """With a little to spare, since glyphs are snapped to pixels."""
    return 1.08 * text_to_path.get_text_width_height_descent(text, FontProperties(size=size, weight=weight), False)[0]


def _chosen(cm: np.ndarray, most: int) -> np.ndarray:
    """The two ends, and then always the bin farthest from those already named."""
    chosen = [0, len(cm) - 1]
    far = np.minimum(cm - cm[0], cm[-1] - cm)
    while len(chosen) < most and far.max() > 0:
        chosen.append(int(far.argmax()))
        far = np.minimum(far, abs(cm - cm[chosen[-1]]))
    return np.unique(chosen) if len(cm) > most else np.arange(len(cm))


def _bar(group: ChartedGroup, region: Region | None, most: int) -> _Bar:
    start, end = (0, group.length) if region is None else (max(region[0], 0), min(region[1], group.length))
    table = group.table if region is None else group.table[group.table["cM"].between(*region)]
    if not len(table):
        raise InputError(
            f"{group.name} has no marker in that region. It runs from 0 to {group.length:.1f} cM: widen the region."
        )
    _, firsts, sizes = np.unique(table["bin"].to_numpy(int), return_index=True, return_counts=True)
    cm, names = table["cM"].to_numpy(float)[firsts], table["marker"].to_numpy(object)
    named = _chosen(cm, most)
    texts = [
        ", ".join(names[first : first + min(size, _IN_BIN)]) + f" (+{size - _IN_BIN:,})" * (size > _IN_BIN)
        for first, size in zip(firsts[named].tolist(), sizes[named].tolist(), strict=True)
    ]
    remark = f"{len(table):,} markers" + f"; {len(named)} of {len(cm):,} bins are named" * (len(named) < len(cm))
    title = group.name if region is None else f"{group.name}, {start:.4g} to {end:.4g} cM"
    return _Bar(title, remark, start, end, cm, cm[named], texts)


def _apart(wanted: np.ndarray, height: float) -> np.ndarray:
    """The nearest places from 0 to `height` that are a line apart."""
    steps = _LINE * np.arange(len(wanted))
    return np.clip(isotonic_regression(wanted - steps).x, 0, height - steps[-1]) + steps


def _draw(axes: Axes, bar: _Bar, left: float, top: float, height: float, scale: float) -> None:
    axes.text(left, top + 6, plain(bar.title), size=_TITLE, weight="bold", va="center")
    axes.text(left, top + 17, bar.remark, size=_TEXT, color=GREY, va="center")
    top, x = top + _HEADING, left + _POSITION + _LEADER
    body = (x, top - 2), _BAR, (bar.end - bar.start) * scale + 4
    axes.add_patch(FancyBboxPatch(*body, "round,pad=0,rounding_size=2", facecolor=PALE, edgecolor=INK, lw=0.6))
    true = (bar.named - bar.start) * scale
    lines = [[(x, y), (x + _BAR, y)] for y in top + (bar.bins - bar.start) * scale]
    for cm, text, at, y in zip(bar.named, bar.texts, top + true, top + _apart(true, height), strict=True):
        lines.append([(x - _LEADER + 2, y), (x - 3, at), (x + _BAR + 3, at), (x + _BAR + _LEADER - 2, y)])
        axes.text(x - _LEADER, y, f"{cm:.1f}", size=_TEXT, ha="right", va="center")
        axes.text(x + _BAR + _LEADER, y, plain(text), size=_TEXT, va="center")
    axes.add_collection(LineCollection(lines, colors=INK, linewidths=0.35))


def _checked(region: Region) -> Region:
    try:
        start, end = map(float, region)
    except (TypeError, ValueError):
        start = end = np.nan
    if not start < end:
        raise InputError(f"A region is two positions in cM, the lesser first, such as 20 and 45, not {region!r}.")
    return start, end


def classic_map(groups: Sequence[ChartedGroup], region: Region | None, chosen: bool) -> Figure:
    """All groups share one scale. Those that a user has `chosen` get more names."""
    region = None if region is None else _checked(region)
    bars = [_bar(group, region, _OF_CHOSEN if chosen else _OF_ALL) for group in groups]
    tallest = max(_SHORTEST, 1.15 * _LINE * max(len(bar.texts) for bar in bars))
    scale = tallest / max(1e-3, *(bar.end - bar.start for bar in bars))
    widths = np.array([bar.width for bar in bars])
    # A page's width, or more for a sheet that would otherwise be a ribbon.
    across = max(int(max(_PAGE, (widths.sum() * tallest) ** 0.5) / widths.mean()), 1)
    figure = PaperFigure(dpi=130)
    axes, top, right = figure.add_axes((0, 0, 1, 1)), float(_MARGIN), 0.0
    for first in range(0, len(bars), across):
        row, edges = bars[first : first + across], _MARGIN + np.r_[0, widths[first : first + across].cumsum()]
        height = max(max((bar.end - bar.start) * scale, _LINE * len(bar.texts)) for bar in row)
        for bar, left in zip(row, edges, strict=False):
            _draw(axes, bar, left, top, height, scale)
        top, right = top + _HEADING + height + _BETWEEN, max(right, edges[-1])
    inches = np.ceil(np.array([right, top]) / 18) / 4  # whole quarters
    axes.set(xlim=(0, 72 * inches[0]), ylim=(72 * inches[1], 0))
    axes.set_axis_off()
    figure.set_size_inches(*inches)
    return figure
