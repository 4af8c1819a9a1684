"""`jaxmap.place`: add markers to a map without moving it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.api.editing import with_groups, with_notes
from jaxmap.api.fit import Fit
from jaxmap.api.following import follow_draws
from jaxmap.api.job import seed_words
from jaxmap.api.locating import by_inheritance, locate
from jaxmap.errors import InputError
from jaxmap.formats.arrays import as_genotypes
from jaxmap.formats.marker_table import known_positions
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import Family
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.genetics.notes import MarkerNote, marker_notes
from jaxmap.grouping.draft import SAMPLED_MARKERS
from jaxmap.inference.positions import INTERVAL, Positions
from jaxmap.results.assembly.comparison import with_comparison
from jaxmap.results.estimate import MappedGroup

_DRAWS_FOR_MANY = 24  # from each chain
_FEWEST_SHARED = 10  # individuals
_BIN_CM = 10  # over the number of individuals: a tenth of a crossover


def _for_individuals(new: Genotypes, old: Genotypes) -> tuple[Genotypes, list[str]]:
    """With the rows of `old`, matched by name. A row that `new` lacks is missing."""
    rows = pd.Index(new.individuals, dtype=object).get_indexer(old.individuals)
    if (shared := int((rows >= 0).sum())) < _FEWEST_SHARED:
        raise InputError(
            f"{new.source} shares {shared} individuals with the map, whose first is {old.individuals[0]!r}. "
            "New markers must be typed on the map's own individuals, under the same names."
        )
    matched = replace(new.select(np.maximum(rows, 0)), individuals=old.individuals, phenotypes=old.phenotypes)
    for cells, blank in ((matched.calls, 0), (matched.reads, 0), (matched.likelihoods, 1)):
        if cells is not None:
            cells[rows < 0] = blank
    remarks = []
    if absent := len(rows) - shared:
        remarks.append(f"{absent:,} of the map's individuals are not in {new.source}.")
    if extra := len(new.individuals) - shared:
        remarks.append(f"{extra:,} individuals that the map lacks were ignored in {new.source}.")
    return matched, remarks


def _side_by_side(old: Genotypes, new: Genotypes) -> Genotypes:
    """The markers of both, as the kind of evidence that `old` has."""

    def cells(name: str) -> np.ndarray | None:
        one, other = getattr(old, name), getattr(new, name)
        if one is not None and other is None:
            raise InputError(
                f"{new.source} has no {name}, but the map was built from them. Give the new markers in the same "
                "form, or build one map from the calls of all."
            )
        return None if one is None else np.concatenate([one, other], 1)

    both = (old, new)
    types = [np.full(len(part.markers), "", object) if part.segregation is None else part.segregation for part in both]
    positions = [known_positions(part) for part in both]
    parents = None
    if old.parents is not None:
        blank = Genotypes(np.zeros((2, len(new.markers)), np.int8), new.markers, old.parents.individuals)
        parents = _side_by_side(replace(old.parents, reads=None, likelihoods=None), new.parents or blank)
    markers = np.r_[old.markers, new.markers]
    dropped = pd.Series(old.dropped | new.dropped, dtype=object).drop(markers, errors="ignore")
    return replace(
        old,
        calls=np.hstack([old.calls, new.calls]),
        markers=markers,
        reads=cells("reads"),
        likelihoods=cells("likelihoods"),
        segregation=None if old.segregation is None and new.segregation is None else np.concatenate(types),
        parents=parents,
        positions=None if old.positions is None and new.positions is None else pd.concat(positions, ignore_index=True),
        dropped=dropped.to_dict(),
    )


def _among(old: Positions, sampled: np.ndarray, width: float) -> Positions:
    """With new markers after the old, from their (draws, markers) cM. One within `width` of a bin joins it."""
    steps, first = np.unique(old.cm, return_index=True)
    mean = sampled.mean(0)
    nearest = steps[np.searchsorted((steps[1:] + steps[:-1]) / 2, mean)]
    cm = np.where(abs(mean - nearest) <= width, nearest, np.round(mean / width) * width)
    low, high = np.quantile(sampled, INTERVAL, 0, method="nearest")
    by_map = np.stack([np.interp(cm, steps, strand[first]) for strand in old.by_map])
    return old._replace(
        cm=np.r_[old.cm, cm],
        low=np.r_[old.low, np.minimum(low, cm)],
        high=np.r_[old.high, np.maximum(high, cm)],
        bin=np.unique(np.r_[old.cm, cm], return_inverse=True)[1],
        by_map=np.hstack([old.by_map, by_map]),
    )


def _extended(
    family: Family, group: MappedGroup, markers: np.ndarray, coding: np.ndarray, rng: np.random.Generator
) -> MappedGroup:
    group = group.thinned(_DRAWS_FOR_MANY) if len(markers) > SAMPLED_MARKERS else group
    old, (loci, sampled, error) = group.posterior, follow_draws(family.at(markers), group, markers, coding, rng)
    positions = _among(group.positions, sampled, _BIN_CM / len(family.individuals))
    reference = np.interp(positions.cm[-len(markers) :], np.sort(group.positions.cm), np.sort(old.reference))
    posterior = replace(
        old,
        markers=np.r_[old.markers, markers],
        coding=np.r_[old.coding, coding],
        coding_probability=np.r_[old.coding_probability, np.full(len(markers), np.nan)],
        reference=np.r_[old.reference, reference],
        error=np.r_[old.error, error],
        draws=[
            draw._replace(locus=np.r_[draw.locus, locus.astype(draw.locus.dtype)])
            for draw, locus in zip(old.draws, loci, strict=True)
        ],
    )
    return MappedGroup(group.name, posterior, positions)


def place(fit: Fit, M: Any, key: Any = 0, *, missing: Any = None) -> Fit:
    """The map with the new markers of `M` on it. Its own markers keep their groups, positions and intervals.

    Args:
        fit: What `jaxmap.fit` or `jaxmap.load` returned. It is not changed.
        M: As for `jaxmap.fit`. Individuals are matched by name, and markers that the map already lists are skipped,
            unless a fixed order left them out.
        key: A JAX random key, or an integer seed.
        missing: A code for a missing call, besides NaN and a mask.
    """
    rng, old = np.random.default_rng(seed_words(key)), fit.genotypes
    given = as_genotypes(M, cross=fit.cross, missing=missing)
    if not fit.groups:
        raise InputError(f"The map of {old.source} has no groups to place markers on. Build one map from all markers.")
    known, notes = pd.Index(given.markers, dtype=object).isin(old.markers), fit.marker_notes.copy()
    markers = np.flatnonzero((notes == MarkerNote.UNORDERED) & pd.Index(old.markers, dtype=object).isin(given.markers))
    family, skipped = fit.family, known.sum() - len(markers)
    if skipped == len(known):
        raise InputError(
            f"{given.source} has no marker that the map lacks: it already lists {given.markers[0]!r} and the rest. "
            "Give the new markers names of their own."
        )
    remarks = [f"Skipped {skipped:,} markers of {given.source} that the map already lists."] if skipped else []
    if not known.all():
        new, matching = _for_individuals(given.select(markers=~known), old)
        new, _ = resolve_cross(new, fit.cross, residual=1 in family.cross.doses)
        remarks += [*new.notes, *matching]
        both = _side_by_side(old, new)
        family = replace(
            family, genotypes=both, errors=family.errors.widened(np.arange(len(old.markers)), len(both.markers))
        )
        markers = np.r_[markers, len(notes) + np.arange(len(new.markers))]
        notes = np.r_[notes, marker_notes(len(new.markers))]

    groups, linked = list(fit.groups), np.zeros(len(markers), bool)
    for rows, homes in by_inheritance(family, groups, markers):
        found = locate(family.at(markers[rows]), [groups[number] for number in homes], markers[rows])
        linked[rows] = found.linked
        for place, number in enumerate(homes):
            if len(own := np.flatnonzero(found.linked & (found.group == place))):
                own = own[np.argsort(found.cm[own], kind="stable")]
                groups[number] = _extended(family, groups[number], markers[rows[own]], found.coding[own], rng)
    called = family.genotypes.calls.take(markers, 1).any(0)
    notes[markers] = np.select([linked, called], [MarkerNote.NONE, MarkerNote.APART_FROM_MAP], MarkerNote.EMPTY)
    remarks.append(f"Added {linked.sum():,} of {len(markers):,} new markers from {given.source}.")
    return with_comparison(with_groups(with_notes(replace(fit, families=[family]), remarks), groups, notes))
