"""Which markers segregate, and in which order to trust them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from jaxmap.errors import InputError
from jaxmap.genetics.family import Family, tiles
from jaxmap.genetics.notes import MarkerNote, marker_notes
from jaxmap.grouping.consensus import miscoded
from jaxmap.grouping.strays import by_chance_in
from jaxmap.runtime.parallel import in_parallel

_LEAST_SPREAD = 0.35  # a minor class of 3% in a backcross


class Survey(NamedTuple):
    ranked: np.ndarray
    """All markers, in an order that their columns' order does not affect, whose every start is a good sample."""
    usable: np.ndarray
    """The ranked markers that segregate, with one for each tag."""
    landmarks: np.ndarray
    """The first of the usable markers."""
    notes: np.ndarray
    """For each marker, the reason to give if it ends up in no group."""


def _calls_and_spread(family: Family) -> np.ndarray:
    """(2, markers): each one's number of calls, and its `Scores.spread`."""

    def measure(markers: np.ndarray) -> np.ndarray:
        scores = family.scores(markers)
        return np.stack([scores.present.sum(1), scores.spread])

    everything = np.arange(len(family.genotypes.markers))
    return np.hstack(in_parallel(measure, list(tiles(everything, len(family.individuals)))))


def _by_merit(family: Family, calls: np.ndarray) -> np.ndarray:
    """Well-called markers tend to come early, and a second copy of any marker comes after all the first."""
    twins = family.twins
    grouped = np.argsort(twins, kind="stable")
    copy = np.empty(len(twins), int)
    copy[grouped] = np.arange(len(twins)) - np.searchsorted(twins[grouped], twins[grouped])
    merit = calls * np.random.default_rng(0).uniform(0.5, 1, len(twins))[twins]
    return np.lexsort((twins, -merit, copy))


def _landmark_count(markers: int, call_rate: float) -> int:
    """Enough for several on each few cM of a large genome, while their square matrix stays small."""
    return int(min(2048 + markers // 16, 4000) / max(call_rate, 1 / 3))


def least_spread(family: Family) -> float:
    """Of a marker that segregates. One of a single parent spans half the doses that one of both does."""
    return _LEAST_SPREAD / family.cross.strands


def surveyed(family: Family) -> Survey:
    calls, spread = _calls_and_spread(family)
    ranked = _by_merit(family, calls)
    least = least_spread(family)
    usable = ranked[spread[ranked] > least]
    # The sites of one read agree even where they follow no locus, so one stands for them all.
    if len(first := np.unique(family.tags[usable], return_index=True)[1]) > 1:
        usable = usable[np.sort(first)]
    if len(usable) < 2:
        lost = len(family.genotypes.individuals) - len(family.individuals)
        raise InputError(
            f"{family.genotypes.source}: only {len(usable)} of the {len(ranked):,} markers segregate among the "
            f"{len(family.individuals):,} usable individuals, and a map needs two. Check the codes and the cross."
            + (f" Another {lost:,} are nearly empty, repeats or strays." if lost > 1 else "")
        )
    notes = marker_notes(len(calls), MarkerNote.UNLINKED)
    notes[spread <= least] = MarkerNote.NEARLY_MONOMORPHIC
    notes[spread < 1e-3] = MarkerNote.MONOMORPHIC
    notes[calls == 0] = MarkerNote.EMPTY
    count = _landmark_count(len(usable), calls[usable].mean() / len(family.individuals))
    return Survey(ranked, usable, usable[: (family.cross.strands + 1) * count // 2], notes)


def of_one_genotype(family: Family, markers: np.ndarray) -> np.ndarray:
    """Those of these markers of a full-sib family whose reads fit one genotype better than any two in equal shares.

    Where every offspring is heterozygous, few reads vary as if the site segregated.
    """

    def lead(tile: np.ndarray) -> np.ndarray:
        shares = miscoded(family.observed(tile)[:3], np.full(len(tile), 3))
        best = np.log(shares).sum(2).argmax(0)
        gains = -np.log((1 + shares / shares[best, np.arange(len(tile))]) / 2).sum(2)
        return np.where(np.arange(3)[:, None] == best, np.inf, gains).min(0)

    markers = markers[family.kinds[markers] == 0]
    leads = in_parallel(lead, list(tiles(markers, len(family.individuals))))
    return markers[np.concatenate([np.zeros(0), *leads]) > by_chance_in(len(family.kinds))]
