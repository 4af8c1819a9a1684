"""`map.csv`, `individuals.csv` and `haplotypes.csv`, from a fit's groups."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxmap.genetics import codings
from jaxmap.genetics.evidence import Evidence
from jaxmap.genetics.genotypes import AB
from jaxmap.inference.x_chromosome import on_x
from jaxmap.results.calls import miscall_probabilities
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.measures import crossovers, few_draws, miscoding_rates

_CHECKED = slice(2048)  # of each group's markers: enough calls for an individual's miscoding rate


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


def _map_order(names: np.ndarray, bins: np.ndarray, groups: Sequence[MappedGroup], fixed_order: bool) -> np.ndarray:
    """By bin, with the unplaced last. Ties go by name, so that the input's order has no say, or by a given order."""
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__))
    given = np.zeros(len(names))
    if fixed_order:
        for group in groups:
            given[group.posterior.markers] = group.posterior.reference
    return by_name[np.lexsort((given[by_name], bins[by_name]))]


def map_table(evidence: Evidence, groups: Sequence[MappedGroup], notes: np.ndarray, fixed_order: bool) -> pd.DataFrame:
    """One row for every marker of the source."""
    genotypes = evidence.genotypes
    names = np.r_[genotypes.markers, np.array(list(genotypes.dropped), object)]
    cm, low, high, bins, error = np.full((5, len(names)), np.nan)
    group, flipped, first_bin = np.full(len(names), None, object), np.zeros(len(names), bool), 1
    for name, posterior, positions in groups:
        rows = posterior.markers
        group[rows], bins[rows] = name, first_bin + positions.bin
        cm[rows], low[rows], high[rows] = positions.cm, positions.low, positions.high
        error[rows] = miscoding_rates(posterior, evidence)
        flipped[rows] = False if evidence.is_outbred else posterior.coding == 1
        first_bin += positions.bin.max() + 1
    table = pd.DataFrame(
        {
            "marker": names,
            "group": group,
            "cM": cm.round(3),
            "cM_low": low.round(3),
            "cM_high": high.round(3),
            "bin": pd.array(bins, "Int64"),
            "error": error.round(5),
            "flipped": flipped,
            "note": np.r_[notes, np.array(list(genotypes.dropped.values()), object)],
        }
    )
    if genotypes.positions is not None:
        table = table.join(genotypes.positions.filter(["contig", "bp"]).convert_dtypes())
    if evidence.is_outbred:
        table = table.join(_by_parent(evidence, groups, len(names)))
    return table.iloc[_map_order(names, bins, groups, fixed_order)].reset_index(drop=True)


def haplotypes_table(evidence: Evidence, groups: Sequence[MappedGroup], markers: pd.DataFrame) -> pd.DataFrame:
    """The allele on each homologue of an outbred family's parents, for the placed rows of the map."""
    alleles = np.empty((len(evidence.kinds), 4), object)
    for _, posterior, _ in groups:
        alleles[posterior.markers] = codings.haplotypes(evidence.kinds[posterior.markers], posterior.coding)
    placed = markers.loc[markers["group"].notna(), ["marker", "group", "cM"]]
    alleles = alleles[pd.Index(evidence.genotypes.markers).get_indexer(placed["marker"])]
    return placed.assign(**dict(zip(("mother_1", "mother_2", "father_1", "father_2"), alleles.T, strict=True)))


def individuals_table(evidence: Evidence, groups: Sequence[MappedGroup], notes: dict[int, str]) -> pd.DataFrame:
    """One row for every individual of the source."""
    calls, used, is_x = evidence.genotypes.calls, evidence.individuals, on_x(evidence.genotypes, evidence.cross)
    wrong, checked, crossed = np.zeros((3, len(used)))
    for _, posterior, _ in groups:
        probabilities = miscall_probabilities(posterior, few_draws(posterior), _CHECKED, evidence)
        wrong += np.nansum(probabilities, 0)
        checked += np.isfinite(probabilities).sum(0)
        crossed += crossovers(posterior, evidence, is_x[posterior.markers].any())
    called, heterozygous = np.array([[np.count_nonzero(row), np.count_nonzero(row == AB)] for row in calls]).T
    return pd.DataFrame(
        {
            "id": evidence.genotypes.individuals,
            "used": np.isin(np.arange(len(calls)), used),
            "note": np.array([notes.get(row, "") for row in range(len(calls))], object),
            "missing": (1 - called / calls.shape[1]).round(4),
            "heterozygous": (heterozygous / np.maximum(called, 1)).round(4),
            "error": pd.Series(wrong / np.maximum(checked, 1), used).round(5),
            "crossovers": pd.Series(crossed, used).round(1),
        },
        index=pd.RangeIndex(len(calls)),
    )
