"""A chart as plain data, which both the report's script and matplotlib can draw without knowing any genetics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxmap.report.figures.colours import BLUE, GREEN
from jaxmap.results.findings import WIDE_GAP

MOST_NAMED = 30  # markers whose names fit along an axis
_GAP, _GAP_STEPS = 10, 4  # the least cM of a marked gap, and likewise in usual steps between the markers shown


class Axis(NamedTuple):
    label: str
    start: float
    """At the left or the bottom."""
    end: float
    ticks: Sequence[float] = ()
    texts: Sequence[str] = ()
    slanted: bool = False
    quantity: str = ""
    """What it measures, if it is a scale. The page chooses its own ticks to suit its width and zoom."""
    whole: bool = False
    names: Sequence[str] = ()
    cm: Sequence[float] = ()
    """If it has a step for each marker, their names and positions."""


class Track(NamedTuple):
    """Where a group's positions lie in a panel, so that the page can mark a place. With x or y alone, by a line."""

    group: str
    cm: ArrayLike
    x: ArrayLike = ()
    y: ArrayLike = ()
    names: Sequence[str] = ()


class Marks(NamedTuple):
    """Strokes and boxes run from (x, y) to (x2, y2). A NaN breaks a line."""

    kind: Literal["dots", "line", "strokes", "boxes"]
    x: ArrayLike
    y: ArrayLike
    x2: ArrayLike = 0
    y2: ArrayLike = 0
    colour: str = BLUE
    size: float = 1
    """A line's width or a dot's diameter, in pixels of the page."""
    label: str = ""
    names: Sequence[str] = ()
    """One for each dot, stroke or box, shown under the pointer."""

    def coordinates(self) -> list[np.ndarray]:
        used = (self.x, self.y, self.x2, self.y2)[: 4 if self.kind in ("strokes", "boxes") else 2]
        return list(np.broadcast_arrays(*(np.atleast_1d(np.asarray(values, float)) for values in used)))


class Ramp(NamedTuple):
    label: str
    colours: Sequence[str]
    start: float
    end: float


class Cells(NamedTuple):
    """An image that fills its panel, with the first row at the top."""

    codes: np.ndarray
    """(rows, columns) places in `colours` and `meanings`."""
    colours: Sequence[str]
    meanings: Sequence[str]
    rows: Sequence[str]
    columns: Sequence[str]
    keys: Sequence[int] = ()
    """The codes that the legend explains."""
    ramps: Sequence[Ramp] = ()


class Panel(NamedTuple):
    x: Axis
    y: Axis
    marks: Sequence[Marks] = ()
    aspect: float = 0.6
    """Height over width."""
    title: str = ""
    cells: Cells | None = None
    tracks: Sequence[Track] = ()


class Chart(NamedTuple):
    title: str
    caption: str
    panels: Sequence[Panel]
    wide: bool = False
    """Whether it takes the page's whole width, or half."""
    columns: int = 1


def round_numbers(low: float, high: float, most: int = 6, least_step: float = 0) -> np.ndarray:
    rough = max((high - low) / most, least_step, 1e-9)
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough * 0.999][0]
    return np.arange(np.ceil(low / step), np.floor(high / step + 1e-9) + 1) * step + 0.0


def linear(label: str, low: float, high: float, most: int = 6, whole: bool = False, down: bool = False) -> Axis:
    """With a little room at each end, and ticks at round numbers."""
    low, high = float(low), float(high if high > low else low + 1)
    room = 0.025 * (high - low)
    ticks = round_numbers(low, high + room, most, int(whole))
    ends = (high + room, low - room) if down else (low - room, high + room)
    return Axis(label, *ends, ticks.tolist(), [f"{tick:,.10g}" for tick in ticks], quantity=label, whole=whole)


def shortened(name: str) -> str:
    return name if len(name) <= 18 else f"{name[:8]}…{name[-9:]}"


def _before_gaps(cm: np.ndarray) -> np.ndarray:
    """The markers that a wide gap follows."""
    steps = np.diff(cm)
    usual = np.median(steps) if len(steps) else 0
    return np.flatnonzero(steps > np.clip(_GAP_STEPS * usual, _GAP, WIDE_GAP))


def in_order(names: Sequence[str], cm: np.ndarray, down: bool = False) -> Axis:
    """Markers one step apart: by name if they are few, and else some of them by their own positions."""
    ends = (len(cm) - 0.5, -0.5) if down else (-0.5, len(cm) - 0.5)
    axis = Axis("", *ends, names=list(map(shortened, names)), cm=cm.round(2).tolist())
    if len(cm) <= MOST_NAMED:
        return axis._replace(ticks=list(range(len(cm))), texts=axis.names, slanted=not down)
    places: list[int] = []
    for place in abs(cm - round_numbers(cm[0], cm[-1], 8)[:, None]).argmin(1).tolist():
        if not places or place - places[-1] > len(cm) / 12:
            places.append(place)
    texts = [f"{value:.{int(np.ptp(cm) < 20)}f}" for value in cm[places]]
    return axis._replace(label="Markers in map order (cM)", ticks=places, texts=texts)


def gap_lines(cm: np.ndarray, across: Axis) -> Marks:
    """On an axis of markers `in_order`, which gives a gap no room."""
    before = _before_gaps(cm)
    label = f"Gap of {np.floor(np.diff(cm)[before].min()):.0f} cM or more" if len(before) else ""
    return Marks("strokes", before + 0.5, across.start, before + 0.5, across.end, GREEN, 1.5, label)
