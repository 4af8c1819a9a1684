"""Tell a table's header, names, positions and phenotypes from its calls, by its first rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from jaxmap.errors import InputError
from jaxmap.formats.cells import number, plain_code
from jaxmap.formats.codes import kind_of
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.rows import Rows

_WORDS = {
    "id": "id|ids|name|names",
    "individual": "(ind|indiv|individual|sample|line|taxa|taxon|progeny|offspring|plant|animal|strain|accession|ril)"
    "s?(id|name)?|iid",
    "marker": "(marker|locus|loci|snp|rs|probe|probeset|variant)s?(id|name)?",
    "chrom": "chr|chrom|chromosome|lg|linkagegroup",
    "contig": "contig|scaffold",
    "cM": "(pos|position)?cm|geneticposition",
    "bp": "(pos|position)?bp|physicalposition",
    "Mb": "(pos|position)?mbp?",
    "position": "pos|position",
    "annotation": "alleles?|ref|alt|strand|segregation|phase|classification",
    "phenotype": "sex|pgm",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{words})" for role, words in _WORDS.items()))
NAME_ROLES = ("id", "individual", "marker")
POSITION_ROLES = ("chrom", "contig", "cM", "bp", "Mb", "position")
ROW_NAME = "row name"
"""The label of an unlabelled column of text beside the names, such as the index that pandas or R writes."""
_SAMPLED_COLUMNS = 200


def role_of(label: str) -> str | None:
    """What a heading such as "Sample ID" or "Pos (cM)" announces: a key of `_WORDS`."""
    match = _ROLE.fullmatch(re.sub(r"[\W_]", "", label.lower()))
    return match.lastgroup if match else None


@dataclass(frozen=True)
class Margins:
    header: list[str]
    """A label for each column, empty where there is none."""
    first_row: int
    """The number in the file of the first row below the header."""
    names: int | None
    """The column of row names."""
    text_columns: dict[int, str]
    """The other columns that hold no calls, each with its label. A column with no label should be empty."""
    text_rows: dict[int, str]
    """Rows of chromosomes and positions in R/qtl's style, by number in the file, each with a label."""
    has_header: bool = True
    rotated: bool = False
    """R/qtl's csvr: the header is a phenotype, and so is each row that has no chromosome."""


def find_margins(rows: Rows, options: ReadOptions) -> Margins:
    finder = _Finder(rows, options)
    return finder.rotated() or finder.upright()


def holds_calls(rows: Rows, options: ReadOptions) -> bool:
    return _Finder(rows, options).mostly_calls(rows.preview[-1])


