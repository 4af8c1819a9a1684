"""Choose the markers that the chains sample. The others are placed against their draws, and so cannot stretch the map.

Bad markers err alike. Given a say, they would gather past an end or in a gap, where their errors pass for distance.
"""

from __future__ import annotations

from math import isqrt
from typing import Annotated

import numpy as np

from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.linkage import decay, links, standardised
from jaxmap.grouping.consensus import Consensus, bin_scores, consensus, from_the_others, likelihoods
from jaxmap.grouping.draft import DraftGroup

_LOOSE = 0.35  # in units of `Cross.decay`: 17 cM for one meiosis, or 15% miscoding
_RARE_GAP = 7  # mean spacings, which one gap in a thousand exceeds
_APART = 0.05  # 2.5 cM
_SKEW = 0.2  # of a heterozygote's reads, from a half: such a site often has a paralogue
_FEW = 0.1  # of the markers
_ROUNDS = 4  # as each bad marker that goes may expose another


def _looseness(family: Family, group: DraftGroup, along: Consensus) -> Annotated[np.ndarray, "markers"]:
    """How far each marker's calls are from what the others predict, be that distance or miscoding."""
    start, rows = family.cross.state_start.astype(np.float32)[:, None, None], np.arange(len(group.markers))
    given = likelihoods(family, group)
    given /= (start * given).sum(0)

    def agreement(states: np.ndarray, mixed: bool) -> np.ndarray:
        gain = (states * (given - 1)).sum(0)
        return gain.sum(1) / np.sqrt((gain**2 if mixed else (states * (given - 1) ** 2).sum(0)).sum(1) + 1e-9)

    predicted = from_the_others(family, group, along, rows)
    return decay(agreement(predicted, True) / np.maximum(agreement(start * given, False), 1e-9))


def _one_for_each_tag(family: Family, group: DraftGroup) -> np.ndarray:
    """A mask of each tag's best site for each parent."""
    tags, chosen = family.tags[group.markers], np.zeros(len(group.markers), bool)
    if len(np.unique(tags)) in (1, len(tags)):
        return ~chosen
    first = group.rows(slice(group.sampled))
    order = np.r_[
        np.argsort(_looseness(family, first, consensus(family, first)), kind="stable"), len(first.markers) : len(tags)
    ]
    for shows in family.informative(group.markers, group.coding)[order].T:
        chosen[order[shows][np.unique(tags[order[shows]], return_index=True)[1]]] = True
    return chosen


def _on_detours(family: Family, group: DraftGroup, along: Consensus) -> np.ndarray:
    """A mask of the markers that lie between two places which are close to each other, but far from them."""
    cross, found = family.cross, np.zeros(len(group.markers), bool)
    shows = family.reveals(group.markers, group.coding) @ cross.follows.T
    for states, shown in zip(cross.strand_states, shows.T, strict=True):
        doses = np.tensordot(states.astype(np.float32), along.states, 1)
        distance = decay(links(standardised(doses, np.ones_like(doses))).r)
        far, close = (mask.astype(np.float32) for mask in (distance > _LOOSE, distance < _LOOSE / 2))
        off = shown & ((np.tril(far) @ close * np.triu(far)).sum(1) > 0)[along.nearest(group.position)]
        if off.sum() < _FEW * shown.sum():  # more are a fold, which the chains undo
            found |= off
    return found


def _widest_gap(group: DraftGroup) -> float:
    return max(_LOOSE, _RARE_GAP * group.span / len(group.markers))


def _loose(family: Family, group: DraftGroup, along: Consensus) -> np.ndarray:
    """A mask of the markers that are further from the others than a gap of this map explains."""
    looseness = _looseness(family, group, along)
    loose = looseness - np.median(looseness) > _widest_gap(group)
    if not loose.any():
        return loose
    # One that lies past an end, and fits best at that end, may well be where it is.
    core, suspects = consensus(family, group.rows(~loose)), group.rows(loose)
    inside = suspects.position.clip(*core.position[[0, -1]])
    loose[loose] = (inside == suspects.position) | (
        abs(_likeliest_places(family, suspects, core) - inside) > _LOOSE / 2
    )
    return loose


def _outlying(family: Family, group: DraftGroup, most: int) -> np.ndarray:
    """A mask of the runs of up to `most` markers that a wide gap parts from the rest of a parent's map."""
    found = np.zeros(len(group.markers), bool)
    for shown in family.reveals(group.markers, group.coding).T:
        order = np.flatnonzero(shown)[np.argsort(group.position[shown], kind="stable")]
        for inwards in (order, order[::-1]):
            wide = abs(np.diff(group.position[inwards[: min(most, int(_FEW * len(order))) + 1]])) > _widest_gap(group)
            found[inwards[: np.flatnonzero(np.r_[True, wide])[-1]]] = True
    return found


def _sound(family: Family, group: DraftGroup, rows: np.ndarray) -> np.ndarray:
    """Those of the rows that do not look bad; or all, if the bad ones lie among the rest, which outvote them."""
    kept = rows
    if (model := family.errors.read_model) is not None:
        skewed = abs(model.share_of_b[1, group.markers[rows]] - 0.5) > _SKEW
        kept = rows[~skewed] if skewed.mean() < 2 * _FEW else rows
    for _ in range(_ROUNDS):
        core = group.rows(kept)
        along = consensus(family, core)
        bad = _loose(family, core, along) | _on_detours(family, core, along)
        # The more bad markers there are elsewhere, the more can gather past an end.
        bad |= _outlying(family, core, isqrt(len(rows) - len(kept) + int(bad.sum())))
        if not bad.any():
            break
        kept = kept[~bad]
    places, outside = np.sort(group.position[kept]), group.position[np.setdiff1d(rows, kept)]
    return kept if (abs(outside[:, None] - places).min(1) > _APART).any() else rows


def _likeliest_places(family: Family, group: DraftGroup, along: Consensus) -> np.ndarray:
    return along.position[bin_scores(family, group, along).argmax(1)]


def framework_first(family: Family, group: DraftGroup) -> tuple[DraftGroup, int]:
    """The group with the markers to sample before the others, and their number."""
    if group.fixed or len(group.markers) < 1 / _FEW:
        return group, group.sampled
    rows = _sound(family, group, np.flatnonzero(_one_for_each_tag(family, group))[: group.sampled])
    if len(rows) == group.sampled and rows[-1] < group.sampled:
        return group, group.sampled
    others, position = np.setdiff1d(np.arange(len(group.markers)), rows), group.position.copy()
    along = consensus(family, group.rows(rows))
    for tile in tiles(others, len(family.individuals)):
        position[tile] = _likeliest_places(family, group.rows(tile), along)
    return group._replace(position=position).rows(np.r_[rows, others]), len(rows)
