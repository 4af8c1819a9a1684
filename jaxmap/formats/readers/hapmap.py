"""The HapMap table of TASSEL and GAPIT: eleven fixed columns, then nucleotide calls."""

from __future__ import annotations

import re
from itertools import chain
from pathlib import Path

from jaxmap.errors import InputError
from jaxmap.formats import labs, limits, text
from jaxmap.formats.margins import UNUSED, Margins
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.readers import table
from jaxmap.formats.rows import Rows, used_width
from jaxmap.genetics.genotypes import Genotypes

_FIXED = 11
_HEADER = re.compile(r'alleles?[ "]{0,9}([\t,; ])[ "]{0,9}chr.{0,40}pos.{0,40}strand.{0,80}(?:center|lsid|qc)', re.I)


def recognises(path: Path, head: str) -> bool:
    return any(map(_HEADER.search, head.splitlines()[:50]))


def read(path: Path, options: ReadOptions) -> Genotypes:
    lines = text.lines(path, limits.MAX_INDIVIDUALS)
    skipped, line = next(((n, line) for n, line in enumerate(lines) if _HEADER.search(line)), (0, ""))
    if (match := _HEADER.search(line)) is None:
        raise InputError(
            f"{path}: has no line with the columns rs#, alleles, chrom, pos, strand and so on. Add HapMap's header."
        )
    rows = Rows(chain([""] * skipped, [line], lines), str(path), match[1])
    header = rows.preview[0][: used_width(rows.preview[0])]
    # A spreadsheet may have put columns before the names.
    first = max(next((i for i, label in enumerate(header) if label.lower() in ("allele", "alleles")), 0) - 1, 0)
    if len(header) <= first + _FIXED:
        raise InputError(f"{path}: has no samples after HapMap's {_FIXED} fixed columns. Give the whole table.")
    columns = dict.fromkeys(range(first + _FIXED), UNUSED) | dict(enumerate(("alleles", "contig", "bp"), first + 1))
    del columns[first]
    return table.read_rows(rows, options, (labs.HAPMAP, Margins(header, skipped + 2, first, columns, {})))
