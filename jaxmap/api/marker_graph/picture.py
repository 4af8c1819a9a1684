"""The marker graph as a picture: a row for each group, set-aside markers above their string, crosses as an X."""

from __future__ import annotations

import os

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxmap.report.figures.colours import BLUE, GREEN, PURPLE, RED, SKY

# Lengths are in inches.
_WIDTH, _MARGIN, _ROW, _CROSS_ROW, _HEAD = 12.0, 1.5, 1.6, 5.6, 0.5
_LIFT, _WIDEST_STEP = 0.28, 0.6
_STRING, _ASIDE, _EDGE, _WEAK_EDGE = BLUE, RED, "#444444", "#BBBBBB"
_ARMS = {"1": BLUE, "2": GREEN, "3": PURPLE, "4": SKY, "centre": "#000000"}
_DIRECTIONS = {"1": (-1, 1), "2": (1, 1), "3": (-1, -1), "4": (1, -1)}
_LABEL_GAP = 0.13
_MOST_PIXELS = 20_000


def draw(markers: pd.DataFrame, edges: pd.DataFrame, title: str, path: str | os.PathLike[str]) -> None:
    """Draw the tables of a `MarkerGraph`. The suffix of `path` decides the format."""
    shown = markers[markers.marker == markers.represented_by]
    groups = [*shown.groupby("group", sort=False)]
    heights = [_CROSS_ROW if (rows.arm != "").any() else _ROW for _, rows in groups]
    height = _HEAD + sum(heights) + 0.2
    figure = Figure(figsize=(_WIDTH + _MARGIN + 0.6, height), dpi=min(130, _MOST_PIXELS / height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-_MARGIN, _WIDTH + 0.6), ylim=(-height, 0))
    axes.set_axis_off()
    axes.text(0.15 - _MARGIN, -0.3, title, size=11, weight="bold", parse_math=False)
    top = -_HEAD
    for (name, rows), room in zip(groups, heights, strict=True):
        is_cross = room == _CROSS_ROW
        points = (_cross_layout(rows) if is_cross else _line_layout(rows)) + np.array([0, top - room / 2])
        total = (markers.group == name).sum()
        count = f"{total:,} markers" + (f"\n{len(rows):,} drawn" if len(rows) < total else "")
        caption = "\n".join([*["translocation"] * is_cross, *name.split("+"), count])
        axes.text(0.15 - _MARGIN, top - room / 2, caption, size=9, va="center", parse_math=False)
        _draw_edges(axes, rows, points, edges[edges.group == name])
        _draw_markers(axes, rows, points)
        top -= room
    _draw_legend(axes)
    figure.savefig(path)


def _steps(rows: pd.DataFrame) -> np.ndarray:
    """A step for each marker of a string, half a step for one beside it, and a gap between strings."""
    width = np.where(rows.aside, 0.5, 1)
    gaps = 2 * (np.diff(rows.string.to_numpy(int, na_value=-1)) != 0)
    return np.r_[0, ((width[1:] + width[:-1]) / 2 + gaps).cumsum()]


def _line_layout(rows: pd.DataFrame) -> np.ndarray:
    steps = _steps(rows)
    return np.c_[steps * min(_WIDTH / max(steps[-1], 1), _WIDEST_STEP), rows.aside * _LIFT - 0.1]


def _cross_layout(rows: pd.DataFrame) -> np.ndarray:
    points = np.zeros((len(rows), 2))
    central = (rows.arm == "centre").to_numpy()
    angles = np.linspace(0, 2 * np.pi, central.sum(), endpoint=False)
    radius = min(0.15 * (central.sum() - 1), 0.55)
    points[central] = radius * np.c_[np.cos(angles), np.sin(angles)]
    arms = {name: on_arm for name in _DIRECTIONS if (on_arm := (rows.arm == name).to_numpy()).any()}
    longest = max(_steps(rows[on_arm])[-1] for on_arm in arms.values())
    for name, on_arm in arms.items():
        outwards = np.array(_DIRECTIONS[name]) * [0.96, 0.28]
        along = radius + 0.7 + _steps(rows[on_arm]) * min((_WIDTH / 2 - radius - 0.7) / max(longest, 1), _WIDEST_STEP)
        points[on_arm] = along[:, None] * outwards
    points[:, 1] += rows.aside.to_numpy() * _LIFT
    return points + np.array([_WIDTH / 2, 0])


