"""The tables and the summary of a fit, from its groups."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from jaxmap import __version__
from jaxmap.crosses import MapFunction
from jaxmap.genotypes import AB
from jaxmap.model import codings
from jaxmap.model.evidence import Evidence
from jaxmap.posterior.calls import miscall_probabilities
from jaxmap.posterior.draws import evenly
from jaxmap.posterior.parents import measured
from jaxmap.posterior.positions import INTERVAL, length
from jaxmap.results.estimate import MappedGroup

_DRAWS = 8  # an individual's figures are sums over the genome, so a few draws and markers are precise enough
_MARKERS = slice(2048)


def _by_parent(evidence: Evidence, groups: Sequence[MappedGroup], rows: int) -> pd.DataFrame:
    """The columns of an outbred family, in the order of the input."""
    female, male = cm = np.full((2, rows), np.nan)
    segregation, phase = np.full((2, rows), None, object)
    for _, posterior, positions in groups:
        markers, kinds = posterior.markers, evidence.kinds[posterior.markers]
        cm[:, markers] = positions.strand_cm.round(3)
        segregation[markers] = codings.segregation(kinds, posterior.coding)
        phase[markers] = codings.phase(kinds, posterior.coding)
    return pd.DataFrame({"cM_female": female, "cM_male": male, "segregation": segregation, "phase": phase})


def haplotypes_table(evidence: Evidence, groups: Sequence[MappedGroup], markers: pd.DataFrame) -> pd.DataFrame:
    """The allele on each homologue of an outbred family's parents, for the placed rows of the map."""
    alleles = np.empty((len(evidence.kinds), 4), object)
    for _, posterior, _ in groups:
        alleles[posterior.markers] = codings.haplotypes(evidence.kinds[posterior.markers], posterior.coding)
    placed = markers.loc[markers["group"].notna(), ["marker", "group", "cM"]]
    alleles = alleles[pd.Index(evidence.genotypes.markers).get_indexer(placed["marker"])]
    return placed.assign(**dict(zip(("mother_1", "mother_2", "father_1", "father_2"), alleles.T, strict=True)))


def _parents_lengths(evidence: Evidence, groups: Sequence[MappedGroup]) -> dict[str, float]:
    if not evidence.is_outbred:
        return {}
    female, male = sum((group.positions.strand_cm.max(1) for group in groups), np.zeros(2)).round(2).tolist()
    return {"length_female": female, "length_male": male}


def _reads_summary(evidence: Evidence, placed: np.ndarray) -> dict[str, Any]:
    sites = placed[evidence.kinds[placed] == 0]
    if (model := evidence.read_model) is None or not len(sites):
        return {}
    in_aa, in_ab, in_bb = model.share_of_b[:, sites].astype(float)
    figures = {
        "error": np.median((in_aa + 1 - in_bb) / 2),
        "allele_balance": 1 - in_ab.mean(),
        "allele_balance_sd": in_ab.std(),
        "overdispersion": model.overdispersion,
    }
    collapsed = int(model.collapsed[sites].sum())
    return {"reads": {**{name: round(float(value), 4) for name, value in figures.items()}, "collapsed": collapsed}}


def map_table(evidence: Evidence, groups: Sequence[MappedGroup], notes: np.ndarray) -> pd.DataFrame:
    """One row for every marker of the source. Within a bin, and among the unplaced, rows are in order of name."""
    genotypes = evidence.genotypes
    names = np.r_[genotypes.markers, np.array(list(genotypes.dropped), object)]
    columns = {name: np.full(len(names), np.nan) for name in ("cM", "cM_low", "cM_high", "bin", "error")}
    number, flipped, bins = np.full(len(names), len(groups)), np.zeros(len(names), bool), 0
    for index, (_, posterior, positions) in enumerate(groups):
        error = posterior.error + evidence.explained_miscoding(posterior.markers)
        values = positions.cm, positions.low, positions.high, positions.bin + bins + 1, error
        for (name, column), value in zip(columns.items(), values, strict=True):
            column[posterior.markers] = value.round(5 if name == "error" else 3)
        number[posterior.markers] = index
        flipped[posterior.markers] = False if evidence.is_outbred else posterior.coding == 1
        bins += positions.bin.max() + 1
    group = np.array([*(group.name for group in groups), None], object)[number]
    note = np.r_[notes, np.array(list(genotypes.dropped.values()), object)]
    table = pd.DataFrame({"marker": names, "group": group, **columns, "flipped": flipped, "note": note})
    table["bin"] = table["bin"].astype("Int64")
    if genotypes.positions is not None:
        table = table.join(genotypes.positions.filter(["contig", "bp"]).convert_dtypes())
    if evidence.is_outbred:
        table = table.join(_by_parent(evidence, groups, len(names)))
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__))
    return table.iloc[by_name[np.argsort(columns["bin"][by_name], kind="stable")]].reset_index(drop=True)


