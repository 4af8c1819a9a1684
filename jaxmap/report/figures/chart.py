"""A chart as plain data, which both the report's script and matplotlib can draw without knowing any genetics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxmap.report.figures.colours import BLUE

MOST_NAMED = 30  # markers whose names fit along an axis


class Axis(NamedTuple):
    label: str
    start: float
    """At the left or the bottom."""
    end: float
    ticks: Sequence[float] = ()
    texts: Sequence[str] = ()
    slanted: bool = False
    along_group: bool = False
    """Whether it holds positions on the group's map, on which the page can point to a marker."""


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
    """One for each dot, shown under the pointer."""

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
    return Axis(label, *ends, ticks.tolist(), [f"{tick:,.10g}" for tick in ticks])


def shortened(name: str) -> str:
    return name if len(name) <= 18 else f"{name[:8]}…{name[-9:]}"


def in_order(names: Sequence[str], cm: np.ndarray, down: bool = False) -> Axis:
    """Markers one step apart: by name if they are few, and else by the round positions that they pass."""
    ends = (len(cm) - 0.5, -0.5) if down else (-0.5, len(cm) - 0.5)
    if len(cm) <= MOST_NAMED:
        return Axis("", *ends, list(range(len(cm))), list(map(shortened, names)), slanted=not down)
    passed = round_numbers(cm[0], cm[-1])
    places = np.searchsorted(cm, passed)
    apart = np.diff(places, prepend=-len(cm)) > len(cm) / 16
    texts = [f"{value:g}" for value in passed[apart]]
    return Axis("Markers in map order (cM)", *ends, places[apart].tolist(), texts)