def _used_width(row: list[str]) -> int:
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def _sample(row: Sequence[str]) -> Sequence[str]:
    return row[:: max(1, len(row) // _SAMPLED_COLUMNS)]


class _Finder:
    def __init__(self, rows: Rows, options: ReadOptions) -> None:
        self.rows, self.preview, self.options = rows, rows.preview, options
        four_way = map(str, range(5, 15)) if options.cross == "cp" else ()
        self.declared = frozenset(plain_code(str(code)) for code in (*(options.codes or ()), *four_way))
        self.absent = set(options.missing)
        self.filled = [len(row) - 1 - row.count("") + (not row[0]) for row in self.preview]
        self.usual = Counter(cell for row in self.preview[-len(self.preview) // 2 :][-8:] for cell in _sample(row[1:]))
        kinds = Counter(map(self.kind, self.usual.elements()))
        self.call_kind = "number" if kinds["number"] > kinds["letter"] else "letter"
        self.known = kinds[self.call_kind] >= kinds["other"] / 4

    def kind(self, cell: str) -> str:
        return "missing" if cell in self.absent else kind_of(cell, self.declared)

    def mostly_calls(self, cells: Sequence[str]) -> bool:
        kinds = Counter(self.kind(cell) for cell in _sample(cells) if cell)
        return kinds[self.call_kind] > 0 and 2 * (kinds[self.call_kind] + kinds["missing"]) >= kinds.total()

    def are_chromosomes(self, cells: Sequence[str]) -> bool:
        """Chromosomes 1 and 2 look like dosages, but come in runs."""
        cells = _sample(cells)
        if not cells or 2 * cells.count("") > len(cells):
            return False
        if not self.mostly_calls(cells) or any(self.kind(cell) == "other" for cell in cells):
            return True
        return self.call_kind == "number" and len(list(groupby(cells))) == len(set(cells))

    def rotated(self) -> Margins | None:
        start = next(i for i, filled in enumerate(self.filled) if 2 * filled >= max(self.filled) - 2)
        header = self.preview[start]
        marked = [row for row in self.preview[start:] if len(row) > 2 and row[1]]
        if len(header) < 4 or not header[0] or header[1] or not marked:
            return None
        if not all(row[0] for row in marked) or not self.are_chromosomes([row[1] for row in marked]):
            return None
        columns = {1: "chrom"} if header[2] else {1: "chrom", 2: "position"}
        header = header[: max(map(_used_width, self.preview[start:]))]
        return Margins(header, self.rows.preview_numbers[start], 0, columns, {}, rotated=True)

    def header_index(self) -> int | None:
        """The first row above the calls that is about as full as any, and holds names."""
        candidates = []
        for index, row in enumerate(self.preview):
            names = [cell for cell in _sample(row[1:]) if cell]
            distinct = 2 * len(set(names)) >= len(names) > 0
            full = 2 * self.filled[index] >= max(self.filled)
            headed = distinct and (not row[0] or role_of(row[0]) in NAME_ROLES) and len(set(names)) == len(names)
            if full and self.mostly_calls(row[1:]) and not headed:
                break
            if full and (distinct or role_of(row[0]) in NAME_ROLES):
                candidates.append(index)
        fullest = max((self.filled[index] for index in candidates), default=0)
        candidates = [index for index in candidates if self.filled[index] >= 0.75 * fullest]
        labelled = [index for index in candidates[:8] if role_of(self.preview[index][0]) in NAME_ROLES]
        return next(iter(labelled + candidates), None)

    def upright(self) -> Margins:
        index = self.header_index()
        if index is None:
            start = next(i for i, filled in enumerate(self.filled) if 2 * filled >= max(self.filled))
            header = [""] * max(map(_used_width, self.preview[start:]))
        else:
            start, header = index + 1, self.preview[index]
        body, numbers = self.preview[start:], self.rows.preview_numbers[start:]
        if not body or max(self.filled) == 0:
            raise InputError(
                f"{self.rows.source}: found no rows of calls. A table needs a row of names, then rows of calls "
                "separated by commas, tabs, semicolons or spaces."
            )
        if header[0] and all(len(row) == len(header) + 1 for row in body) and any(row[-1] for row in body):
            header = ["", *header]  # R's write.table leaves out the corner
        header = header[: _used_width(header)] or header
        first_row = numbers[0]

        lead = self.leading_blanks(header, body) if index is not None else 0
        text_rows = {}
        if lead:
            text_rows[numbers[0]] = "chrom"
            if (
                len(body) > 1
                and not any(body[1][:lead])
                and all(number(c) is not None for c in _sample(body[1][lead:]) if c)
            ):
                text_rows[numbers[1]] = "position"
        body = [row for row in body[len(text_rows) :] if not is_text_row(row[0], self.options)] or body

        def column(place: int) -> list[str]:
            return [row[place] for row in body if place < len(row) and row[place]]

        text = set(range(lead))
        if wanted := set(self.options.phenotype_columns):
            text |= {place for place, label in enumerate(header) if label in wanted}
        if index is not None and "" in header:
            text |= {place for place, label in enumerate(header) if not label and not column(place)}
        for places in (range(len(header)), range(len(header) - 1, 0, -1)):
            for place in places:
                if place not in text and not self.is_text_column(
                    header[place], column(place), place, index is not None
                ):
                    break
                text.add(place)
        if len(text) == len(header):
            text = set(range(max(lead, 1)))  # no known code at all: decoding will say so, with the place

        used = [place for place in sorted(text) if column(place) and header[place] not in wanted]
        named = [place for place in used if role_of(header[place]) in NAME_ROLES]
        unlabelled = [place for place in used[:1] if not lead and text >= set(range(place))]
        names = next(iter(named + unlabelled), None)
        if names is None and lead and used and not header[used[0]]:
            names = used[0]
        columns = {place: header[place] or (ROW_NAME if place in used else "") for place in sorted(text - {names})}
        return Margins(header, first_row, names, columns, text_rows, has_header=index is not None)

    def leading_blanks(self, header: list[str], body: list[list[str]]) -> int:
        """The number of phenotypes, if the first row gives chromosomes as R/qtl or TASSEL write them."""
        row = body[0]
        lead = next((place for place, cell in enumerate(row) if cell and (place or cell != "NA")), 0)
        if not any(later[place] for later in body[1:] for place in range(min(lead, len(later)))):
            return 0  # the table merely starts further right
        return lead if lead < len(header) and self.are_chromosomes(row[lead : len(header)]) else 0

    def is_text_column(self, label: str, cells: list[str], place: int, has_header: bool) -> bool:
        role = role_of(label)
        kinds = Counter(map(self.kind, cells))
        if place == 0 and (role or (has_header and not label)):
            return True
        if role:  # a locus may be named "sex"
            return role == "annotation" or self.call_kind == "number" or not self.mostly_calls(cells)
        called = len(cells) - kinds["missing"]
        if place == 0 and called > 3 and len(set(cells)) == len(cells) and any(self.kind(c) != "number" for c in cells):
            return True
        return (self.known or place == 0) and 4 * kinds[self.call_kind] < called


def is_text_row(name: str, options: ReadOptions) -> bool:
    """Whether a row's name announces positions or a phenotype."""
    return name in options.phenotype_columns or role_of(name) in (*POSITION_ROLES, "annotation")
