"""QTL IciMapping's input for a map (`.map`) or a scan (`.bip`), as text or as the sheets of a workbook."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, dropwhile
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import limits, text
from jaxmap.formats.cells import number
from jaxmap.formats.marker_rows import AS_BLANKS, Codes, MarkerRows, check_count, content, phenotype_table, stated_count
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.rows import Rows
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, NOT_AA, NOT_BB, Genotypes

SHEETS = ("generalinfo", "chromosome", "linkagemap", "genotype", "anchor", "phenotype")
_SPELLINGS = {
    AA: "2 A AA",
    AB: "1 H AB BA",
    BB: "0 B BB",
    NOT_BB: "12 D AH HA AX XA A* *A A_ _A",
    NOT_AA: "10 R BH HB BX XB B* *B B_ _B",
    MISSING: "-1 X XX * ** -",
}
# By population type, from 1. The four that follow are doubled haploids from backcrosses.
_CROSSES = "bc bc dh ril bc1f12 bc1f12 f2 f3 bc2 bc2 bc2f12 bc2f12 bc1f2 bc1f2 bc2f2 bc2f2".split()  # noqa: SIM905

Line = tuple[int, list[str]]


def recognises(path: Path, head: str) -> bool:
    if "!" not in head:
        return False
    lines = [line for _, line in content(head.translate(AS_BLANKS).splitlines(), "!")]
    return any(all(map(str.isdecimal, lines[start : start + 5])) for start in range(min(3, len(lines) - 5)))


def read(path: Path, options: ReadOptions) -> Genotypes:
    lines = content(text.lines(path, 2 * limits.MAX_INDIVIDUALS), "!")
    return _read(((row, line.translate(AS_BLANKS).split()) for row, line in lines), path, options)


def read_sheets(sheets: Mapping[str, Rows], path: Path, options: ReadOptions) -> Genotypes:
    """`sheets` are by their names in `SHEETS`."""
    lines = (
        (row, list(filter(None, sheets[name].fields(line, row)))[: 1 if name == SHEETS[0] else None])
        for name in SHEETS
        if name in sheets
        for row, line in sheets[name]
    )
    return _read(lines, path, options)


def _read(every: Iterator[Line], path: Path, options: ReadOptions) -> Genotypes:
    lines = dropwhile(lambda line: not line[1][0].isdecimal(), (line for line in every if line[1]))
    settings: list[int] = []
    rest: Iterator[Line] = iter(())
    for line in lines:
        if len(line[1]) > 1:
            rest = chain([line], lines)
            break
        settings.append(stated_count(line[1][0], "a setting", path))
    if len(settings) not in (5, 8):
        raise InputError(
            f"{path}: starts with {len(settings)} settings, and IciMapping has 5 for a map or 8 for a scan."
        )
    places: list[list[str]] = []
    if len(settings) == 5:
        (population, _, _, loci, count), traits, scale = settings, 0, None
    else:
        _, population, _, spacing, unit, chromosomes, count, traits = settings
        sizes = _records(rest, chromosomes, 1, "chromosomes", path)
        loci = sum(stated_count(words[1], "a number of markers", path) for _, words in sizes)
        places = [words for _, words in _records(rest, loci, 2, "positions", path)]
        scale = None if spacing == 1 else 1 if unit == 1 else 100
    limits.check_size(count, loci, path)
    codes = Codes({code: call for call, spellings in _SPELLINGS.items() for code in spellings.split()}, options)
    markers = MarkerRows(path)
    for row, (name, *cells) in _records(rest, loci, count, "markers", path):
        markers.add(name, row, codes, cells, count)
    genotypes = markers.genotypes(None, _CROSSES[population - 1] if 0 < population <= len(_CROSSES) else None)
    values = {words[0]: words[1:] for _, words in _records(rest, traits, count, "traits", path)}
    for name, cells in values.items():
        check_count(count, len(cells), f"values of {name[:60]!r}", "the population size", path)
    anchors = {words[0]: words[1:] for words in places or [words for _, words in rest] if words[1:]}
    given = [[*anchors.get(name, ["0"]), ""] for name in genotypes.markers]
    positions = pd.DataFrame({"chrom": [None if words[0] == "0" else words[0] for words in given]})
    if scale:
        positions["cM"] = scale * np.array([number(words[1]) for words in given], float)
    unmodelled = f"Population type {population} has no exact model: give the nearest --cross."
    return replace(
        genotypes,
        positions=positions if positions.notna().any(axis=None) else None,
        phenotypes=phenotype_table(
            {n: ["" if v in ("*", ".", "na", "-100") else v for v in c] for n, c in values.items()}
        ),
        notes=() if genotypes.cross or options.cross else (unmodelled,),
    )


def _records(lines: Iterator[Line], count: int, values: int, what: str, path: Path) -> Iterator[Line]:
    """Each is a name and its values, which may wrap over lines."""
    for found in range(count):
        row, words = next(lines, (0, []))
        while 0 < len(words) <= values and (more := next(lines, None)):
            words += more[1]
        if len(words) <= values:
            check_count(count, found, f"whole {what}", "the header", path)
        yield row, words
