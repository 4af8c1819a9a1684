"""A table of calls in an Excel workbook."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from jaxmap.errors import InputError
from jaxmap.formats import long, text, workbook
from jaxmap.formats.margins import folded, holds_calls
from jaxmap.formats.options import IN_ROWS, ReadOptions
from jaxmap.formats.readers import icimapping, table
from jaxmap.genetics.genotypes import Genotypes


def recognises(path: Path, head: str) -> bool:
    return head.startswith(text.ZIP_START) and (path.suffix.lower() == ".xlsx" or workbook.is_workbook(path))


def read(path: Path, options: ReadOptions) -> Genotypes:
    sheets = workbook.sheets(path, options.sheet)
    named = {folded(title): rows for title, rows in sheets.items()}
    if {"generalinfo", "genotype"} <= named.keys():
        if "parents" in named:  # IciMapping's form for SNP calls, which are bases
            return table.read_rows(named["genotype"], replace(options, layout=IN_ROWS))
        return icimapping.read_sheets(named, path, options)
    titles = [title for title, rows in sheets.items() if long.find_columns(rows) or holds_calls(rows, options)] or list(
        sheets
    )
    if len(titles) > 1:
        raise InputError(f"{path}: the calls may be on any of the sheets {', '.join(titles)}. Choose one with --sheet.")
    genotypes = table.read_rows(sheets[titles[0]], options)
    if len(sheets) == 1:
        return genotypes
    return replace(genotypes, notes=(f"Read sheet {titles[0]!r}, the only one that holds calls.", *genotypes.notes))
