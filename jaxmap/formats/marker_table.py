"""A user's table of markers, with their groups or positions, lined up with the genotypes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import text, workbook
from jaxmap.formats.margins import POSITION_ROLES, role_of
from jaxmap.formats.rows import Rows
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.runtime.spreadsheet import unguarded

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame
_ABSENT = ("", "-", ".", "NA", "N/A", "n/a", "NaN", "nan")
NOWHERE = re.compile(r"(chr)?_?(un|unk|unknown|unplaced|unmapped)", re.IGNORECASE)


class MarkerTable(NamedTuple):
    columns: pd.DataFrame
    """A row for each marker of the genotypes, with `row` and any of `chrom`, `contig`, `cM`, `bp` and `position`."""
    source: str
    notes: tuple[str, ...] = ()

    def first(self, *names: str) -> pd.Series | None:
        """The first of these columns that holds anything."""
        return next(
            (self.columns[name] for name in names if name in self.columns and self.columns[name].notna().any()), None
        )

    def labels(self, purpose: str, *names: str) -> pd.Series:
        """Names of groups or contigs as text, and NaN for those that mean "nowhere"."""
        if (column := self.first(*names)) is None:
            raise InputError(
                f"{self.source} gives no group, chromosome or contig for any marker, and {purpose} needs them. "
                "Give a table with the columns marker and chr."
            )
        names_of = {label: re.sub(r"^(\d+)\.0$", r"\1", str(label)) for label in column.dropna().unique()}
        return column.map({label: name for label, name in names_of.items() if not NOWHERE.fullmatch(name)})


def known_positions(genotypes: Genotypes) -> pd.DataFrame:
    """A row for each marker, with no column if the source gave no positions."""
    return pd.DataFrame(genotypes.positions).reset_index(drop=True).reindex(range(len(genotypes.markers)))


def marker_table(genotypes: Genotypes, given: Table | bool) -> MarkerTable:
    """True stands for the positions that the genotypes' own file gave."""
    if given is True:
        return MarkerTable(known_positions(genotypes).assign(row=np.arange(len(genotypes.markers))), genotypes.source)
    return lined_up(whole_table(given), genotypes)


def whole_table(given: Table | bool) -> MarkerTable:
    """With a row for each of its own markers, under their names."""
    if isinstance(given, pd.DataFrame):
        source, table = "the table of markers", _from_frame(given)
    elif isinstance(given, str | os.PathLike):
        source, table = str(given), _from_file(Path(given))
    else:
        raise InputError(
            f"Give a table of markers as a path or a DataFrame, or True for the file's own, not {given!r}."
        )
    table = table[table["marker"] != ""]
    names = text.unique_names(table["marker"], "marker", source, "row", table.index.tolist())
    columns = pd.DataFrame({role: _cleaned(table[role], role, source) for role in table if role != "marker"})
    if "Mb" in columns:
        megabases = columns.pop("Mb")
        columns["bp"] = columns.get("bp", (megabases * 1e6).round())
    columns = columns.reindex(table.index).assign(row=np.arange(len(table))).set_axis(pd.Index(names, dtype=object))
    return MarkerTable(columns, source)


def lined_up(table: MarkerTable, genotypes: Genotypes) -> MarkerTable:
    names, source = table.columns.index, table.source
    columns = table.columns.reindex(pd.Index(genotypes.markers, dtype=object)).reset_index(drop=True)
    matched = int(columns["row"].notna().sum())
    if not matched:
        raise InputError(
            f"{source} names none of the markers of {genotypes.source}, such as {genotypes.markers[0]!r}. "
            "Make the names agree."
        )
    unmatched = f"{len(names) - matched:,} of the {len(names):,} markers in {source} have no genotypes."
    return MarkerTable(columns, source, (unmatched,) if matched < len(names) else ())


def _roles(header: Iterable[Any]) -> dict[str, int]:
    """The place of each column that means something."""
    found: dict[str, int] = {}
    for place, label in enumerate(map(str, header)):
        role = "chrom" if label.lower() == "group" else role_of(label)
        if role in (*POSITION_ROLES, "marker", "id"):
            found.setdefault(role, place)
    if "id" in found:
        found.setdefault("marker", found.pop("id"))
    return found


def _unheaded(source: object) -> InputError:
    return InputError(
        f"{source} has no column headed marker. Head the columns marker, then chr, group or contig, then cM or bp."
    )


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    if "marker" not in _roles(frame.columns) and not isinstance(frame.index, pd.RangeIndex):
        frame = frame.rename_axis("marker").reset_index()
    if "marker" not in (roles := _roles(frame.columns)):
        raise _unheaded("the table of markers")
    columns = {role: frame.iloc[:, place].astype(object) for role, place in roles.items()}
    cells = {role: list(map(str, column.where(column.notna(), ""))) for role, column in columns.items()}
    return pd.DataFrame(cells, index=range(1, len(frame) + 1), dtype=object)


def _from_file(path: Path) -> pd.DataFrame:
    is_workbook = workbook.is_workbook(path)
    rows = next(iter(workbook.sheets(path).values())) if is_workbook else Rows(text.lines(path), str(path))
    lines = ((number, rows.fields(line, number)) for number, line in rows)
    header = next((fields for _, fields in lines if "marker" in _roles(fields[:50])), None)
    if header is None:
        raise _unheaded(path)
    roles, cells = _roles(header), {}
    for number, fields in lines:
        if any(fields[len(header) :]):
            raise InputError(
                f"{path}: row {number} has {len(fields)} cells, but the header has {len(header)}. Head every column."
            )
        cells[number] = [unguarded(fields[place]) if place < len(fields) else "" for place in roles.values()]
    return pd.DataFrame(list(cells.values()), index=list(cells), columns=list(roles), dtype=object)


def _cleaned(cells: pd.Series, role: str, source: str) -> pd.Series:
    cells = cells.mask(cells.isin(_ABSENT))
    if role in ("chrom", "contig"):
        return cells
    # 1,234 may be a thousand base pairs, but 1,234 cM is a decimal.
    written = cells.str.replace(",", ".") if role in ("cM", "Mb") and cells.notna().any() else cells
    numbers = pd.to_numeric(written, errors="coerce").astype(float)
    if (wrong := cells.notna() & ~(numbers.abs() < 1e15)).any():
        raise InputError(
            f"{source}, row {wrong.idxmax()}: the position {cells[wrong].iloc[0][:40]!r} is not a number. "
            "Write it with a decimal point and no unit or thousands separator, or leave it empty."
        )
    return numbers
