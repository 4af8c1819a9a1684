"""Stretches of a contig that the map puts elsewhere or the other way round, where its draws agree on that."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmap.results.assembly.inversions import inversions
from jaxmap.results.assembly.sites import Collinear, Sites, backbone
from jaxmap.results.inheritance import states_at, unlinked

_ON_CONTIG, _ON_MAP = ("contig", "start", "end", "markers"), ("group", "cM_start", "cM_end")
COLUMNS = ["kind", *_ON_CONTIG, *_ON_MAP, "contig_group", "contig_cM", "support", "first", "last"]
_INTERRUPTION = 5.0  # cM of other contigs that part two places of one contig
_NEAR = 15.0  # cM between neighbours of one run
_END = 5.0  # cM from a group's end, within which a contig may carry on into another group
_FLANK = 3  # sites that stand for one side of a breakpoint
_CLEAR = 4  # crossovers, beyond the usual interval, between a moved stretch and its place


def _commonest(contig: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each site, the label that most sites of its contig have."""
    base = labels.max() + 1
    pairs, counts = np.unique(contig * base + labels, return_counts=True)
    pairs = pairs[np.argsort(counts, kind="stable")]
    best = np.zeros(contig.max() + 1, int)
    best[pairs // base] = pairs % base
    return best[contig]


def _at_home(sites: Sites, least: int) -> np.ndarray:
    """Which sites are at their contig's main place: in its main group, with no stretch of other contigs between."""
    home = sites.group == _commonest(sites.contig, sites.group)
    rows = np.flatnonzero(home)
    rows = rows[np.lexsort((sites.cm[rows], sites.group[rows]))]
    ranks = np.argsort(sites.contig[rows], kind="stable")
    low, high = ranks[:-1], ranks[1:]
    # The outermost markers between two of a contig's may be there by noise, so they do not count.
    inner = sites.cm[rows[np.maximum(high - least, low)]] - sites.cm[rows[np.minimum(low + least, high)]]
    noise = np.median(sites.width)
    parted = (sites.contig[rows[low]] != sites.contig[rows[high]]) | (inner > _INTERRUPTION + noise)
    place = np.r_[0, parted.cumsum()]
    home[rows[ranks]] = place == _commonest(sites.contig[rows[ranks]], place)
    return home


def _displaced(cm: np.ndarray, margin: float) -> np.ndarray:
    """Which of a contig's markers would have to pass `margin` cM of its backbone to reach their place on the map."""
    spine, sign = backbone(cm)
    along = sign * cm[spine]
    by_bp = np.searchsorted(spine, np.arange(len(cm)))
    by_cm = np.clip(by_bp, np.searchsorted(along, sign * cm, "left"), np.searchsorted(along, sign * cm, "right"))
    low, high = np.minimum(by_bp, by_cm), np.maximum(by_bp, by_cm)
    return (high - low > 1) & (along[high - 1] - along[np.minimum(low, len(along) - 1)] > margin)


def _runs(sites: Sites, away: np.ndarray, home: np.ndarray) -> Iterator[np.ndarray]:
    """The sites away from home that follow each other on the contig and lie together on the map."""
    for group in np.unique(sites.group[away]):
        rows = away[sites.group[away] == group]
        by_cm = np.argsort(sites.cm[rows])
        place = np.empty(len(rows), int)
        place[by_cm] = np.r_[0, (np.diff(sites.cm[rows[by_cm]]) > _NEAR).cumsum()]
        rows, place = rows[np.argsort(place, kind="stable")], np.sort(place)
        between = np.diff(np.searchsorted(home, rows))
        yield from np.split(rows, 1 + np.flatnonzero((np.diff(place) != 0) | (between > 1)))


def _unlinked(sites: Sites, one: np.ndarray, other: np.ndarray) -> float:
    """For two sets of sites in two groups, by the middle one of each."""
    middles = (rows[np.argsort(sites.cm[rows])[len(rows) // 2]] for rows in (one, other))
    return unlinked(*(states_at(sites.draws[sites.group[middle]], sites.row[middle]) for middle in middles))


class _Conflict(NamedTuple):
    kind: str
    rows: np.ndarray
    contig_cm: float
    """Where the map puts the contig around it."""
    support: float


def _is_at_end(sites: Sites, rows: np.ndarray) -> bool:
    cm = np.median(sites.cm[rows])
    return min(cm, sites.lengths[sites.group[rows[0]]] - cm) < _END


def _moved(sites: Sites, run: np.ndarray, home: np.ndarray, margin: float) -> _Conflict:
    before, after = home[: np.searchsorted(home, run[0])], home[np.searchsorted(home, run[-1]) :]
    flanks = [rows for rows in (before[-_FLANK:], after[:_FLANK]) if len(rows)] or [home]
    kind, beside = "misplaced" if len(flanks) == 2 else "chimeric", np.concatenate(flanks)
    if sites.group[run[0]] == sites.group[home[0]]:
        expected = np.stack([np.median(sites.sampled[:, rows], 1) for rows in flanks])
        found = np.median(sites.sampled[:, run], 1)
        support = float((np.maximum(expected.min(0) - found, found - expected.max(0)) > margin).mean())
    else:
        facing = run[:_FLANK] if len(before) else run[-_FLANK:]
        support = _unlinked(sites, facing, beside)
        if kind == "chimeric" and _is_at_end(sites, facing) and _is_at_end(sites, beside):
            kind = "bridge"
    return _Conflict(kind, run, float(np.median(sites.cm[beside])), support)


def _as_row(sites: Sites, conflict: _Conflict, home: np.ndarray) -> tuple[Any, ...]:
    """In the order of `COLUMNS`."""
    rows, groups = conflict.rows, sites.fit.groups
    ends = rows[[0, -1]]
    on_contig = sites.names[sites.contig[rows[0]]], *sites.bp[ends], len(rows)
    cm = [round(float(np.median(sites.cm[part])), 2) for part in (rows[:_FLANK], rows[-_FLANK:])]
    around = groups[sites.group[home[0]]].name, round(conflict.contig_cm, 2)
    on_map = groups[sites.group[rows[0]]].name, *cm, *around
    markers = sites.fit.genotypes.markers[sites.marker[ends]]
    return conflict.kind, *on_contig, *on_map, round(conflict.support, 3), *markers


def find_conflicts(sites: Sites, support: float, least: int) -> tuple[pd.DataFrame, Collinear]:
    """A conflict needs `least` independent sites, and this posterior `support`."""
    at_home, straightened = _at_home(sites, max(least, 2)), sites.cm.copy()
    table = []
    for contig in () if sites.fixed else np.flatnonzero(np.diff(sites.starts) > least).tolist():
        rows = sites.of_contig(contig)
        home = rows[at_home[rows]]
        step = sites.step[sites.group[home[0]]]
        margin = _CLEAR * step + np.median(sites.width[home])
        if np.ptp(sites.cm[home]) > margin:
            at_home[home[_displaced(sites.cm[home], margin)]] = False
        home, away = rows[at_home[rows]], rows[~at_home[rows]]
        moved = [_moved(sites, run, home, margin) for run in _runs(sites, away, home) if sites.count(run) >= least]
        found = [conflict for conflict in moved if conflict.support >= support]
        for block, probability in inversions(sites, home, step, support, least):
            found.append(_Conflict("inversion", block, float(np.median(sites.cm[block])), probability))
            straightened[block] = sites.cm[block].min() + sites.cm[block].max() - sites.cm[block]
        table += [_as_row(sites, conflict, home) for conflict in sorted(found, key=lambda conflict: conflict.rows[0])]
    return pd.DataFrame(table, columns=COLUMNS), Collinear(at_home, straightened)
