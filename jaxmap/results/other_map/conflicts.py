"""Where another map groups or orders the markers otherwise, and how surely this map's draws contradict it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxmap.inference.draws import evenly
from jaxmap.inference.positions import ranks
from jaxmap.results.assembly.sites import longest_rising
from jaxmap.results.estimate import Estimate, MappedGroup
from jaxmap.results.inheritance import states_at, unlinked
from jaxmap.results.other_map.matching import PAIR

_OURS, _THEIRS = ("group", "cM_start", "cM_end"), ("other_group", "other_cM_start", "other_cM_end")
COLUMNS = ["kind", "markers", "first", "last", *_OURS, *_THEIRS, "support", "converged"]
_DRAWS, _DRAWS_OF_STATES = 200, 40
_NEAR = 5.0  # cM by which the markers of one conflict may drift apart
_INVERTED = -0.55  # the correlation of a stretch's two orders; one marker moved past two gives -0.5


class Conflict(NamedTuple):
    kind: str
    markers: pd.DataFrame
    """Their rows of the shared markers."""
    support: float


def _contradicted(group: MappedGroup, pair: pd.DataFrame, spine: np.ndarray) -> np.ndarray:
    """For each marker, the share of draws that put it past the nearest marker of the spine on either side.

    Markers at one position of the other map are in no order there, so the nearest is at another.
    """
    theirs, rows = pair["turned_cM"].to_numpy(), pair["row"].to_numpy()
    before = np.searchsorted(theirs[spine], theirs, "left") - 1
    after = np.searchsorted(theirs[spine], theirs, "right")
    rank = ranks(evenly(group.posterior.draws, _DRAWS), group.posterior.reference)[0][:, rows]
    bounds = np.pad(rank[:, spine], ((0, 0), (1, 1)), constant_values=((0, 0), (-np.inf, np.inf)))
    return np.maximum((rank < bounds[:, before + 1]).mean(0), (rank > bounds[:, after + 1]).mean(0))


def _of_order(group: MappedGroup, pair: pd.DataFrame, least: float) -> Iterator[Conflict]:
    """The *spine* is the most markers that both maps have in one order. Runs of the others are the conflicts."""
    pair = pair.sort_values(["turned_cM", "cM"], kind="stable")
    ours, theirs = pair["cM"].to_numpy(), pair["turned_cM"].to_numpy()
    spine = longest_rising(ours)
    support = _contradicted(group, pair, spine)
    support[spine] = 0
    if not len(off := np.flatnonzero(support >= least)):
        return
    # Each passes the markers of the spine between its place on the other map and its place on ours.
    first = spine[np.minimum(np.searchsorted(ours[spine], ours[off], "right"), len(spine) - 1)]
    last = spine[np.maximum(np.searchsorted(ours[spine], ours[off], "left") - 1, 0)]
    low, high = np.minimum(off, first), np.maximum(off, last)
    cuts = [
        at + 1
        for at, (one, other) in enumerate(pairwise(off.tolist()))
        if low[at + 1] > high[at]
        or abs(ours[other] - ours[one]) > _NEAR + 2 * (theirs[other] - theirs[one])
        or (other > one + 2 and np.ptp(ours[one + 1 : other]) > _NEAR)
    ]
    for run in np.split(np.arange(len(off)), cuts):
        stretch = np.arange(low[run].min(), high[run].max() + 1)
        is_inverted = len(stretch) > 1 and np.corrcoef(stretch, pd.Series(ours[stretch]).rank())[0, 1] < _INVERTED
        kind, rows = ("inversion", stretch) if is_inverted else ("moved", off[run])
        yield Conflict(kind, pair.iloc[rows], float(np.median(support[off[run]])))


def _apart(fit: Estimate, one: pd.Series, other: pd.Series) -> float:
    """The share of draws in which two shared markers are unlinked."""
    posteriors = [fit.group(marker["group"]).posterior for marker in (one, other)]
    count = min(_DRAWS_OF_STATES, *(len(posterior.draws) for posterior in posteriors))
    first, second = (evenly(posterior.draws, count) for posterior in posteriors)
    return unlinked(states_at(first, one["row"]), states_at(second, other["row"]))


def _nearest(markers: pd.DataFrame, column: str, value: float) -> pd.Series:
    return markers.iloc[abs(markers[column].to_numpy() - value).argmin()]


def _of_strays(fit: Estimate, matched: pd.DataFrame, strays: pd.DataFrame) -> Iterator[Conflict]:
    """Markers of a group that is not matched with their own, held against the place that the other map gives them."""
    homes = dict(iter(matched.groupby("other_group")))
    for (_, other_group), pair in strays.groupby(PAIR, sort=False):
        for _, run in pair.groupby((pair["cM"].diff() > 3 * _NEAR).cumsum()):
            middle = run.iloc[len(run) // 2]
            yield Conflict(
                "other group", run, _apart(fit, middle, _nearest(homes[other_group], "other_cM", middle["other_cM"]))
            )


def _of_pieces(fit: Estimate, matched: pd.DataFrame) -> Iterator[Conflict]:
    """Where one map has two groups for one of the other's, by the two markers that face each other across the break."""
    for kind, whole, piece, cm in (("split", *PAIR[::-1], "other_cM"), ("joined", *PAIR, "cM")):
        for _, markers in matched.groupby(whole, sort=False):
            pieces = sorted((part for _, part in markers.groupby(piece)), key=lambda part: part[cm].median())
            for one, other in pairwise(pieces):
                facing = one.loc[[one[cm].idxmax()]], other.loc[[other[cm].idxmin()]]
                apart = _apart(fit, facing[0].iloc[0], facing[1].iloc[0])
                yield Conflict(kind, pd.concat(facing), apart if kind == "split" else 1 - apart)


def find_conflicts(fit: Estimate, shared: pd.DataFrame, support: float, least: int) -> list[Conflict]:
    """One of order needs this `support`. Groups are not sampled, so those of grouping are all listed, with theirs."""
    matched, strays = shared[shared["turned_cM"].notna()], shared[shared["turned_cM"].isna()]
    found = list(_of_strays(fit, matched, strays))
    for (name, _), pair in matched.groupby(PAIR, sort=False):
        of_order = _of_order(fit.group(name), pair, support)
        # The draws of a given order all keep it, whatever the data say.
        found += (conflict._replace(support=np.nan) if fit.fixed_order else conflict for conflict in of_order)
    found = [conflict for conflict in found if len(conflict.markers) >= least]
    return sorted([*found, *_of_pieces(fit, matched)], key=lambda conflict: conflict.markers.index.min())


def conflict_table(fit: Estimate, conflicts: list[Conflict]) -> pd.DataFrame:
    rows = []
    for kind, markers, support in conflicts:
        ends = (markers if kind in ("split", "joined") else markers.sort_index()).iloc[[0, -1]]
        places = [
            (" + ".join(dict.fromkeys(ends[group])), *ends[cm].round(2))
            for group, cm in zip(PAIR, ("cM", "other_cM"), strict=True)
        ]
        converged = all(fit.group(name).posterior.diagnostics["converged"] for name in ends["group"])
        rows.append((kind, len(markers), *ends["marker"], *places[0], *places[1], round(support, 3), converged))
    return pd.DataFrame(rows, columns=COLUMNS)
