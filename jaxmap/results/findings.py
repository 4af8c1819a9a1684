"""The doubts that the summary alone does not show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.results import agreement, skew
from jaxmap.results.doubts import Doubt, Place
from jaxmap.results.estimate import Estimate
from jaxmap.results.gaps import gaps_on
from jaxmap.results.tables import placed_rows
from jaxmap.runtime.wording import plural

PARENTS = {"female": "mother", "male": "father", "": ""}
WIDE_GAP = 30  # cM
_NOISY = 0.1  # of a marker's calls
_OUTLYING = 5  # standard deviations
_SD_PER_MAD = 1.48
_MARKERS = 200  # that one doubt names


def _unconverged(fit: Estimate) -> Iterator[Place]:
    for group in fit.groups:
        if not group.posterior.diagnostics["converged"]:
            missed = [check.words for check in agreement.checks(group.posterior.diagnostics) if check.missed]
            start, end = agreement.differing(group) or (None, None)
            yield Place(group.name, start, end, "convergence", "; ".join(missed))


def conflict_place(row: Any) -> Place:
    """Of a row of `conflicts.csv`."""
    detail = f"{row.kind}, {row.start / 1e6:.2f}–{row.end / 1e6:.2f} Mb of contig {row.contig}"
    start, end = sorted((row.cM_start, row.cM_end))
    return Place(row.group, start, end, "physical", detail)


def _wide_gaps(fit: Estimate) -> Iterator[Place]:
    for group in fit.groups:
        for name, gaps in zip(fit.family.cross.map_names, gaps_on(group, fit.family), strict=False):
            whose = f" in the {PARENTS[name]}" if name else ""
            for width, start, end in np.transpose(gaps)[gaps.width > WIDE_GAP].tolist():
                yield Place(group.name, start, end, "heatmap", f"{width:.0f} cM wide{whose}")


def _distortion(fit: Estimate) -> tuple[list[Place], np.ndarray]:
    """The stretches, and the rows of the map that are distorted alone."""
    cm, p = fit.map["cM"].to_numpy(float), fit.map["distortion_p"].to_numpy(float)
    level = skew.significant(fit.summary)
    alone, places = p < level, []
    for group, rows in zip(fit.groups, placed_rows(fit.groups), strict=True):
        for stretch in skew.stretches(cm[rows], p[rows], level):
            alone[rows][stretch] = False
            start, end = cm[rows][stretch[[0, -1]]].tolist()
            places.append(Place(group.name, start, end, "quality", plural(len(stretch), "marker")))
    return places, alone


def _overcrossed(fit: Estimate) -> Iterator[Place]:
    """The individuals with far more crossovers than the rest."""
    used = fit.individuals.iloc[fit.family.individuals]
    # On the scale of square roots, the spread of a count does not depend on its mean, and is at least Poisson's half.
    roots = np.sqrt(used["crossovers"].to_numpy(float))
    excess = roots - np.median(roots)
    spread = max(_SD_PER_MAD * np.median(abs(excess)), 0.5)
    for row in used[excess > _OUTLYING * spread].itertuples():
        yield Place("", chart="crossovers", detail=f"{row.crossovers:.0f} crossovers", name=row.id)


def _of_markers(text: str, worst_first: pd.DataFrame, advice: str) -> Doubt:
    rows = worst_first.head(_MARKERS).itertuples()
    rest = f" These are the worst {_MARKERS}, and map.csv has the rest." * (len(worst_first) > _MARKERS)
    places = [Place(row.group, row.cM, chart="quality", name=row.marker) for row in rows]
    return Doubt(f"{text} at {plural(len(worst_first), 'marker')}", places, advice + rest)


def findings(fit: Estimate) -> list[Doubt]:
    if not fit.groups:
        return []
    (distorted, alone), conflicts = _distortion(fit), fit.tables.get("conflicts", pd.DataFrame())
    doubts = [
        Doubt("The chains did not converge", list(_unconverged(fit)), "The intervals may be too narrow.", grave=True),
        Doubt("The map and the assembly conflict", list(map(conflict_place, conflicts.itertuples()))),
        Doubt(f"A gap of over {WIDE_GAP} cM holds its two sides only loosely together", list(_wide_gaps(fit))),
        Doubt("Segregation is distorted along a stretch", distorted, "Distances there may be biased."),
        _of_markers(
            "Segregation is distorted, but not at the neighbours,",
            fit.map[alone].sort_values("distortion_p", kind="stable"),
            "That points to the assay.",
        ),
        Doubt("Far more crossovers than the other individuals, as in a mixed sample", list(_overcrossed(fit))),
        _of_markers(
            f"Over {_NOISY:.0%} of the calls are miscoded",
            fit.map[fit.map["error"] > _NOISY].sort_values("error", ascending=False, kind="stable"),
            "The map allows for that, but an export of the calls does not.",
        ),
    ]
    return [doubt for doubt in doubts if doubt.places]
