"""Phenotypes, which stay text, and joining a table of them by individual."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import text, workbook
from jaxmap.formats.margins import NAME_ROLES, role_of
from jaxmap.formats.rows import Rows, lacks_corner
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.runtime.spreadsheet import unguarded

_DECIMAL_COMMA = re.compile(r"^([+-]?\d+),(\d+)$")


def as_text(columns: Sequence[tuple[str, Sequence[str]]], rows: Rows) -> pd.DataFrame:
    """Labelled columns as a table of phenotypes."""

    def clean(cell: str) -> str:
        return _DECIMAL_COMMA.sub(r"\1.\2", cell) if rows.separator == ";" and "," in cell else unguarded(cell)

    labels = text.unique_names((unguarded(label) for label, _ in columns), "phenotype", rows.source)
    return pd.DataFrame({label: list(map(clean, cells)) for label, (_, cells) in zip(labels, columns, strict=True)})


def join_phenotypes(genotypes: Genotypes, path: Path) -> Genotypes:
    """Add the phenotypes of a table, either way round, whose first column or id column names the individuals."""
    if workbook.is_workbook(path):
        rows = next(iter(workbook.sheets(path).values()))
    else:
        rows = Rows(text.lines(path), str(path))
    known = set(genotypes.individuals)
    table = _rectangle(rows, known)

    def matches(series: Sequence[str]) -> int:
        return len(known.intersection(map(unguarded, series[1:])))

    readings: tuple[Sequence[Sequence[str]], ...] = (list(zip(*table, strict=True)), table)
    labelled = [(reading, series) for reading in readings for series in reading if role_of(series[0]) in NAME_ROLES]
    candidates = [pair for pair in labelled if matches(pair[1])] or [(reading, reading[0]) for reading in readings]
    reading, ids = max(candidates, key=lambda pair: matches(pair[1]))
    if not matches(ids):
        raise InputError(
            f"{path}: no column holds the individuals of {genotypes.source}, such as {genotypes.individuals[0]!r}. "
            "Add a column named id, with the same names."
        )
    names = [unguarded(name) for name in ids[1:]]
    text.unique_names(filter(None, names), "individual", path, "entry")
    added = as_text([(series[0], series[1:]) for series in reading if series is not ids and series[0]], rows)
    added = added.reindex(range(len(names))).set_axis(names).loc[[bool(name) for name in names]]
    added = added.reindex(genotypes.individuals, fill_value="").reset_index(drop=True)
    if genotypes.phenotypes is not None:
        if both := [label for label in added if label in genotypes.phenotypes]:
            raise InputError(f"{path}: {genotypes.source} also has a phenotype named {both[0]!r}. Rename one.")
        added = pd.concat([genotypes.phenotypes, added], axis=1)
    notes = [
        f"{len(unmatched):,} {what}, such as {min(unmatched)!r}."
        for unmatched, what in (
            (known - set(names), f"individuals have no phenotypes in {path}"),
            (set(names) - known - {""}, f"individuals of {path} have no genotypes"),
        )
        if unmatched
    ]
    return replace(genotypes, phenotypes=added, notes=(*genotypes.notes, *notes))


def _rectangle(rows: Rows, individuals: set[str]) -> list[list[str]]:
    """The rows below any title, all of one length."""
    numbered = [(number, rows.fields(line, number)) for number, line in rows]
    filled = [len(fields) - fields.count("") for _, fields in numbered]
    full = [index for index, count in enumerate(filled) if count >= min(max(filled), max(2, 0.6 * max(filled)))]
    headers = [
        index
        for index, (_, fields) in enumerate(numbered[: full[0] + 8])
        if index in full and individuals.isdisjoint(fields) and any(role_of(cell) in NAME_ROLES for cell in fields)
    ]
    numbered = numbered[(headers + full)[0] :]
    table = [fields for _, fields in numbered]
    if lacks_corner(table[0], table[1:]):
        table[0].insert(0, "")
    width = len(table[0])
    for number, fields in numbered:
        if any(fields[width:]) or any(table[0][len(fields) :]):
            raise InputError(
                f"{rows.source}: row {number} has {len(fields)} cells, but the header has {width}. "
                "Give each row every cell, and remove any text around the table."
            )
    return [(fields + [""] * width)[:width] for fields in table]
