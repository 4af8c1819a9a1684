"""Tell a table's header, names, positions and phenotypes from its calls, by its first rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from jaxmap.errors import InputError
from jaxmap.formats import lookalikes
from jaxmap.formats.cells import is_size, number, plain_code
from jaxmap.formats.codes import initials, kind_of
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.rows import Rows, lacks_corner, used_width
from jaxmap.genetics.genotypes import FOUR_WAY_CALLS

_WORDS = {
    "id": "id|ids|name|names",
    "individual": "(ind|indiv|individual|sample|line|taxa|taxon|progeny|offspring|plant|animal|strain|accession|ril"
    "|subject)s?(id|name)?|iid|dnaassay|samplefile(name)?|germplasm(name)?",
    "marker": "(marker|locus|loci|snp|rs|probe|probeset|variant|assay)s?(id|name)?",
    "chrom": "chr|chrom|chromosome|lg|linkagegroup",
    "contig": "contig|scaffold",
    "cM": "(pos|position)?cm|geneticposition",
    "bp": "(pos|position)?bp|physicalposition",
    "Mb": "(pos|position)?mbp?",
    "position": "pos|position",
    "annotation": "alleles?[12ab]?|ref|alt|counted|strand|segregation|phase|classification",
    "phenotype": "sex|gender|pgm",
    "fact": lookalikes.WORDS,
}
_ROLE = re.compile("|".join(f"(?P<{role}>{words})" for role, words in _WORDS.items()))
NAME_ROLES = ("id", "individual", "marker")
POSITION_ROLES = ("chrom", "contig", "cM", "bp", "Mb", "position")
ROW_NAME = "row name"
"""The label of an unlabelled column of text beside the names, such as the index that pandas or R writes."""
UNUSED = "unused"
"""The label of a column of text that is not kept."""
HEADER_ROWS = 14
"""Among which a header of known labels is sought."""
_SAMPLED_COLUMNS = 200
_WHICH_ALLELE = re.compile(r"(allele|size)[12ab]|a[12]")
_NO_NAME = ("", "-", "unit", "units")


@lru_cache(1024)
def folded(label: str) -> str:
    return re.sub(r"[\W_]", "", label.lower())


def role_of(label: str) -> str | None:
    """What a heading such as "Sample ID" or "Pos (cM)" announces: a key of `_WORDS`."""
    match = _ROLE.fullmatch(folded(label))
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
    units_row: int | None = None
    """The number in the file of a row of units under the header."""


def find_margins(rows: Rows, options: ReadOptions) -> Margins:
    _head_both_alleles(rows)
    finder = _Finder(rows, options)
    return finder.rotated() or finder.upright()


def holds_calls(rows: Rows, options: ReadOptions) -> bool:
    return any(map(_Finder(rows, options).mostly_calls, rows.preview[len(rows.preview) // 2 :]))


def _head_both_alleles(rows: Rows) -> None:
    """Mend the preview of a header that names every other column, as merged cells do, perhaps over "Allele 1"."""
    last = rows.preview[-1]
    for index, row in enumerate(rows.preview[:-1][:HEADER_ROWS]):
        width, below = used_width(row) + 1, rows.preview[index + 1]
        if width < 5 or width != max(used_width(below), used_width(last)) or row[width - 3] or not row[width - 4]:
            continue
        start = width - 2
        while start > 1 and row[start - 2] and not row[start - 1]:
            start -= 2
        if start > width // 2 or not any(last[start + 1 :: 2]):
            continue
        row[start:] = [name for name in row[start:width:2] for _ in range(2)]
        if all(_WHICH_ALLELE.fullmatch(folded(label)) for label in _sample(below[start:width])):
            row[:start] = [upper or lower for upper, lower in zip(row[:start], below, strict=False)]
            del rows.preview[index + 1], rows.preview_numbers[index + 1]
        return


def _sample(row: Sequence[str]) -> Sequence[str]:
    return row[:: max(1, len(row) // _SAMPLED_COLUMNS)]


def _column(body: list[list[str]], place: int) -> list[str]:
    """Its cells that are not empty."""
    return [row[place] for row in body if place < len(row) and row[place]]


def _headed_names(header: list[str]) -> int:
    """The column that is headed as the rows' names, or else the first."""
    return next((place for place, label in enumerate(header[:_SAMPLED_COLUMNS]) if role_of(label) in NAME_ROLES), 0)


