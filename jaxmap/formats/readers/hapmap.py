"""The HapMap table of TASSEL and GAPIT: eleven fixed columns, then nucleotide calls."""

from __future__ import annotations

import csv
import re
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import limits, text
from jaxmap.formats.marker_rows import base_pair
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.sites import Sites
from jaxmap.genetics.genotypes import Genotypes

_FIXED = 11
_HEADER = re.compile(r'alleles?[ "]{0,9}([\t,; ])[ "]{0,9}chr.{0,40}pos.{0,40}strand.{0,80}(?:center|lsid|qc)', re.I)
_HETEROZYGOTES = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}
_ABSENT = ("", "NA", ".", "?", "??", "00")


def recognises(path: Path, head: str) -> bool:
    return any(map(_HEADER.search, head.splitlines()[:50]))


def read(path: Path, options: ReadOptions) -> Genotypes:
    lines = text.lines(path)
    skipped, header = next(((n, match) for n, line in enumerate(lines) if (match := _HEADER.search(line))), (0, None))
    if header is None:
        raise InputError(
            f"{path}: has no line with the columns rs#, alleles, chrom, pos, strand and so on. Add HapMap's header."
        )
    rows = csv.reader(chain([header.string], lines), delimiter=header[1], skipinitialspace=True)
    try:
        labels = [label.strip() for label in next(rows)]
        # A spreadsheet may have put columns before the names.
        first = max(next((i for i, label in enumerate(labels) if label.lower() in ("allele", "alleles")), 0) - 1, 0)
        names = labels[first + _FIXED :]
        while names and not names[-1]:
            names.pop()
        if not names:
            raise InputError(f"{path}: has no samples after HapMap's {_FIXED} fixed columns. Give the whole table.")
        limits.check_size(len(names), 0, path)
        sites = Sites(path, text.sample_names(names, path), options)
        for row in rows:
            if any(map(str.strip, row)) and not (row[0].startswith("#") and not any(row[1:])):
                _add(sites, row, first, len(names), tuple(options.missing), f"{path}, line {skipped + rows.line_num}")
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + rows.line_num}: {error}. Check its quotation marks.") from None
    return sites.genotypes()


def _add(sites: Sites, row: list[str], first: int, count: int, missing: tuple[str, ...], place: str) -> None:
    start = first + _FIXED
    cells = row[start : start + count]
    if len(cells) < count or "".join(row[start + count :]).strip():
        raise InputError(
            f"{place}: has {len(row)} columns, but the header has {start + count}. Write N for a missing call."
        )
    name, listed, contig, position = (cell.strip() for cell in row[first : first + 4])
    try:
        alleles, index_of, pairs = _decoding(frozenset(cells), listed.upper(), missing)
    except KeyError as error:
        raise InputError(
            f"{place}, column {start + cells.index(error.args[0]) + 1}: {error.args[0][:30]!r} is not a nucleotide "
            "call such as A, R, AG or N. Correct it, or name it with --missing."
        ) from None
    sites.add(
        f"{contig}_{position}" if name in ("", ".") else name,
        None if contig in ("", "NA") else contig,
        None if position in ("", "NA") else base_pair(position, place),
        max(alleles, 2),
        pairs[np.fromiter(map(index_of.__getitem__, cells), np.intp, count)],
    )


@lru_cache(4096)
def _decoding(codes: frozenset[str], listed: str, missing: tuple[str, ...]) -> tuple[int, dict[str, int], np.ndarray]:
    """For the codes of one row: the number of alleles, and each code's row in a table of pairs of them."""
    spelled = {}
    for code in sorted(codes):
        letters = re.sub("[/|]", "", code.strip().upper())
        if letters in _ABSENT or letters == ".." or code.strip() in missing:
            letters = "N"
        spelled[code] = _HETEROZYGOTES.get(letters, letters * 2 if len(letters) == 1 else letters)
        if not re.fullmatch("[ACGTN+-]{2}", spelled[code]):
            raise KeyError(code)
    seen = set("".join(spelled.values())) - {"N"}
    # Many writers use - for a missing call, so it is a deletion only at a site that is said or seen to be an indel.
    if "-" not in listed and "+" not in seen:
        seen.discard("-")
    alleles = [allele for allele in dict.fromkeys(listed + "ACGT+-") if allele in seen]
    pairs = [[alleles.index(letter) if letter in seen else -1 for letter in letters] for letters in spelled.values()]
    return len(alleles), {code: index for index, code in enumerate(spelled)}, np.array(pairs, np.int8)
