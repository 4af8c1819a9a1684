"""`jaxmap.inspect`: the checks of markers and individuals that need no fit."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxmap.api.inspection.result import DISTORTED_AT, Inspection
from jaxmap.api.job import FEWEST_INDIVIDUALS
from jaxmap.errors import InputError
from jaxmap.formats import read
from jaxmap.formats.arrays import as_genotypes
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.distortion import distortion
from jaxmap.genetics.family import Family, family_of, tiles
from jaxmap.genetics.genotypes import AA, AB, BB, Genotypes
from jaxmap.genetics.notes import MarkerNote, Note, marker_notes, marker_words
from jaxmap.genetics.x_chromosome import x_problem
from jaxmap.grouping import strays
from jaxmap.grouping.given import guided_draft
from jaxmap.grouping.guide import Guide

_COMPARED, _FEWEST_SHARED = 2000, 30  # markers


def _shares(genotypes: Genotypes) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the calls as they were read, by marker and by individual. JoinMap's outbred codes have no A, H or B."""
    calls = genotypes.calls
    plain = True if genotypes.segregation is None else genotypes.segregation == ""
    by_marker, by_individual = np.zeros((5, calls.shape[1]), np.int32), np.zeros((5, len(calls)), np.int64)
    for row, cells in enumerate(calls):
        kinds = np.stack([cells != 0, (cells != 0) & plain, *((cells == call) & plain for call in (AA, AB, BB))])
        by_marker += kinds
        by_individual[:, row] = np.count_nonzero(kinds, axis=1)

    def table(counts: np.ndarray, size: int) -> pd.DataFrame:
        a, h, b = counts[2:] / np.where(counts[1], counts[1], np.nan)
        return pd.DataFrame({"missing": 1 - counts[0] / size, "A": a, "heterozygous": h, "B": b}).round(4)

    return table(by_marker, len(calls)), table(by_individual, calls.shape[1])


def _screened(family: Family) -> tuple[Family, np.ndarray, dict[int, Note]]:
    """The evidence without stray individuals, and the notes that a build would begin with."""
    genotypes = family.genotypes
    nobody, nothing = np.zeros(len(genotypes.individuals), bool), np.zeros(len(genotypes.markers), bool)
    if len(nobody) >= FEWEST_INDIVIDUALS:
        with suppress(InputError):  # too few markers segregate, as the table of markers will show
            draft, _ = guided_draft(family, Guide({}), nobody, nothing, None)
            return draft.family, draft.marker_notes, draft.individual_notes
    return family, marker_notes(len(nothing)), strays.empty(genotypes.calls)


def _first_copies(family: Family, called: np.ndarray) -> np.ndarray:
    """For each marker, the name of an earlier one with the same calls, or ""."""
    first = np.unique(family.twins, return_index=True)[1][family.twins]
    return np.where(called & (first < np.arange(len(first))), family.genotypes.markers[first], "")


