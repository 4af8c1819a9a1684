"""The sheets of an Excel workbook as rows of text."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from jaxmap.errors import InputError
from jaxmap.formats import limits
from jaxmap.formats.rows import Rows
from jaxmap.formats.text import ZIP_FAULTS

_LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_NEEDS_QUOTES = re.compile(r'[\t\n\r"]')


def is_workbook(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except ZIP_FAULTS:
        return False


def sheets(path: Path, name: str | None = None) -> dict[str, Rows]:
    """The named sheet, or else every visible one that holds something."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(path)
        with open(path, "rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            if name is not None and name not in book.sheet_names:
                raise InputError(
                    f"{path}: has no sheet {name!r}. Give --sheet with one of {', '.join(book.sheet_names)}."
                )
            visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            titles = visible if name is None else [name]
            values = {
                title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
                for title in titles
            }
    except InputError:
        raise
    except (CalamineError, *ZIP_FAULTS) as error:
        raise InputError(f"{path}: is not a readable workbook ({error}). Save it again as xlsx or CSV.") from None
    used = {title: cells for title, cells in values.items() if any(str(c).strip() for row in cells for c in row)}
    if not used:
        raise InputError(f"{path}: {'the workbook' if name is None else f'sheet {name!r}'} is empty. Save it again.")
    return {title: Rows(_lines(cells), f"{path}, sheet {title!r}", "\t") for title, cells in used.items()}


def _check_size(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away costs as much as a full sheet."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), path, limits.MAX_WHOLE_BYTES)
        for member in archive.namelist():
            with archive.open(member) as stream:
                last = _LAST_CELL.search(stream.read(4096))
            if last is not None:
                columns = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last[1])))
                if columns * int(last[2]) > limits.MAX_SHEET_CELLS:
                    raise InputError(
                        f"{path}: a sheet reaches cell {(last[1] + last[2]).decode()}, past the limit of "
                        f"{limits.MAX_SHEET_CELLS:,} cells. Copy the table to a new workbook, or save it as CSV."
                    )


def _lines(cells: list) -> Iterator[str]:
    return ("\t".join(map(_field, row)) + "\n" for row in cells)


def _field(value: object) -> str:
    if isinstance(value, str):
        return '"' + " ".join(value.split()).replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
