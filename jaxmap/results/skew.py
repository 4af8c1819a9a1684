"""Which markers of a map are distorted, and which of them make a stretch."""

from __future__ import annotations

from typing import Any

import numpy as np

LEVEL = 0.05
_LEANING = 0.01  # the P value at which a neighbour bears out a distorted marker
_NEAR = 2.0  # cM to either side, or else the next marker
_SHARE = 1 / 3  # in an outbred family, many markers cannot show the distortion of one parent
_BRIDGED = 10.0  # cM between the parts of one stretch


def significant(summary: dict[str, Any]) -> float:
    """The P value that chance gives to any of the markers once in twenty maps."""
    return LEVEL / summary["markers"]


def stretches(cm: np.ndarray, p: np.ndarray, level: float) -> list[np.ndarray]:
    """For markers in map order, those under `level` in each distorted stretch. A lone one says more of its assay."""
    rows, passed = np.flatnonzero(p < level), np.r_[0, (p < max(level, _LEANING)).cumsum()]
    first = np.minimum(np.searchsorted(cm, cm[rows] - _NEAR), np.maximum(rows - 1, 0))
    end = np.maximum(np.searchsorted(cm, cm[rows] + _NEAR, "right"), np.minimum(rows + 2, len(cm)))
    backed = rows[passed[end] - passed[first] >= np.maximum(_SHARE * (end - first), 2)]
    parts = np.split(backed, 1 + np.flatnonzero((np.diff(cm[backed]) > _BRIDGED) & (np.diff(backed) > 1)))
    return [rows[(rows >= part[0]) & (rows <= part[-1])] for part in parts if len(part)]
