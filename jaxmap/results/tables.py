"""`map.csv`, `individuals.csv` and `haplotypes.csv`, from a fit's groups."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from jaxmap.genetics.crosses import MAP_FUNCTIONS
from jaxmap.genetics.distortion import distortion
from jaxmap.genetics.family import Family
from jaxmap.genetics.genotypes import AB
from jaxmap.genetics.notes import Note, marker_words
from jaxmap.results.clumps import clumps
from jaxmap.results.estimate import MappedGroup
from jaxmap.results.gaps import gaps_before_bins
from jaxmap.results.measures import crossovers, miscoding_rates, some_miscalls
from jaxmap.runtime.parallel import in_parallel


def _placed(groups: Sequence[MappedGroup]) -> tuple[np.ndarray, np.ndarray]:
    """The markers of all groups, and their codings."""
    parts = [(group.posterior.markers, group.posterior.coding) for group in groups]
    markers, coding = np.hstack([np.zeros((2, 0), int), *parts])
    return markers, coding


def _by_parent(family: Family, groups: Sequence[MappedGroup]) -> pd.DataFrame:
    """The columns of a family whose parents have a map each, for the placed markers."""
    (markers, coding), names = _placed(groups), family.cross.map_names
    if not (codings := family.alleles.columns(family.kinds[markers], coding)):
        return pd.DataFrame()
    cm = np.hstack([np.zeros((len(names), 0)), *(group.positions.by_map for group in groups)]).round(3)
    sure = np.concatenate([[], *(group.posterior.coding_probability for group in groups)]).round(3)
    by_map = {f"cM_{name}": along for name, along in zip(names, cm, strict=True)}
    return pd.DataFrame(by_map | codings | {"phase_probability": sure}, markers)


def _map_order(names: np.ndarray, bins: np.ndarray, groups: Sequence[MappedGroup], fixed_order: bool) -> np.ndarray:
    """By bin, with the unplaced last. Ties go by name, so that the input's order has no say, or by a given order."""
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__))
    given = np.zeros(len(names))
    if fixed_order:
        for group in groups:
            given[group.posterior.markers] = group.posterior.reference
    return by_name[np.lexsort((given[by_name], bins[by_name]))]


def placed_rows(groups: Sequence[MappedGroup]) -> list[slice]:
    """Those of each group, in the table of the map."""
    ends = np.cumsum([0, *(len(group.posterior.markers) for group in groups)]).tolist()
    return [slice(*pair) for pair in pairwise(ends)]


def _three_digits(values: np.ndarray) -> np.ndarray:
    distinct, which = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:.3g}") for value in distinct.tolist()])[which]


def with_gaps_and_distortion(
    table: pd.DataFrame, columns: np.ndarray, family: Family, groups: Sequence[MappedGroup], map_function: str
) -> pd.DataFrame:
    """`columns` are the genotypes' own for each row of the map."""

    def measure(group: MappedGroup) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        markers = np.sort(group.posterior.markers)  # which is the quickest order to gather
        own = family.at(markers)
        return markers, distortion(own, markers), gaps_before_bins(group, family, MAP_FUNCTIONS[map_function])

    p, gaps = np.full(len(table), np.nan), np.full((3, len(table)), np.nan)
    for group, rows, (markers, tested, by_bin) in zip(
        groups, placed_rows(groups), in_parallel(measure, groups), strict=True
    ):
        p[rows] = tested[np.searchsorted(markers, columns[rows])]
        sizes = np.unique(group.positions.bin, return_counts=True)[1]
        gaps[0, rows] = 0  # within a bin, whose markers are in no order
        gaps[:, rows.start + sizes.cumsum() - sizes] = by_bin
    gap, low, high = gaps.round(3)
    return table.assign(gap=gap, gap_low=low, gap_high=high, distortion_p=_three_digits(p))


def map_table(
    family: Family, groups: Sequence[MappedGroup], notes: np.ndarray, settings: dict[str, Any]
) -> pd.DataFrame:
    """One row for every marker of the source."""
    genotypes = family.genotypes
    names = np.r_[genotypes.markers, np.array(list(genotypes.dropped), object)]
    cm, low, high, bins, error = np.full((5, len(names)), np.nan)
    group, flipped, first_bin = np.full(len(names), None, object), np.zeros(len(names), bool), 1
    for name, posterior, positions in groups:
        rows = posterior.markers
        group[rows], bins[rows] = name, first_bin + positions.bin
        cm[rows], low[rows], high[rows] = positions.cm, positions.low, positions.high
        error[rows] = miscoding_rates(posterior, family)
        flipped[rows] = family.alleles.flipped[posterior.coding]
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
            "note": np.r_[
                marker_words(notes, genotypes.cross or ""), np.array(list(genotypes.dropped.values()), object)
            ],
        }
    )
    if genotypes.positions is not None:
        table = table.join(genotypes.positions.filter(["contig", "bp"]).convert_dtypes())
    table = table.join(_by_parent(family, groups)).assign(clump=pd.array(clumps(family, groups, len(names)), "Int64"))
    order = _map_order(names, bins, groups, bool(settings.get("fixed_order")))
    table = table.iloc[order].reset_index(drop=True)
    return with_gaps_and_distortion(table, order, family, groups, settings["map_function"])


def haplotype_tables(family: Family, groups: Sequence[MappedGroup], table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The allele on each homologue of the parents, for the placed rows of the map, if their names do not say it."""
    markers, coding = _placed(groups)
    if not (alleles := family.alleles.haplotypes(family.kinds[markers], coding)):
        return {}
    placed = table.loc[table["group"].notna(), ["marker", "group", "cM"]]
    rows = pd.Index(family.genotypes.markers[markers]).get_indexer(placed["marker"])
    return {"haplotypes": placed.assign(**{name: column[rows] for name, column in alleles.items()})}


def individuals_table(family: Family, groups: Sequence[MappedGroup], notes: dict[int, Note]) -> pd.DataFrame:
    """One row for every individual of the source."""
    calls, used = family.genotypes.calls, family.individuals
    wrong, checked, crossed = np.zeros((3, len(used)))
    for _, posterior, _ in groups:
        probabilities = some_miscalls(posterior, family)
        wrong += np.nansum(probabilities, 0)
        checked += np.isfinite(probabilities).sum(0)
        crossed += crossovers(posterior)
    called, heterozygous = np.array([[np.count_nonzero(row), np.count_nonzero(row == AB)] for row in calls]).T
    return pd.DataFrame(
        {
            "id": family.genotypes.individuals,
            "used": np.isin(np.arange(len(calls)), used),
            "note": np.array([str(notes.get(row, "")) for row in range(len(calls))], object),
            "missing": (1 - called / calls.shape[1]).round(4),
            "heterozygous": (heterozygous / np.maximum(called, 1)).round(4),
            "error": pd.Series(wrong / np.maximum(checked, 1), used).round(5),
            "crossovers": pd.Series(crossed, used).round(1),
        },
        index=pd.RangeIndex(len(calls)),
    )
