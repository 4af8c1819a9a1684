"""`jaxmap.inspect`: what was read and how sound it looks, with no fit and no JAX."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.crosses import cross_named
from jaxmap.draft import strays
from jaxmap.errors import InputError
from jaxmap.formats import read
from jaxmap.formats.arrays import as_genotypes
from jaxmap.genotypes import AA, AB, BB, Genotypes
from jaxmap.guidance.drafting import guided_outline
from jaxmap.guidance.guide import Guide
from jaxmap.guidance.x_chromosome import XModel, on_x, x_model
from jaxmap.model.cross_check import resolve_cross
from jaxmap.model.distortion import distortion
from jaxmap.model.evidence import Evidence, tiles
from jaxmap.output.spreadsheet import write_csv
from jaxmap.output.staging import Files, staged

_FEWEST_TO_SCREEN = 10  # individuals
_COMPARED, _FEWEST_SHARED = 2000, 30  # markers
_ALIKE = 0.95
_LISTED = 5
_HELD = ("parents", "positions", "phenotypes")


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """The tables are what `save` writes; docs/curation.md explains their columns."""

    markers: pd.DataFrame
    individuals: pd.DataFrame
    summary: dict[str, Any]

    def __repr__(self) -> str:
        return "\n".join(_sentences(self.summary, self.individuals))

    def save(self, folder: str | os.PathLike[str], protected: Files = ()) -> None:
        """Write `marker_checks.csv`, `individual_checks.csv` and `checks.json`: all of them, or none."""
        with staged(folder, protected) as stage:
            write_csv(self.markers, stage / "marker_checks.csv")
            write_csv(self.individuals, stage / "individual_checks.csv")
            (stage / "checks.json").write_text(json.dumps(self.summary, indent=2) + "\n", encoding="utf-8")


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


def _screened(evidence: Evidence) -> tuple[Evidence, np.ndarray, dict[int, str]]:
    """The evidence without stray individuals, and the notes that a build would begin with."""
    genotypes = evidence.genotypes
    nobody, nothing = np.zeros(len(genotypes.individuals), bool), np.zeros(len(genotypes.markers), bool)
    if len(nobody) >= _FEWEST_TO_SCREEN:
        with suppress(InputError):  # too few markers segregate, as the table of markers will show
            draft, _ = guided_outline(evidence, Guide({}), on_x(genotypes, evidence.cross), nobody, nothing, None)
            return draft.evidence, draft.marker_notes, draft.individual_notes
    return evidence, np.full(len(nothing), "", object), strays.empty(genotypes.calls)


def _first_copies(evidence: Evidence, called: np.ndarray) -> np.ndarray:
    """For each marker, the name of an earlier one with the same calls, or ""."""
    first = np.unique(evidence.twins, return_index=True)[1][evidence.twins]
    return np.where(called & (first < np.arange(len(first))), evidence.genotypes.markers[first], "")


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
    markers, individuals = _shares(given)
    everyone = np.arange(len(given.individuals))
    p_values, notes, problem = np.full(len(markers), np.nan), np.full(len(markers), "", object), None
    try:
        genotypes, model = resolve_cross(given, cross)
    except InputError as error:
        genotypes, problem, unused = given, str(error).removeprefix(f"{given.source}: "), strays.empty(given.calls)
        evidence = Evidence(given, cross_named("f2"), everyone)  # for the duplicates alone, which need no cross
    else:
        evidence, notes, unused = _screened(Evidence(genotypes, model, everyone))
        p_values = distortion(evidence)
        if len(x := np.flatnonzero(on_x(genotypes, model))):
            found = x_model(evidence, x)
            p_values[x], notes[x] = (distortion(found.evidence), "") if isinstance(found, XModel) else (np.nan, found)

    distorted = p_values < 0.05 / max(np.isfinite(p_values).sum(), 1)
    markers.insert(0, "marker", given.markers)
    markers = markers.assign(
        distortion_p=[float(f"{p:.3g}") for p in p_values.tolist()],
        distorted=distorted & (notes != "monomorphic") & (notes != "nearly monomorphic"),
        same_as=_first_copies(evidence, (markers["missing"] < 1).to_numpy()),
        note=notes,
    )
    individuals.insert(0, "id", given.individuals)
    individuals["closest"], individuals["similarity"] = _closest(given)
    individuals["note"] = np.array([unused.get(row, "") for row in range(len(everyone))], object)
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


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else "")


def _sentences(summary: dict[str, Any], individuals: pd.DataFrame) -> list[str]:
    def counts(name: str) -> str:
        return ", ".join(f"{count:,} {reason}" for reason, count in summary[name].items())

    size = f"{summary['individuals']:,} individuals and {summary['markers']:,} markers"
    lines = [f"Read {size} from {summary['source']}, as {summary['evidence']}."]
    lines += [f"{name.capitalize()}: {_some(summary[name])}." for name in _HELD if summary[name]]
    if summary["not_read"]:
        lines.append(f"Markers not read: {counts('not_read')}.")
    lines += summary["notes"]
    worst = individuals.iloc[individuals["missing"].to_numpy().argmax()]
    lines.append(f"Missing: {summary['missing']:.1%} of the calls; at most {worst['missing']:.1%}, in {worst['id']}.")
    if summary["heterozygous"] is not None:
        low, high = individuals["heterozygous"].agg(["min", "max"])
        lines.append(
            f"Heterozygous: {summary['heterozygous']:.1%} of the calls; {low:.1%} to {high:.1%} by individual."
        )
    lines.append(f"Markers with the same calls as an earlier one: {summary['duplicates']:,}.")
    alike = individuals[individuals["similarity"] > _ALIKE]
    if pairs := sorted({" = ".join(sorted(pair)) for pair in zip(alike["id"], alike["closest"], strict=True)}):
        lines.append(f"Individuals with over {_ALIKE:.0%} of their calls alike: {_some(pairs)}.")
    if summary["cross_fits"]:
        lines.append(f"Distorted markers (P < 0.05 over their number): {summary['distorted']:,}.")
    if summary["doubtful_markers"]:
        lines.append(f"Markers that a build would leave out: {counts('doubtful_markers')}.")
    if len(noted := individuals[individuals["note"] != ""]):
        listed = _some([f"{name} ({note})" for name, note in zip(noted["id"], noted["note"], strict=True)])
        lines.append(f"Individuals that a build would leave out: {listed}.")
    if summary["cross_fits"]:
        return [*lines, f"The calls fit the cross {summary['cross']}."]
    return [*lines, f"A build would stop, because {summary['cross_problem']}"]
