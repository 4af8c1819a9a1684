"""Put every marker of a group on or beside a string of medoids, and measure how well it fits there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.graph.correlation import correlate
from jaxmap.graph.skeleton import critical_correlation
from jaxmap.graph.stress import triplet_stress
from jaxmap.graph.tree import places

_TILE = 8192


class Attached(NamedTuple):
    """One entry for each marker, as in `GroupGraph`."""

    string: np.ndarray
    place: np.ndarray
    aside: np.ndarray
    stress: np.ndarray
    flank_correlation: np.ndarray


def nearest_strings(correlation: np.ndarray, strings: list[np.ndarray], home: np.ndarray) -> np.ndarray:
    """For each medoid, its own string or else the closest with the same label in `home`; -1 if there is none."""
    if not strings:
        return np.full(len(home), -1)
    on_string = np.concatenate(strings)
    label = np.repeat(np.arange(len(strings)), [len(members) for members in strings])
    closeness = np.where(home[:, None] == home[on_string], abs(correlation[:, on_string]), -1)
    nearest = np.where(closeness.max(1) >= 0, label[closeness.argmax(1)], -1)
    nearest[on_string] = label
    return nearest


def attached(
    scores: np.ndarray, medoids: np.ndarray, strings: list[np.ndarray], string: np.ndarray, alpha: float
) -> Attached:
    """`strings` list places among the `medoids`, and `string` says which of them each marker belongs to."""
    place, aside = np.zeros(len(scores)), np.ones(len(scores), bool)
    stress, flanks = np.full((2, len(scores)), np.nan)
    for index, members in enumerate(strings):
        own = medoids[members]
        along = abs(correlate(scores[own]))
        markers = np.flatnonzero(string == index)
        for tile in np.array_split(markers, len(markers) // _TILE + 1):
            towards = correlate(scores[tile], scores[own])
            itself = tile[:, None] == own
            place[tile] = np.where(itself.any(1), itself.argmax(1), places(along, towards))
            before, after = np.ceil(place[tile]).astype(int) - 1, np.floor(place[tile]).astype(int) + 1
            rows = np.flatnonzero((before >= 0) & (after < len(own)))
            before, after = before[rows], after[rows]
            stress[tile[rows]], flanks[tile[rows]] = triplet_stress(
                towards[rows, before], towards[rows, after], along[before, after]
            )
        aside[own] = False
    rest = np.setdiff1d(np.flatnonzero(string >= 0), medoids)
    aside[rest] = _stands_out(stress[rest], flanks[rest], scores.shape[1], alpha)
    return Attached(string, place, aside, stress, flanks)


def _stands_out(stress: np.ndarray, flanks: np.ndarray, individuals: int, alpha: float) -> np.ndarray:
    """Which of the markers outside the graph to set aside.

    The graph would bypass a marker whose flanks stay correlated given it. Since medoids are the cleanest markers, that
    holds for any marker with an error or two, so its stress must also lie beyond Tukey's outer fence.
    """
    if np.isnan(stress).all():
        return np.zeros(len(stress), bool)
    low, high = np.nanquantile(stress, [0.25, 0.75])
    bypassed = flanks > critical_correlation(individuals, 1, alpha)
    return bypassed & (stress > high + 3 * (high - low))
