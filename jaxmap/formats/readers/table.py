"""Tables of calls as people save them, R/qtl's four layouts and TASSEL's ABH among them."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import limits, orientation, text
from jaxmap.formats.cells import Cells, number
from jaxmap.formats.codes import Decoder, kind_of, likeness_of, mostly_unknown
from jaxmap.formats.margins import POSITION_ROLES, ROW_NAME, Margins, find_margins, role_of
from jaxmap.formats.options import IN_COLUMNS, ReadOptions
from jaxmap.formats.phenotypes import as_text
from jaxmap.formats.rows import Rows
from jaxmap.formats.scan import Side, scan
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.runtime.spreadsheet import unguarded

_LONGEST_MAP_CM = 5_000


def recognises(path: Path, head: str) -> bool:
    return True


def read(path: Path, options: ReadOptions) -> Genotypes:
    return read_rows(Rows(text.lines(path), str(path)), options)


def read_rows(rows: Rows, options: ReadOptions) -> Genotypes:
    source = rows.source
    margins = find_margins(rows, options)
    cells, down, across = scan(rows, margins, options)
    upright, doubts = _markers_in_columns(cells, down, across, margins, options, source)
    individuals, markers = (down, across) if upright else (across, down)
    limits.check_size(len(individuals.places), len(markers.places), source)
    if not upright:
        cells = cells.transposed()

    def place(individual: int, marker: int) -> str:
        row, column = (individual, marker) if upright else (marker, individual)
        return f"{source}, {down.describe(row)}, {across.describe(column)}"

    genotypes = Decoder(cells, options, place).genotypes(
        individuals.as_individuals(source), markers.as_markers(source), source
    )
    del cells
    return replace(
        genotypes,
        positions=_positions(markers, genotypes.markers, source),
        phenotypes=_phenotypes(individuals, options, rows),
        notes=(*doubts, *_notes(individuals, markers, margins, options), *genotypes.notes),
    )


def _markers_in_columns(
    cells: Cells, down: Side, across: Side, margins: Margins, options: ReadOptions, source: str
) -> tuple[bool, list[str]]:
    """The layout, and a note if little shows it."""
    if options.layout is not None:
        return options.layout == IN_COLUMNS, []
    corner = "" if margins.names is None else margins.header[margins.names]
    signs = orientation.Signs(corner, across.labels, down.labels, likeness_of(cells, options))
    parents = {name for samples in options.parents or () for name in samples}

    def has_positions(side: Side) -> bool:
        return any(
            role_of(label) in POSITION_ROLES and label not in options.phenotype_columns for label, _ in side.facts
        )

    def has_parents(side: Side) -> bool:
        return bool(parents) and not parents.isdisjoint(side.labels)

    if has_parents(down) != has_parents(across):
        return has_parents(down), []
    if (in_columns := has_positions(across)) != has_positions(down):
        orientation.check_positions(signs, in_columns, source)
        return in_columns, []
    if mostly_unknown(cells, options):
        return True, []  # an unknown code is about to be refused, and that is the more useful message
    return orientation.markers_in_columns(signs, source)


def _positions(markers: Side, names: np.ndarray, source: str) -> pd.DataFrame | None:
    columns: dict[str, object] = {}
    for label, cells in markers.facts:
        role = role_of(label)
        if role in ("chrom", "contig"):
            columns[role] = np.array(list(map({cell: _chromosome(cell) for cell in set(cells)}.get, cells)), object)
        elif role in POSITION_ROLES:
            values = np.array(list(map(number, cells)), float)
            for index in np.flatnonzero(np.isnan(values)):
                if kind_of(cells[index]) != "missing":
                    raise InputError(
                        f"{source}, {markers.describe(int(index))}: the position {cells[index][:40]!r} is not a "
                        "number. Write it with no unit or thousands separator, or leave it empty."
                    )
            if role == "position":
                role = "bp" if (values > _LONGEST_MAP_CM).any() else "cM"
            columns["cM" if role == "cM" else "bp"] = np.rint(values * 1e6) if role == "Mb" else values
    if set(columns) == {"chrom"} and all(re.fullmatch(r"S\w+_\d{1,15}", name, re.ASCII) for name in names):
        columns["bp"] = np.array([name.rpartition("_")[2] for name in names], float)  # as TASSEL names its sites
    if "bp" in columns and "chrom" in columns:
        columns.setdefault("contig", columns["chrom"])
    return pd.DataFrame(columns) if columns else None


def _chromosome(cell: str) -> str | None:
    """A column of whole numbers with a gap in it is often saved as 1.0, 2.0 and so on."""
    return None if cell in ("", "NA", "-") else re.sub(r"^(\d+)\.0$", r"\1", unguarded(cell))


def _phenotypes(individuals: Side, options: ReadOptions, rows: Rows) -> pd.DataFrame | None:
    facts = [(label, cells) for label, cells in individuals.facts if label != ROW_NAME]
    if absent := set(options.phenotype_columns) - {label for label, _ in facts}:
        raise InputError(
            f"{rows.source}: the individuals have no phenotype named {min(absent)!r}. "
            "Correct --phenotype-columns or --layout."
        )
    return as_text(facts, rows) if facts else None


def _notes(individuals: Side, markers: Side, margins: Margins, options: ReadOptions) -> list[str]:
    notes = []
    if markers.unit == "row":
        notes.append(
            f"Read {len(markers.places):,} markers in rows and {len(individuals.places):,} individuals in columns."
        )
    if margins.units_row is not None:
        notes.append(f"Took row {margins.units_row} for units, as it has no name and no calls.")
    if markers.names is None:
        notes.append("The table does not name its markers, so they are numbered.")
    if individuals.names is None:
        notes.append("The table does not name its individuals, so they are numbered.")
    found = [label for label, _ in individuals.facts if label not in (*options.phenotype_columns, ROW_NAME)]
    if found and not margins.text_rows and not margins.rotated:
        notes.append(f"Took these to be phenotypes, as they hold no calls: {', '.join(found)}.")
    if unused := [label for label, _ in markers.facts if role_of(label) not in POSITION_ROLES and label != ROW_NAME]:
        notes.append(f"Left out these, as they hold neither calls nor positions: {', '.join(unused)}.")
    return notes
