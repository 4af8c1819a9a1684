"""A map against an assembly: their conflicts, where its contigs lie, and the rate of recombination."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats.marker_table import Table
from jaxmap.grouping.guide import with_assembly
from jaxmap.results.assembly.conflicts import find_conflicts
from jaxmap.results.assembly.contigs import contig_table
from jaxmap.results.assembly.recombination import recombination_table
from jaxmap.results.assembly.sites import Sites, is_located
from jaxmap.results.estimate import Estimate
from jaxmap.results.verdict import describe_comparison
from jaxmap.runtime.spreadsheet import write_csv
from jaxmap.runtime.staging import Files, staged

E = TypeVar("E", bound=Estimate)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The tables are what `save` writes; docs/assembly.md explains their columns."""

    conflicts: pd.DataFrame
    contigs: pd.DataFrame
    recombination: pd.DataFrame
    summary: dict[str, Any]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"conflicts": self.conflicts, "contigs": self.contigs, "recombination": self.recombination}

    def __repr__(self) -> str:
        return describe_comparison(self.summary)

    def save(self, folder: str | os.PathLike[str], protected: Files = ()) -> None:
        """Write `conflicts.csv`, `contigs.csv` and `recombination.csv`: all of them, or none."""
        with staged(folder, protected) as stage:
            for name, table in self.tables.items():
                write_csv(table, stage / f"{name}.csv")


def _has_positions(fit: Estimate) -> bool:
    if fit.genotypes.positions is None:
        return False
    located = is_located(fit.genotypes.positions)
    return any(located[group.posterior.markers].any() for group in fit.groups)


def against_assembly(
    fit: Estimate, assembly: Table | None = None, support: float = 0.95, markers: int = 3, window: int | None = None
) -> Comparison:
    if assembly is not None:
        fit = replace(fit, families=[replace(fit.family, genotypes=with_assembly(fit.genotypes, assembly))])
    if not _has_positions(fit):
        raise InputError(
            f"No placed marker of {fit.genotypes.source} has a contig and a base pair. "
            "Give --assembly (assembly= in Python): a table with the columns marker, contig and bp."
        )
    sites = Sites(fit)
    conflicts, collinear = find_conflicts(sites, support, int(markers))
    settled = [group.name for group in fit.groups if group.posterior.diagnostics["converged"]]
    conflicts["converged"] = conflicts["group"].isin(settled) & conflicts["contig_group"].isin(settled)
    contigs = contig_table(sites, collinear, support)
    summary = {
        "contigs": len(contigs),
        "anchored": int(contigs["group"].notna().sum()),
        "oriented": int(contigs["orientation"].isin(["+", "-"]).sum()),
        "conflicts": None if sites.fixed else conflicts["kind"].value_counts().to_dict(),
        "doubtful": int((~conflicts["converged"]).sum()),
    }
    return Comparison(conflicts, contigs, recombination_table(sites, collinear, window), summary)


def with_comparison(fit: E) -> E:
    """With the comparison's tables and summary, if any placed marker has a physical position."""
    if not _has_positions(fit):
        return fit
    found = against_assembly(fit)
    return replace(fit, summary=fit.summary | {"assembly": found.summary}, tables=fit.tables | found.tables)