def _closest(genotypes: Genotypes) -> tuple[np.ndarray, np.ndarray]:
    """Each individual's most similar one, and the share of equal calls, at a sample of the markers that vary."""
    calls = genotypes.calls[:, :: len(genotypes.markers) // _COMPARED + 1]
    called = calls != 0
    calls = calls[:, (called & (calls != calls.max(0))).sum(0) > 0.1 * called.sum(0)]
    present = (calls != 0).astype(np.float32)
    kinds = np.hstack([present[:, :0], *((calls == call) for call in np.unique(calls[calls != 0]))])
    closest, alike = np.full(len(calls), "", object), np.full(len(calls), np.nan)
    for rows in tiles(np.arange(len(calls)), len(calls)):
        shared = present[rows] @ present.T
        share = np.where(shared >= _FEWEST_SHARED, kinds[rows] @ kinds.T / np.maximum(shared, 1), -1)
        share[np.arange(len(rows)), rows] = -1
        found = share.max(1) >= 0
        closest[rows[found]], alike[rows[found]] = genotypes.individuals[share.argmax(1)[found]], share.max(1)[found]
    return closest, alike.round(4)


def _counted(notes: pd.Series) -> dict[str, int]:
    return notes[notes != ""].value_counts().to_dict()


class _Trial(NamedTuple):
    """What the start of a build makes of the genotypes."""

    family: Family
    p_values: np.ndarray
    marker_notes: np.ndarray
    individual_notes: dict[int, Note]
    problem: str | None = None
    """Why the cross does not fit."""


def _trial(given: Genotypes, cross: str | None) -> _Trial:
    count = len(given.markers)
    try:
        genotypes, model = resolve_cross(given, cross, residual=True)
    except InputError as error:
        family = family_of(given, cross_named("f2"))  # for the duplicates alone, which need no cross
        problem = str(error).removeprefix(f"{given.source}: ")
        return _Trial(family, np.full(count, np.nan), marker_notes(count), strays.empty(given.calls), problem)
    family, notes, unused = _screened(family_of(genotypes, model))
    p_values, x = np.full(count, np.nan), np.flatnonzero(family.on_x)
    p_values[~family.on_x] = distortion(family, np.flatnonzero(~family.on_x))
    if len(x) and not x_problem(genotypes, family.individuals, x):
        p_values[x] = distortion(family.at(x), x)
    return _Trial(family, p_values, notes, unused)


def _tables(given: Genotypes, trial: _Trial) -> tuple[pd.DataFrame, pd.DataFrame]:
    markers, individuals = _shares(given)
    notes = trial.marker_notes
    distorted = trial.p_values < DISTORTED_AT / max(np.isfinite(trial.p_values).sum(), 1)
    markers.insert(0, "marker", given.markers)
    markers = markers.assign(
        distortion_p=[float(f"{p:.3g}") for p in trial.p_values.tolist()],
        distorted=distorted & ~np.isin(notes, (MarkerNote.MONOMORPHIC, MarkerNote.NEARLY_MONOMORPHIC)),
        same_as=_first_copies(trial.family, (markers["missing"] < 1).to_numpy()),
        note=marker_words(notes, trial.family.cross.name),
    )
    individuals.insert(0, "id", given.individuals)
    individuals["closest"], individuals["similarity"] = _closest(given)
    individuals["note"] = np.array(
        [str(trial.individual_notes.get(row, "")) for row in range(len(individuals))], object
    )
    return markers, individuals


def inspect(
    M: Any, *, cross: str | None = None, missing: Any = None, parents: Sequence[Any] | None = None
) -> Inspection:
    """Check genotypes before a fit. A cross that does not fit is reported, not raised.

    `M` is a path, or anything that `jaxmap.fit` takes. The options are those of `jaxmap.fit`.
    """
    if isinstance(M, str | os.PathLike):
        given = read(os.fspath(M), cross=cross, missing=missing, parents=parents)
    else:
        given = as_genotypes(M, cross=cross, missing=missing, parents=parents)
    stated = cross_named(name).name if (name := cross or given.cross) else None
    trial = _trial(given, cross)
    markers, individuals = _tables(given, trial)
    genotypes, problem = trial.family.genotypes, trial.problem
    held = {"reads": given.reads, "likelihoods": given.likelihoods}
    summary = {
        "source": given.source,
        "individuals": len(individuals),
        "markers": len(markers),
        "evidence": next((name for name, cells in held.items() if cells is not None), "calls"),
        "parents": [] if given.parents is None else given.parents.individuals.tolist(),
        "positions": [] if given.positions is None else list(given.positions),
        "phenotypes": [] if given.phenotypes is None else list(map(str, given.phenotypes)),
        "not_read": _counted(pd.Series(list(given.dropped.values()), dtype=object)),
        "missing": round(float(individuals["missing"].mean()), 4),
        "heterozygous": None if np.isnan(share := individuals["heterozygous"].mean()) else round(float(share), 4),
        "cross": stated if problem else genotypes.cross,
        "cross_fits": problem is None,
        "cross_problem": problem,
        "distorted": int(markers["distorted"].sum()),
        "duplicates": int((markers["same_as"] != "").sum()),
        "doubtful_markers": _counted(markers["note"]),
        "notes": list(genotypes.notes),
    }
    return Inspection(markers, individuals, summary)