def _with_units(header: list[str], units: list[str]) -> list[str]:
    """A position's heading takes in its unit, as "pos Mb"."""
    labels = list(header)
    for place, (label, unit) in enumerate(zip(header, units, strict=False)):
        if unit and role_of(label) == "position" and role_of(unit) in ("cM", "bp", "Mb"):
            labels[place] = f"pos {unit}"
    return labels


def _has_positions(body: list[list[str]], names: int, lead: int) -> bool:
    """Whether R/qtl's row of positions follows its chromosomes."""
    if len(body) < 2 or any(body[1][names if names < lead else 0 : lead]):
        return False
    return all(number(cell) is not None for cell in _sample(body[1][lead:]) if cell)


def _column_of_names(header: list[str], text: set[int], used: list[int], lead: int) -> int | None:
    """The one headed so, or else the first. In R/qtl's layout, that is a phenotype if it has a label."""
    if named := [place for place in used if role_of(header[place]) in NAME_ROLES]:
        return named[0]
    if not used:
        return None
    is_first = not header[used[0]] if lead else text >= set(range(used[0]))
    return used[0] if is_first else None


class _Finder:
    def __init__(self, rows: Rows, options: ReadOptions) -> None:
        self.rows, self.preview, self.options = rows, rows.preview, options
        four_way = map(str, range(1, len(FOUR_WAY_CALLS) + 1)) if options.cross == "cp" else ()
        self.declared = frozenset(plain_code(str(code)) for code in (*(options.codes or ()), *four_way))
        self.absent, self.wanted = set(options.missing), set(options.phenotype_columns)
        self.filled = [len(row) - 1 - row.count("") + (not row[0]) for row in self.preview]
        self.sizes = False  # whether the calls are lengths of fragments
        later = [_sample(row[1:]) for row in self.preview[-len(self.preview) // 2 :]]  # well below any title or header
        some = [cell for row in later[:: len(later) // 8 + 1] + later[-1:] for cell in row]
        self.declared |= initials(some)
        kinds = Counter(map(self.kind, some))
        sizes = sum(is_size(cell.partition("/")[0]) for cell in some)
        if sizes > 2 * (kinds.total() - kinds["missing"] - sizes - some.count("0")):
            self.sizes = True
            kinds = Counter(map(self.kind, some))
        self.call_kind = "number" if kinds["number"] > kinds["letter"] else "letter"
        self.codes_are_known = kinds[self.call_kind] >= kinds["other"] / 4

    def kind(self, cell: str) -> str:
        if cell in self.absent:
            return "missing"
        return "number" if self.sizes and is_size(cell.partition("/")[0]) else kind_of(cell, self.declared)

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
        start = self.first_full(max(self.filled) - 2)  # two of the header's cells are empty
        header = self.preview[start]
        marked = [row for row in self.preview[start:] if len(row) > 2 and row[1]]
        if len(header) < 4 or not header[0] or header[1] or not marked:
            return None
        if not all(row[0] for row in marked) or not self.are_chromosomes([row[1] for row in marked]):
            return None
        columns = {1: "chrom"} if header[2] else {1: "chrom", 2: "position"}
        header = header[: max(map(used_width, self.preview[start:]))]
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
        has_header = index is not None
        start = self.first_full(max(self.filled)) if index is None else index + 1
        body, numbers = self.preview[start:], self.rows.preview_numbers[start:]
        if not body or max(self.filled) == 0:
            raise InputError(
                f"{self.rows.source}: found no rows of calls. A table needs a row of names, then rows of calls "
                "separated by commas, tabs, semicolons or spaces."
            )
        header = [""] * max(map(used_width, body)) if index is None else self.preview[index]
        if header[0] and lacks_corner(header, body):
            header = ["", *header]
        header = header[: used_width(header)] or header

        units_row = None
        if has_header and self.starts_with_units(header, body):
            header, units_row, body, numbers = _with_units(header, body[0]), numbers[0], body[1:], numbers[1:]

        lead = self.leading_blanks(header, body) if has_header else 0
        labels = ["chrom", "position"][: 0 if not lead else 1 + _has_positions(body, _headed_names(header), lead)]
        text_rows = dict(zip(numbers, labels, strict=False))
        body = [row for row in body[len(labels) :] if not is_text_row(row[0], self.options)] or body

        text = self.text_columns(header, body, lead, has_header)
        used = [place for place in sorted(text) if _column(body, place) and header[place] not in self.wanted]
        names = _column_of_names(header, text, used, lead)
        columns = {place: header[place] or (ROW_NAME if place in used else "") for place in sorted(text - {names})}
        return Margins(header, numbers[0], names, columns, text_rows, has_header, units_row=units_row)

    def starts_with_units(self, header: list[str], body: list[list[str]]) -> bool:
        """Whether the first row has no name and no number, and words only above columns that hold no calls."""
        row, names = body[0], _headed_names(header)
        if len(body) < 2 or (names < len(row) and row[names].lower() not in _NO_NAME):
            return False
        words = [place for place, cell in enumerate(row) if place != names and self.kind(cell) != "missing"]
        return bool(words) and all(
            number(row[place]) is None and not self.mostly_calls(_column(body[1:], place)) for place in words
        )

    def first_full(self, cells: int) -> int:
        """The first row with at least half that many cells, which a title has not."""
        return next(index for index, filled in enumerate(self.filled) if 2 * filled >= cells)

    def text_columns(self, header: list[str], body: list[list[str]], lead: int, has_header: bool) -> set[int]:
        """R/qtl's leading ones, the user's phenotypes, empty ones, and those at either end that hold no calls."""
        text = set(range(lead))
        if self.wanted:
            text |= {place for place, label in enumerate(header) if label in self.wanted}
        if has_header and "" in header:
            text |= {place for place, label in enumerate(header) if not label and not _column(body, place)}
        for inwards in (range(len(header)), range(len(header) - 1, 0, -1)):
            passed: list[int] = []
            for place in inwards:
                if place in text or self.is_text_column(header[place], _column(body, place), place, has_header):
                    if header[place] or not passed:  # an empty column may as well part the parents from the rest
                        text.update(passed, [place])
                        passed.clear()
                elif self.may_be_fact(header, place):
                    passed.append(place)  # it is one if text lies between it and the calls
                else:
                    break
        # With no known code at all, decoding will say so, with the place.
        return text if len(text) < len(header) else set(range(max(lead, 1)))

    def may_be_fact(self, header: list[str], place: int) -> bool:
        return self.call_kind == "number" and place in lookalikes.odd_names(header, self.options.parent_names)

    def leading_blanks(self, header: list[str], body: list[list[str]]) -> int:
        """The number of phenotypes, if the first row gives chromosomes as R/qtl or TASSEL write them."""
        row, names = body[0], _headed_names(header)
        if 0 < names < len(row) and row[names] not in ("", "NA"):
            return 0
        filled = (place for place, cell in enumerate(row) if cell and (place or cell != "NA"))
        # Before an empty name there may be anything, such as the row numbers that R writes.
        first = names if names < len(row) and not row[names] else 0
        lead = next((place for place in filled if place >= first), 0)
        if not any(later[place] for later in body[1:] for place in range(min(lead, len(later)))):
            return 0  # the table merely starts further right
        return lead if lead < len(header) and self.are_chromosomes(row[lead : len(header)]) else 0

    def is_text_column(self, label: str, cells: list[str], place: int, has_header: bool) -> bool:
        role = role_of(label)
        kinds = Counter(map(self.kind, cells))
        if place == 0 and (role or (has_header and not label)):
            return True
        if role:  # a locus may be named "sex"
            return (
                role == "annotation" or are_sexes(cells) or self.call_kind == "number" or not self.mostly_calls(cells)
            )
        called = len(cells) - kinds["missing"]
        if place == 0 and called > 3 and len(set(cells)) == len(cells) and any(self.kind(c) != "number" for c in cells):
            return True
        return (self.codes_are_known or place == 0) and 4 * kinds[self.call_kind] < called


def are_sexes(cells: Sequence[str]) -> bool:
    """M is also the code of a heterozygote of the bases A and C."""
    return {cell.lower() for cell in cells if kind_of(cell) != "missing"} in ({"m"}, {"f", "m"}, {"female", "m"})


def is_text_row(name: str, options: ReadOptions) -> bool:
    """Whether a row's name announces positions or a phenotype."""
    return name in options.phenotype_columns or role_of(name) in (*POSITION_ROLES, "annotation")