def individuals_table(evidence: Evidence, groups: Sequence[MappedGroup], notes: dict[int, str]) -> pd.DataFrame:
    calls, rows = evidence.genotypes.calls, evidence.individuals
    wrong, checked, junctions = np.zeros((3, len(rows)))
    for _, posterior, _ in groups:
        draws = evenly(posterior.draws, _DRAWS)
        probabilities = miscall_probabilities(posterior, draws, _MARKERS, evidence)
        wrong += np.nansum(probabilities, 0)
        checked += np.isfinite(probabilities).sum(0)
        junctions += np.mean([draw.junctions(len(rows))[1] for draw in draws], 0)
    called, heterozygous = np.array([[np.count_nonzero(row), np.count_nonzero(row == AB)] for row in calls]).T
    return pd.DataFrame(
        {
            "id": evidence.genotypes.individuals,
            "used": np.isin(np.arange(len(calls)), rows),
            "note": np.array([notes.get(row, "") for row in range(len(calls))], object),
            "missing": (1 - called / calls.shape[1]).round(4),
            "heterozygous": (heterozygous / np.maximum(called, 1)).round(4),
            "error": pd.Series(wrong / np.maximum(checked, 1), rows).round(5),
            "crossovers": pd.Series(junctions, rows).round(1),
        },
        index=pd.RangeIndex(len(calls)),
    )


def group_summary(group: MappedGroup, evidence: Evidence, map_function: MapFunction) -> dict[str, Any]:
    name, posterior, positions = group
    cm = positions.cm.max()
    low, high = np.quantile(
        [length(draw, evidence.cross, map_function) for draw in measured(posterior.draws, posterior, evidence)],
        INTERVAL,
        method="weibull",
    )
    return {
        "name": name,
        "markers": len(posterior.markers),
        "bins": int(positions.bin.max()) + 1,
        "length": round(float(cm), 2),
        "length_low": round(float(min(low, cm)), 2),
        "length_high": round(float(max(high, cm)), 2),
        **_parents_lengths(evidence, [group]),
        "note": posterior.note,
        "diagnostics": posterior.diagnostics,
    }


def summary(
    evidence: Evidence,
    groups: Sequence[MappedGroup],
    markers: pd.DataFrame,
    individuals: pd.DataFrame,
    map_function: MapFunction,
) -> dict[str, Any]:
    calls = sum(((evidence.genotypes.calls[row] != 0).astype(np.int32) for row in evidence.individuals), start=0)
    placed = np.concatenate([group.posterior.markers for group in groups] or [np.array([], int)])
    error = np.concatenate([group.posterior.error for group in groups] or [np.array([])])
    error = error + evidence.explained_miscoding(placed)
    unused = individuals["note"][~individuals["used"]].str.replace(r"(?<=^repeat) of .*|:.*", "", regex=True)
    return {
        "cross": evidence.cross.name,
        "markers": len(markers),
        "placed": len(placed),
        "unplaced": markers["note"][markers["group"].isna()].value_counts().to_dict(),
        "flipped": int(markers["flipped"].sum()),
        "individuals": len(individuals),
        "used": len(evidence.individuals),
        "unused": unused.value_counts().to_dict(),
        "miscoding": round(float(np.average(error, weights=np.asarray(calls)[placed] + 1e-9)), 6)
        if len(placed)
        else None,
        "length": round(sum(float(group.positions.cm.max()) for group in groups), 2),
        **_parents_lengths(evidence, groups),
        **_reads_summary(evidence, placed),
        "groups": [group_summary(group, evidence, map_function) for group in groups],
        "converged": all(group.posterior.diagnostics["converged"] for group in groups),
        "notes": list(evidence.genotypes.notes),
        "versions": {"jaxmap": __version__, **{name: version(name) for name in ("jax", "numpy")}},
    }
