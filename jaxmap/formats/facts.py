"""What a table says beside its calls: names, positions, phenotypes and parents."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import labs, pedigree, text
from jaxmap.formats.cells import Cells, number
from jaxmap.formats.codes import kind_of
from jaxmap.formats.margins import POSITION_ROLES, ROW_NAME, role_of
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.phenotypes import as_text
from jaxmap.formats.rows import Rows
from jaxmap.formats.scan import Side
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.runtime.spreadsheet import unguarded

LONGEST_MAP_CM = 5_000
_MATING = re.compile(r"<?([a-d]{2}|--)[/x]([a-d]{2}|--)>?", re.I)


def without_calls(
    individuals: Side, markers: Side, lab: labs.Lab | None, rows: Rows, options: ReadOptions
) -> Genotypes:
    names, family = individuals.as_individuals(rows.source), None
    if lab is labs.PLINK_RAW:
        families, *rest = (individuals.fact(label) or ["0"] * len(names) for label in lab.labels)
        names, family, phenotypes = pedigree.from_linkage([families, names.tolist(), *rest])
    else:
        phenotypes = _phenotypes(individuals, options, rows)
    if lab is labs.MAPPOLY:
        family = pedigree.one_family(names, *names[:2]) if len(names) > 2 else None
    if lab in (labs.DART, labs.HAPMAP):
        given = markers.labels
        marker_names, notes = text.site_names(given, markers.fact("contig") or given, markers.fact("bp") or given)
    else:
        marker_names, notes = markers.as_markers(rows.source), ()
    return Genotypes(
        np.zeros((0, 0), np.int8),
        marker_names,
        names,
        options.cross,
        positions=_positions(markers, rows.source),
        phenotypes=phenotypes,
        notes=notes,
        source=rows.source,
        pedigree=family,
    )


def mating_types(markers: Side, cells: Cells) -> list[str] | None:
    """A column such as ab/ac, which gives the parents' calls where the offspring's are two such letters."""
    if any(len(code) != 2 and kind_of(code) != "missing" for code in cells.codes):
        return None
    return next((values for _, values in markers.facts if all(map(_MATING.fullmatch, values))), None)


def with_parent_rows(cells: Cells, blank: Genotypes, matings: list[str]) -> tuple[Cells, Genotypes]:
    calls = np.array([mating.lower().strip("<>").replace("x", "/").split("/") for mating in matings], object).T
    names = np.append(blank.individuals, ["mother", "father"])
    phenotypes = None if blank.phenotypes is None else blank.phenotypes.reindex(range(len(names)), fill_value="")
    family = pedigree.one_family(names, "mother", "father")
    return cells.extended(calls), replace(blank, individuals=names, phenotypes=phenotypes, pedigree=family)


def _positions(markers: Side, source: str) -> pd.DataFrame | None:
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
                role = "bp" if (values > LONGEST_MAP_CM).any() else "cM"
            columns["cM" if role == "cM" else "bp"] = np.rint(values * 1e6) if role == "Mb" else values
    names = markers.labels
    if set(columns) == {"chrom"} and all(re.fullmatch(r"S\w+_\d{1,15}", name, re.ASCII) for name in names):
        columns["bp"] = np.array([name.rpartition("_")[2] for name in names], float)  # as TASSEL names its sites
    if "bp" in columns and "chrom" in columns:
        columns.setdefault("contig", columns["chrom"])
    table = pd.DataFrame(columns)
    if "bp" in columns and "contig" in columns:  # labs write 0 for a marker that they could not place
        table[(table["bp"] == 0) & (table["contig"].isna() | (table["contig"] == "0"))] = None
    return table if columns else None


def _chromosome(cell: str) -> str | None:
    """A column of whole numbers with a gap in it is often saved as 1.0, 2.0 and so on."""
    return None if cell in ("", "NA", "-", "---") else re.sub(r"^(\d+)\.0$", r"\1", unguarded(cell))


def _phenotypes(individuals: Side, options: ReadOptions, rows: Rows) -> pd.DataFrame | None:
    facts = [(label, cells) for label, cells in individuals.facts if label != ROW_NAME]
    if absent := set(options.phenotype_columns) - {label for label, _ in facts}:
        raise InputError(
            f"{rows.source}: the individuals have no phenotype named {min(absent)!r}. "
            "Correct --phenotype-columns or --layout."
        )
    return as_text(facts, rows) if facts else None
