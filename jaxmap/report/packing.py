"""The page's data as compressed text, which no name can break out of."""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.report.figures.chart import Cells, Chart, Marks, Panel, Track

_FIRST_CODE = ord("#")  # a cell is one character


def packed(data: bytes) -> str:
    return b64encode(zlib.compress(data, 4)).decode()


def packed_json(value: Any) -> str:
    return packed(json.dumps(value, separators=(",", ":"), allow_nan=False).encode())


def _numbers(values: np.ndarray) -> list[float | None]:
    """To five digits of the largest."""
    known = np.isfinite(values)
    decimals = 4 - int(np.log10(abs(values[known]).max(initial=1e-9)))
    return np.where(known, values.round(decimals), np.array(None)).tolist()


def _marks(marks: Marks) -> dict[str, Any]:
    style = {name: getattr(marks, name) for name in ("kind", "colour", "size", "label", "names")}
    return style | {"at": list(map(_numbers, marks.coordinates()))}


def _cells(cells: Cells) -> dict[str, Any]:
    codes = (cells.codes + _FIRST_CODE).astype(np.uint8).tobytes().decode()
    return cells._asdict() | {"codes": codes, "ramps": [ramp._asdict() for ramp in cells.ramps]}


def _track(track: Track) -> dict[str, Any]:
    return track._asdict() | {name: _numbers(np.asarray(getattr(track, name), float)) for name in ("cm", "x", "y")}


def _panel(panel: Panel) -> dict[str, Any]:
    cells = panel.cells and _cells(panel.cells)
    drawn = {"marks": list(map(_marks, panel.marks)), "cells": cells, "tracks": list(map(_track, panel.tracks))}
    return panel._asdict() | {"x": panel.x._asdict(), "y": panel.y._asdict()} | drawn


def plain_chart(kind: str, chart: Chart) -> dict[str, Any]:
    return chart._asdict() | {"kind": kind, "panels": list(map(_panel, chart.panels))}


def _planes(*columns: np.ndarray) -> str:
    """Columns of whole numbers, each as its first bytes, then its second bytes and so on, which compresses well."""
    numbers = np.nan_to_num(np.stack(columns)).round().astype("<i4")
    return packed(numbers.view(np.uint8).reshape(len(columns), -1, 4).swapaxes(1, 2).tobytes())


def _index(table: pd.DataFrame) -> dict[str, Any]:
    (group, groups), (note, notes) = pd.factorize(table["group"]), pd.factorize(table["note"])
    return {
        "names": packed_json(table["marker"].tolist()),
        "labels": packed_json({"groups": groups.tolist(), "notes": notes.tolist()}),
        "places": _planes(group, note, 10 * table["cM"].to_numpy(float)),
    }


def search_index(table: pd.DataFrame, room: int) -> tuple[dict[str, Any], str]:
    """The rows of a map in `room` bytes, and a sentence on what had to go: first the intervals, and then markers."""
    index = _index(table)
    if (size := sum(map(len, index.values()))) <= room:
        cm, low, high = (np.round(10 * table[name].to_numpy(float)) for name in ("cM", "cM_low", "cM_high"))
        details = _planes(cm - low, high - cm, 1000 * table["error"].to_numpy(float))
        if size + len(details) <= room:
            return index | {"details": details}, ""
        return index, "The search finds every marker. To keep this page small, their intervals are in map.csv alone."
    step = 1
    while size > room and step < len(table):
        step = int(np.ceil(step * size / room))
        size = sum(map(len, (index := _index(table.iloc[::step])).values()))
    return index, f"To keep this page small, the search knows only one marker in {step:,}. map.csv lists them all."