def _draw_edges(axes: Axes, rows: pd.DataFrame, points: np.ndarray, edges: pd.DataFrame) -> None:
    """An edge that passes other markers of the string bends below them."""
    names = pd.Index(rows.marker)
    a, b = names.get_indexer(edges.a), names.get_indexer(edges.b)
    aside, arm = rows.aside.to_numpy(), rows.arm.to_numpy()
    passed = (~aside).cumsum()
    bends = (abs(passed[a] - passed[b]) > 1) & ~aside[a] & ~aside[b] & (arm[a] == arm[b]) & (arm[a] != "centre")
    depth = bends * np.minimum(np.linalg.norm(points[a] - points[b], axis=1) / 2, 0.3)
    t = np.linspace(0, 1, 13)[:, None]
    curves = points[a, None] * (1 - t) + points[b, None] * t - depth[:, None, None] * 4 * t * (1 - t) * [0, 1]
    strong = ~aside[a] & ~aside[b] & ~bends
    colours = np.where(strong, _EDGE, _WEAK_EDGE).tolist()
    axes.add_collection(LineCollection(list(curves), colors=colours, linewidths=np.where(strong, 1, 0.6), zorder=1))


def _draw_markers(axes: Axes, rows: pd.DataFrame, points: np.ndarray) -> None:
    aside = rows.aside.to_numpy()
    colours = np.where(aside, _ASIDE, [_ARMS.get(arm, _STRING) for arm in rows.arm])
    size = np.clip(900 / len(rows), 5, 28)
    for chosen, shape in ((~aside, "o"), (aside, "^")):
        x, y = points[chosen].T
        axes.scatter(x, y, s=size * (1 + (shape == "^")), c=colours[chosen], marker=shape, lw=0, zorder=2)
    _draw_names(axes, rows, points, colours)
    _draw_arms(axes, rows, points)


def _draw_names(axes: Axes, rows: pd.DataFrame, points: np.ndarray, colours: np.ndarray) -> None:
    """As many as fit: the most stressed markers first above the string, and from its ends below it."""
    aside = rows.aside.to_numpy()
    priority = np.where(aside, -rows.stress.fillna(np.inf), rows.stress.notna() & (rows.arm != "centre"))
    labelled = np.zeros(len(rows), bool)
    for index in np.argsort(priority, kind="stable"):
        near = (abs(points - points[index]) < [_LABEL_GAP * (1 + (not aside[index])), 0.25]).all(1)
        if (labelled & near & (aside == aside[index])).any():
            continue
        labelled[index] = True
        name, up = rows.marker.iloc[index], 1 if aside[index] else -1
        style = {"ha": "left" if up > 0 else "right", "va": "center", "rotation": 50, "rotation_mode": "anchor"}
        x, y = points[index] + [0, 0.09 * up]
        shortened = name if len(name) <= 16 else f"{name[:7]}…{name[-8:]}"
        axes.text(x, y, shortened, size=6, color=colours[index], parse_math=False, **style)  # type: ignore[arg-type]


def _draw_arms(axes: Axes, rows: pd.DataFrame, points: np.ndarray) -> None:
    aside = rows.aside.to_numpy()
    for arm, (side, up) in _DIRECTIONS.items():
        if (on_arm := (rows.arm == arm).to_numpy()).any():
            string = points[on_arm & ~aside]
            x, y = string[-1] + [0.1 * side, 0.85 if up > 0 else -0.75]
            axes.text(x, y, f"arm {arm}", size=9, weight="bold", color=_ARMS[arm], ha="center")
            # Where markers crowd the breakpoint, the skeleton may have no edge from it to an arm.
            spoke = np.array([points[rows.arm == "centre"].mean(0), string[0]])
            axes.plot(*spoke.T, ":", color=_ARMS[arm], lw=1, zorder=0)


def _draw_legend(axes: Axes) -> None:
    handles = [
        Line2D([], [], color=_EDGE, marker="o", mfc=_STRING, mec=_STRING, lw=1, ms=5, label="string"),
        Line2D([], [], color=_WEAK_EDGE, lw=1, label="other edge"),
        Line2D([], [], color=_ASIDE, marker="^", ls="", label="set aside"),
        Line2D([], [], color=_ARMS["centre"], marker="o", ls="", ms=5, label="at a breakpoint"),
    ]
    axes.legend(handles=handles, loc="upper right", ncols=len(handles), frameon=False, fontsize=8)
