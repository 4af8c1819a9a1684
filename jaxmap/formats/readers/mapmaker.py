"""MapMaker's `.raw` file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from jaxmap.errors import InputError
from jaxmap.formats import text
from jaxmap.formats.marker_rows import (
    AS_BLANKS,
    CALL_OF_LETTER,
    Codes,
    MarkerRows,
    check_count,
    content,
    phenotype_table,
    stated_count,
)
from jaxmap.formats.options import ReadOptions
from jaxmap.genetics.genotypes import Genotypes

_DATA_TYPE = re.compile(r"data\s+type\s+(.*)", re.I)
_COMMENT = re.compile(r"(^|\s)#.*")
_CROSSES = {
    "f2 intercross": "f2",
    "f2 backcross": "bc",
    "f3 intercross": "f3",
    "f3 self": "f3",
    "ri self": "ril",
    "ri sib": "risib",
    "outcross": "cp",
}

Record = tuple[int, str, list[str]]
"""Line, name and the words that follow it."""


def header_counts(head: str) -> list[str] | None:
    """The words of the line after `data type`, if the file starts so."""
    lines = [line for _, line in content(head.splitlines(), "#")]
    for line, following in zip(lines[:4], [*lines[1:], ""], strict=False):
        if _DATA_TYPE.match(line):
            return following.split()
    return None


def has_onemap_header(head: str) -> bool:
    counts = header_counts(head) or []
    return len(counts) == 5 and all(map(str.isdecimal, counts))


def recognises(path: Path, head: str) -> bool:
    return header_counts(head) is not None and not has_onemap_header(head)


def read(path: Path, options: ReadOptions) -> Genotypes:
    cross, header, records = sections(path)
    words = " ".join(header).split()
    count, loci, traits = (stated_count(word, "a count", path) for word in [*words, "", "", ""][:3])
    if cross == "cp":
        raise InputError(f"{path}: an outcross needs OneMap's header of five counts and a line of names. Add them.")
    codes = _codes(" ".join(words[3:]), options, path)
    markers = MarkerRows(path)
    rest = []
    for line, name, cells in records:
        if len(markers.rows) < loci:
            markers.add(name, line, codes, "".join(cells), count)
        else:
            rest.append((line, name, cells))
    check_count(loci + traits, len(markers.rows) + len(rest), "markers and traits", "the header", path)
    formulas = [name for _, name, cells in rest if cells and cells[0].startswith("=")]
    return replace(
        markers.genotypes(None, cross),
        phenotypes=phenotype_table(trait_values([record for record in rest if record[1] not in formulas], count, path)),
        notes=(f"Traits given by a formula are left out: {', '.join(formulas)}.",) if formulas else (),
    )


def sections(path: Path, older: bool = False) -> tuple[str, list[str], Iterator[Record]]:
    """The cross, the lines between it and the first `*`, and what each `*` starts.

    OneMap's `older` layout states no cross, and has commas between its calls.
    """
    given = (line.translate(AS_BLANKS) for line in text.lines(path)) if older else text.lines(path)
    lines = content(_COMMENT.sub("", line) if "#" in line else line for line in given)
    stated = (
        "outcross"
        if older
        else next(
            (" ".join(match[1].lower().split()[:2]) for _, line in lines if (match := _DATA_TYPE.match(line))), ""
        )
    )
    if stated not in _CROSSES:
        raise InputError(
            f"{path}: the data type is {stated[:40]!r}. Start with 'data type' and one of: {', '.join(_CROSSES)}."
        )
    header, first = [], []
    for number, line in lines:
        if line.startswith("*"):
            first.append((number, line))
            break
        header.append(line)

    def records() -> Iterator[Record]:
        record: Record | None = None
        for number, line in chain(first, lines):
            if line.startswith("*"):
                if record:
                    yield record
                name, *cells = line[1:].split() or [""]
                record = number, name, cells
            elif record:
                record[2].extend(line.split())
        if record:
            yield record

    return _CROSSES[stated], header, records()


def trait_values(records: list[Record], count: int, path: Path) -> dict[str, list[str]]:
    text.unique_names((name for _, name, _ in records), "trait", path, "line", [line for line, _, _ in records])
    for line, name, values in records:
        if len(values) != count:
            raise InputError(
                f"{path}, line {line}: {name[:60]!r} has {len(values)} values where {count} are needed. "
                "Write - for a missing one, and check the counts in the header."
            )
    return {name: values for _, name, values in records}


def _codes(clauses: str, options: ReadOptions, path: Path) -> Codes:
    """CarthaGene lists its aliases without the word `symbols`."""
    keeps_case = "case" in clauses.lower()
    calls = dict(CALL_OF_LETTER)
    for symbol, standard in re.findall(r"(\S)\s*=\s*(\S)", clauses):
        if standard.upper() not in CALL_OF_LETTER:
            raise InputError(
                f"{path}: the symbol {symbol}={standard} must stand for one of {' '.join(CALL_OF_LETTER)}."
            )
        calls[symbol if keeps_case else symbol.upper()] = CALL_OF_LETTER[standard.upper()]
    return Codes(calls, options, fold_case=not keeps_case)
