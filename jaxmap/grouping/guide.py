"""The groups, order, anchors and assembly that a user gives, checked against the genotypes before any work is done."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats.marker_table import MarkerTable, Table, known_positions, marker_table
from jaxmap.genetics.genotypes import Genotypes

Given: TypeAlias = Table | bool | None


class Guide(NamedTuple):
    groups: dict[str, np.ndarray]
    """The columns of each given group, in the given order."""
    fixed: bool = False
    anchors: pd.DataFrame | None = None
    """`label` and `position` for each marker."""


def natural(name: str) -> list[str | int]:
    """A key that sorts chr2 before chr10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,18})", name))]


def _is_given(value: Given) -> TypeGuard[Table | bool]:
    return value is not None and value is not False


def _with_columns(genotypes: Genotypes, **columns: pd.Series) -> Genotypes:
    return replace(genotypes, positions=known_positions(genotypes).assign(**columns))


def _noted(genotypes: Genotypes, table: MarkerTable) -> Genotypes:
    return replace(genotypes, notes=tuple(dict.fromkeys((*genotypes.notes, *table.notes))))


def with_assembly(genotypes: Genotypes, assembly: Table) -> Genotypes:
    """With the table's physical positions in place of the file's."""
    table = marker_table(genotypes, assembly)
    contigs, bp = table.labels("an assembly", "contig", "chrom"), table.first("bp", "position")
    if bp is None or (bp.dropna() % 1 != 0).any():
        raise InputError(f"{table.source} gives no whole base pairs. Put them in a column headed bp, or Mb.")
    return _noted(_with_columns(genotypes, contig=contigs.astype(object), bp=bp.astype("Int64")), table)


def _located(table: MarkerTable, purpose: str) -> pd.DataFrame:
    """Each marker's `label` and `position`: on the given map if there is one, and else on the assembly."""
    labels = table.labels(purpose, "chrom", "contig")
    position = table.first("cM", "position", "bp")
    return pd.DataFrame({"label": labels, "position": np.nan if position is None else position.astype(float)})


def _groups(table: MarkerTable, fixed: bool) -> dict[str, np.ndarray]:
    if fixed and table.first("chrom", "contig") is None:  # a bare list of markers is one group
        table = table._replace(columns=table.columns.assign(chrom=table.columns["row"].notna().map({True: "LG1"})))
    located = _located(table, "a fixed order" if fixed else "keeping given groups").assign(row=table.columns["row"])
    if fixed and located["position"].notna().any():
        located = located.dropna(subset="position")
    located = located.dropna(subset="label").sort_values(["position", "row"])
    groups = {str(label): rows.index.to_numpy() for label, rows in located.groupby("label")}
    return {name: groups[name] for name in sorted(groups, key=natural)}


def guided(
    genotypes: Genotypes, groups: Given, order: Given, anchors: Given, assembly: Table | None
) -> tuple[Genotypes, Guide]:
    """True stands for the genotypes' own positions, or for those of `assembly` if that is a table."""
    if _is_given(groups) and _is_given(order):
        raise InputError("A fixed order already gives the groups. Give either the groups or the order.")
    physical = assembly is not None
    if assembly is not None:
        genotypes = with_assembly(genotypes, assembly)

    def read(given: Table | bool) -> MarkerTable:
        table = marker_table(genotypes, given)
        return table._replace(columns=table.columns[["contig", "bp", "row"]]) if physical and given is True else table

    guide = Guide({}, _is_given(order))
    if _is_given(anchors):
        table = read(anchors)
        genotypes, guide = _noted(genotypes, table), guide._replace(anchors=_located(table, "naming the groups"))
    if _is_given(given := order if guide.fixed else groups):
        table = read(given)
        genotypes, guide = _noted(genotypes, table), guide._replace(groups=_groups(table, guide.fixed))
        if {"X", "x"} & set(guide.groups):
            genotypes = _with_columns(genotypes, chrom=table.labels("", "chrom", "contig").astype(object))
    return genotypes, guide
