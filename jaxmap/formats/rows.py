"""Delimited text as rows of fields, whatever its separator."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile
from statistics import median_low

from jaxmap.errors import InputError

_SEPARATORS = ("\t", ";", ",", "|", " ")  # each may occur inside the cells of those before it
_PREVIEW_LINES, _PREVIEW_CHARACTERS, _FEWEST_LINES = 60, 2**20, 12
_REPORT = re.compile(r"\[Header\]|KBiosciences|LGC.Genomics|MasterPlate|AlleleY", re.I)
_SECTION = re.compile(r'[\s,;|"]*(\[Data\]|Data|Statistics|SNPs|DNA|Scaling)[\s,;|"]*', re.I)
_CALLS_SECTION = re.compile(r'[\s,;|"]*((\[Data\]|Data)[\s,;|"]*$|DNA ?\\ ?Assay)', re.I)


class Rows:
    """The lines that are not blank. `preview` holds the first ones as fields, and iterating gives them all."""

    def __init__(self, lines: Iterable[str], source: str, separator: str | None = None) -> None:
        self.source = source
        rest: Iterator[tuple[int, str]] = _records(lines, source)
        first = _first_lines(rest)
        self.preamble = ""
        """The start of a report in sections, as GenomeStudio and KASP write, of which the rows are only the calls."""
        if any(_SECTION.fullmatch(line) for _, line in first) and _REPORT.search(
            "".join(line[:99] for _, line in first)
        ):
            self.preamble = "\n".join(line[:99] for _, line in first)
            rest = dropwhile(lambda record: not _CALLS_SECTION.match(record[1]), chain(first, rest))
            first = [record for record in _first_lines(rest) if not _SECTION.fullmatch(record[1])]
        if not first:
            cause = "the report ends before its calls" if self.preamble else "is empty"
            raise InputError(f"{source}: {cause}. Save or export the table again.")
        self.separator = separator or _separator([line for _, line in first[-20:]])
        self.preview = [self.fields(line, number) for number, line in first]
        self.preview_numbers = [number for number, _ in first]
        self._lines = chain(first, rest)

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each line with its number in the file, once."""
        return self._lines

    def fields(self, line: str, number: int) -> list[str]:
        """Unquoted, and without the blanks around them."""
        if '"' not in line:
            if self.separator == " ":
                return line.split()
            return list(map(str.strip, line.split(self.separator)))
        if self.separator == " ":
            line = line.replace("\t", " ").strip()
        try:
            fields = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            raise InputError(f"{self.source}: row {number} has a misplaced quotation mark. Remove it.") from None
        return list(map(str.strip, fields))


def _first_lines(records: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    """Less the hundreds of lines of settings that Axiom's programs write above the header."""
    first: list[tuple[int, str]] = []
    size = 0
    for number, line in records:
        if len(first) < 4 and line.lstrip('"').startswith(("##", "#%")):
            continue
        first.append((number, line))
        size += len(line)
        if len(first) >= (_FEWEST_LINES if size > _PREVIEW_CHARACTERS else _PREVIEW_LINES):
            break
    return first


def used_width(row: list[str]) -> int:
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def lacks_corner(header: list[str], body: list[list[str]]) -> bool:
    """Whether the header has no cell above the rows' names, as R's write.table leaves it."""
    return all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body)


def _records(lines: Iterable[str], source: str) -> Iterator[tuple[int, str]]:
    """Lines that hold something, joined where a quoted cell runs over several."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if "\0" in line:
            raise InputError(f"{source}: row {number} is not text. Give a table (CSV, TSV, xlsx) or a known format.")
        if _ends_in_quotes(line):
            parts = [line]
            for _, following in numbered:
                parts.append(following)
                if following.count('"') % 2 or len(parts) > _PREVIEW_LINES:
                    break
            if len(parts) == 1 or parts[-1].count('"') % 2 == 0:
                raise InputError(f"{source}: a quotation mark in row {number} is never closed. Close or remove it.")
            line = " ".join(part.rstrip("\n") for part in parts)
        if line.lstrip(' \t\n,;|"\xa0'):
            yield number, line.rstrip("\n")


def _ends_in_quotes(line: str) -> bool:
    if '"' not in line or line.count('"') % 2 == 0:
        return False
    before = line.replace('""', "").rpartition('"')[0]
    return not before or before[-1] in _SEPARATORS  # anywhere else, the mark is part of a name


def _separator(lines: list[str]) -> str:
    if len(lines[-1]) > 10_000:
        lines = [line[:10_000] for line in lines]
    counts = {
        mark: median_low(
            len(line.split()) - 1 if mark == " " else line.count(mark) for line in lines[len(lines) // 3 :]
        )
        for mark in _SEPARATORS
    }
    return next(mark for mark in _SEPARATORS if 3 * counts[mark] >= max(counts.values()))
