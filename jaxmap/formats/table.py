"""Tables of calls as people save them, R/qtl's four layouts and TASSEL's ABH among them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import limits, orientation, text
from jaxmap.formats.cells import BLOCK_CELLS, CellCollector, Cells, number
from jaxmap.formats.codes import Decoder, kind_of, linkage_scores, mostly_unknown
from jaxmap.formats.margins import NAME_ROLES, POSITION_ROLES, Margins, find_margins, is_text_row, role_of
from jaxmap.formats.options import LAYOUTS, ReadOptions
from jaxmap.formats.parents import split_parents
from jaxmap.formats.phenotypes import as_text
from jaxmap.formats.rows import Rows
from jaxmap.genotypes import Genotypes
from jaxmap.output.spreadsheet import unguarded

_LABELLED_ROWS = 12  # positions head a table; further down, a row named "pos" is a marker or an individual
_LONGEST_MAP_CM = 5_000


def recognises(path: Path, head: bytes) -> bool:
    return True


def read(path: Path, options: ReadOptions) -> Genotypes:
    return read_rows(Rows(text.lines(path), str(path)), options)


@dataclass
class _Side:
    """The rows or the columns that hold calls."""

    unit: str
    places: list[int] = field(default_factory=list)
    """Where each lies in the file, counted from 1."""
    names: list[str] | None = None
    facts: list[tuple[str, list[str]]] = field(default_factory=list)
    """Labelled text, with one entry for each."""

    def describe(self, index: int) -> str:
        return f"{self.unit} {self.places[index]}" + (f" ({self.names[index][:40]})" if self.names else "")

    def unique_names(self, kind: str, prefix: str, source: str) -> np.ndarray:
        if self.names is None:
            return text.numbered(prefix, len(self.places))
        names = map(unguarded, self.names) if "'" in "".join(self.names) else self.names
        return text.unique_names(names, kind, source, self.unit, self.places)


def read_rows(rows: Rows, options: ReadOptions) -> Genotypes:
    if options.layout not in (None, *LAYOUTS):
        raise InputError(f"Unknown layout {options.layout!r}. Give {' or '.join(LAYOUTS)}.")
    source = rows.source
    margins = find_margins(rows, options)
    cells, down, across = _scan(rows, margins, options)
    corner = "" if margins.names is None else margins.header[margins.names]

    doubts = []
    upright = _stated_layout(margins, down, across, options)
    if upright is None and mostly_unknown(cells, options):
        upright = True  # an unknown code is about to be refused, and that is the more useful message
    if upright is None:
        scores = linkage_scores(cells, options)
        names = [side.names or [""] * len(side.places) for side in (across, down)]
        lean = orientation.lean_to_columns(corner, names[0], names[1], scores, source)
        upright = lean > 0
        if lean == 1:
            doubts.append(
                f"Only the heading {corner!r} says that rows are individuals. If they are not, give --layout."
            )
    individuals, markers = (down, across) if upright else (across, down)
    limits.check_size(len(individuals.places), len(markers.places), source)
    if not upright:
        cells = cells.transposed()

    def place(individual: int, marker: int) -> str:
        row, column = (individual, marker) if upright else (marker, individual)
        return f"{source}, {down.describe(row)}, {across.describe(column)}"

    genotypes = Decoder(cells, options, place).genotypes(
        individuals.unique_names("individual", "", source), markers.unique_names("marker", "m", source), source
    )
    del cells
    genotypes = replace(
        genotypes,
        positions=_positions(markers, genotypes.markers, source),
        phenotypes=_phenotypes(individuals, options, rows),
        notes=(*doubts, *_notes(individuals, markers, margins, options), *genotypes.notes),
    )
    return split_parents(genotypes, options.parents)


def _scan(rows: Rows, margins: Margins, options: ReadOptions) -> tuple[Cells, _Side, _Side]:
    """Read every row once. Text stays text, and calls are gathered a block at a time."""
    header, separator, source = margins.header, rows.separator, rows.source
    text_places = sorted({*margins.text_columns, *([] if margins.names is None else [margins.names])})
    call_places = np.delete(np.arange(len(header)), text_places).tolist()
    if not call_places:
        raise InputError(
            f"{source}: found no column of calls. Check the separator, and that this is the genotype file."
        )
    front = len(text_places) if call_places[0] == len(text_places) else None
    pick = itemgetter(*call_places, 0)  # the extra place makes a tuple even of one call

    down = _Side("row", names=None if margins.names is None else [])
    across = _Side("column", [place + 1 for place in call_places])
    if margins.has_header and not margins.rotated:
        across.names = list(pick(header)[:-1])
    collector = CellCollector(len(call_places), lambda r, c: f"{source}, {down.describe(r)}, {across.describe(c)}")
    texts: dict[int, list[str]] = {place: [] for place in text_places}
    if margins.names is not None:
        down.names = texts[margins.names]
    name_at = None if margins.names is None else text_places.index(margins.names)
    wanted = set(options.phenotype_columns)
    block: list[str] = []

    def whole(line: str, row: int) -> list[str]:
        fields = rows.fields(line, row)
        if len(fields) < len(header) or any(fields[len(header) :]):
            raise InputError(
                f"{source}: row {row} ({fields[0][:40]}) has {len(fields):,} cells, but the table has {len(header):,} "
                "columns. Give each column a name and each row every cell, with - for a missing call, and remove any "
                "text below the table."
            )
        return fields

    def flush() -> None:
        if block:
            shorter, longer = sorted((len(down.places), len(call_places)))  # the layout is not yet known
            limits.check_size(shorter, longer, source)
            collector.add_text(block, separator)
            block.clear()

    for row, line in rows:
        if row < margins.first_row or (line[0] == "#" and line.count(separator) < len(header) // 2):
            continue
        parts = None if front is None else _split_front(line, separator, front, len(call_places))
        if parts is None:
            fields = whole(line, row)
            parts = [fields[place] for place in text_places]
            calls = pick(fields)[:-1]
            parts.append(separator.join(calls))
            if parts[-1].count(separator) >= len(calls):  # quoted, as a decimal comma is
                parts[-1] = separator.join(call.replace(separator, "." if separator == "," else "/") for call in calls)
        name = "" if name_at is None else parts[name_at]
        if (
            row in margins.text_rows
            or name in wanted
            or (margins.rotated and not parts[1])
            or (len(down.places) < _LABELLED_ROWS and not margins.rotated and _is_fact(name, parts[-1], rows, options))
        ):
            across.facts.append((margins.text_rows.get(row, name), list(pick(whole(line, row))[:-1])))
            continue
        down.places.append(row)
        block.append(parts.pop())
        for column, part in zip(texts.values(), parts, strict=True):
            column.append(part)
        if len(block) * len(call_places) >= BLOCK_CELLS:
            flush()
    flush()
    if not down.places:
        raise InputError(f"{source}: found no rows of calls below the names. Save or export the table again.")

    for place, label in margins.text_columns.items():
        if label:
            down.facts.append((label, texts[place]))
        elif any(texts[place]):
            raise InputError(f"{source}: column {place + 1} holds values but has no name. Give it one.")
    if margins.rotated:
        ids = next((fact for fact in across.facts if role_of(fact[0]) in NAME_ROLES), None)
        if ids is not None:
            across.facts.remove(ids)
            across.names = ids[1]
    return collector.finish(), down, across


def _split_front(line: str, separator: str, count: int, calls: int) -> list[str] | None:
    """The first `count` fields and then all the calls as one string, if the line is regular enough to be cut so."""
    if separator == " " and ("  " in line or "\t" in line or line[0] == " " or line[-1] == " "):
        return None
    parts = line.split(separator, count)
    if len(parts) <= count or parts[-1].count(separator) != calls - 1:
        return None
    for place in range(count):
        part = parts[place].strip()
        if '"' in part:
            if part.count('"') != 2 or part[0] != '"' or part[-1] != '"':
                return None
            part = part[1:-1].strip()
        parts[place] = part
    return parts


def _is_fact(name: str, cells: str, rows: Rows, options: ReadOptions) -> bool:
    """A row headed "chr" or "sex" holds no calls, unless it plainly does."""
    if not is_text_row(name, options) and role_of(name) != "phenotype":
        return False
    return not {kind_of(cell) for cell in cells.split(rows.separator, 50)[:50]} <= {"letter", "missing"}


def _stated_layout(margins: Margins, down: _Side, across: _Side, options: ReadOptions) -> bool | None:
    """Whether markers are in columns, if the user or the table's structure says."""
    if options.layout is not None:
        return options.layout == LAYOUTS[0]
    parents = {name for samples in options.parents or () for name in samples}

    def has_positions(side: _Side) -> bool:
        return any(
            role_of(label) in POSITION_ROLES and label not in options.phenotype_columns for label, _ in side.facts
        )

    def has_parents(side: _Side) -> bool:
        return bool(parents) and not parents.isdisjoint(side.names or ())

    for for_columns, for_rows in (
        (has_positions(across), has_positions(down)),
        (has_parents(down), has_parents(across)),
    ):
        if for_columns != for_rows:
            return for_columns
    return None


def _positions(markers: _Side, names: np.ndarray, source: str) -> pd.DataFrame | None:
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


def _phenotypes(individuals: _Side, options: ReadOptions, rows: Rows) -> pd.DataFrame | None:
    facts = [(label, cells) for label, cells in individuals.facts if label != "row name"]
    if absent := set(options.phenotype_columns) - {label for label, _ in facts}:
        raise InputError(
            f"{rows.source}: the individuals have no phenotype named {min(absent)!r}. "
            "Correct --phenotype-columns or --layout."
        )
    return as_text(facts, rows) if facts else None


def _notes(individuals: _Side, markers: _Side, margins: Margins, options: ReadOptions) -> list[str]:
    notes = []
    if markers.unit == "row":
        notes.append(
            f"Read {len(markers.places):,} markers in rows and {len(individuals.places):,} individuals in columns."
        )
    if markers.names is None:
        notes.append("The table does not name its markers, so they are numbered.")
    if individuals.names is None:
        notes.append("The table does not name its individuals, so they are numbered.")
    found = [label for label, _ in individuals.facts if label not in (*options.phenotype_columns, "row name")]
    if found and not margins.text_rows and not margins.rotated:
        notes.append(f"Took these to be phenotypes, as they hold no calls: {', '.join(found)}.")
    if unused := [label for label, _ in markers.facts if role_of(label) not in POSITION_ROLES and label != "row name"]:
        notes.append(f"Left out these, as they hold neither calls nor positions: {', '.join(unused)}.")
    return notes
