"""One pass over a table's rows, whichever way round it is. Text stays text, and calls are gathered in blocks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import limits, text
from jaxmap.formats.cells import BLOCK_CELLS, CellCollector, Cells, number, plain_code
from jaxmap.formats.codes import kind_of
from jaxmap.formats.margins import NAME_ROLES, UNUSED, Margins, are_sexes, is_text_row, role_of
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.rows import Rows
from jaxmap.runtime.spreadsheet import unguarded

_LONGEST_LEGEND, _LONGEST_REMARK = 100, 1000  # rows; characters
_LABELLED_ROWS = 12  # positions head a table; further down, a row named "pos" is a marker or an individual


@dataclass
class Side:
    """The rows or the columns that hold calls."""

    unit: str
    places: list[int] = field(default_factory=list)
    """Where each lies in the file, counted from 1."""
    names: list[str] | None = None
    facts: list[tuple[str, list[str]]] = field(default_factory=list)
    """Labelled text, with one entry for each."""
    notes: list[str] = field(default_factory=list)

    @property
    def labels(self) -> list[str]:
        return self.names or [""] * len(self.places)

    def describe(self, index: int) -> str:
        return f"{self.unit} {self.places[index]}" + (f" ({self.names[index][:40]})" if self.names else "")

    def as_individuals(self, source: str) -> np.ndarray:
        return text.sample_names(self._plain_names(""), source, self.unit, self.places)

    def fact(self, label: str) -> list[str] | None:
        return next((values for given, values in self.facts if given == label), None)

    def as_markers(self, source: str) -> np.ndarray:
        return text.unique_names(self._plain_names("m"), "marker", source, self.unit, self.places)

    def _plain_names(self, prefix: str) -> Iterable[str]:
        if self.names is None:
            return text.numbered(prefix, len(self.places))
        return map(unguarded, self.names) if "'" in "".join(self.names) else self.names


def scan(rows: Rows, margins: Margins, options: ReadOptions, only_calls: bool = False) -> tuple[Cells, Side, Side]:
    """The calls, their rows and their columns. With `only_calls`, no row is taken for a trait."""
    cutter, source = _Cutter(rows, margins), rows.source
    texts: dict[int, list[str]] = {p: [] for p in cutter.text_places if margins.text_columns.get(p) != UNUSED}
    kept = [(cutter.text_places.index(place), column) for place, column in texts.items()]
    down = Side("row", names=None if margins.names is None else texts[margins.names])
    across = Side("column", [place + 1 for place in cutter.call_places])
    if margins.has_header and not margins.rotated:
        across.names = cutter.calls_of(margins.header)
    width = len(across.places)
    collector = CellCollector(width, lambda row, column: f"{source}, {down.describe(row)}, {across.describe(column)}")
    name_at = None if margins.names is None else cutter.text_places.index(margins.names)
    block: list[str] = []
    first: list[str] = []

    def ends_in_trait() -> bool:
        name = down.names[-1] if down.names else ""
        return _is_trait(block[-1], first[0], rows.separator) or _is_lookalike(name, block[-1], rows)

    def flush() -> None:
        """Rows of traits follow the calls, so only a block's last rows are held against the table's first."""
        first[:] = first or block[:1]
        traits = []
        while block and not only_calls and ends_in_trait():
            label = " ".join(filter(None, [column.pop() for column in texts.values()]))
            values = [cell.strip() for cell in block.pop().split(rows.separator)]
            traits.append((label or f"row {down.places[-1]}", values))
            down.places.pop()
        across.facts += reversed(traits)
        if block:
            shorter, longer = sorted((len(down.places), width))  # the layout is not yet known
            limits.check_size(shorter, longer, source)
            collector.add_text(block, rows.separator)
            block.clear()

    below: list[int] = []
    for row, line in _without_legend(rows, margins, below):
        if row < margins.first_row or (line[0] == "#" and line.count(rows.separator) < len(margins.header) // 2):
            continue
        *parts, calls = cutter.cut(line, row)
        name = "" if name_at is None else parts[name_at]
        if (
            row in margins.text_rows
            or name in options.phenotype_columns
            or (margins.rotated and not parts[1])
            or (len(down.places) < _LABELLED_ROWS and not margins.rotated and _is_fact(name, calls, rows, options))
        ):
            across.facts.append((margins.text_rows.get(row, name), cutter.calls_of(cutter.fields(line, row))))
            continue
        down.places.append(row)
        block.append(calls)
        for index, column in kept:
            column.append(parts[index])
        if len(block) * width >= BLOCK_CELLS:
            flush()
    flush()
    if below:
        down.notes.append(f"Left out the text below the table, from row {below[0]}.")
    if not down.places:
        raise InputError(f"{source}: found no rows of calls below the names. Save or export the table again.")

    for place, label in margins.text_columns.items():
        if label == UNUSED:
            continue
        if label:
            down.facts.append((label, texts[place]))
        elif any(texts[place]):
            raise InputError(f"{source}: column {place + 1} holds values but has no name. Give it one.")
    if margins.rotated and (ids := next((fact for fact in across.facts if role_of(fact[0]) in NAME_ROLES), None)):
        across.facts.remove(ids)
        across.names = ids[1]
    return collector.finish(), down, across


def _without_legend(rows: Rows, margins: Margins, legend: list[int]) -> Iterator[tuple[int, str]]:
    """The lines, less any that follow an empty row and end the table without a call. `legend` gets their numbers."""
    held: list[tuple[int, str]] = []
    last = 0
    for row, line in rows:
        is_apart = (held or row > last + 1 > margins.first_row) and len(held) < _LONGEST_LEGEND
        if is_apart and len(line.strip(" \t,;|")) < _LONGEST_REMARK:
            words = list(filter(None, rows.fields(line, row)))
            if 2 * len(words) <= len(margins.header) and all(kind_of(word) == "other" for word in words[2:]):
                held.append((row, line))
                continue
        if held:
            yield from held
            held.clear()
        last = row
        yield row, line
    legend += [row for row, _ in held]


def _is_trait(cells: str, first: str, separator: str) -> bool:
    """Whether a row holds measurements, in a table whose first row holds calls."""
    row, calls = (Counter(map(_kind, line.split(separator, 100)[:100])) for line in (cells, first))
    measured = row["measure"] + (row["number"] if calls["letter"] > calls["number"] else 0)
    has_calls = 4 * calls["measure"] < calls["letter"] + calls["number"]
    return has_calls and measured > max(2, 0.7 * (row.total() - row["missing"]))


def _kind(cell: str) -> str:
    kind = kind_of(cell)
    return "measure" if kind == "other" and number(plain_code(cell)) is not None else kind


class _Cutter:
    """Parts a line's text from its calls."""

    def __init__(self, rows: Rows, margins: Margins) -> None:
        self._rows, self._width, self._text_rows = rows, len(margins.header), margins.text_rows
        self.text_places = sorted({*margins.text_columns, *([] if margins.names is None else [margins.names])})
        self.call_places = np.delete(np.arange(self._width), self.text_places).tolist()
        if not self.call_places:
            raise InputError(
                f"{rows.source}: found no column of calls. Check the separator, and that this is the genotype file."
            )
        self._pick = itemgetter(*self.call_places, 0)  # the extra place makes a tuple even of one call

    def calls_of(self, fields: list[str]) -> list[str]:
        return list(self._pick(fields)[:-1])

    def fields(self, line: str, row: int) -> list[str]:
        fields = self._rows.fields(line, row)
        if row in self._text_rows and len(fields) > self.call_places[-1]:  # it may stop at the last marker
            fields += [""] * (self._width - len(fields))
        if len(fields) < self._width or any(fields[self._width :]):
            raise InputError(
                f"{self._rows.source}: row {row} ({fields[0][:40]}) has {len(fields):,} cells, but the table has "
                f"{self._width:,} columns. Give each column a name and each row every cell, with - for a missing "
                "call, and remove any text below the table."
            )
        return fields

    def cut(self, line: str, row: int) -> list[str]:
        """Each text field, and then all the calls as one string."""
        separator, texts = self._rows.separator, len(self.text_places)
        if self.call_places[0] == texts and (parts := _split_front(line, separator, texts, len(self.call_places))):
            return parts
        fields = self.fields(line, row)
        calls = self.calls_of(fields)
        joined = separator.join(calls)
        if joined.count(separator) >= len(calls):  # quoted, as a decimal comma is
            joined = separator.join(call.replace(separator, "." if separator == "," else "/") for call in calls)
        return [*(fields[place] for place in self.text_places), joined]


def _split_front(line: str, separator: str, count: int, calls: int) -> list[str] | None:
    """The first `count` fields and then all the calls as one string, if the line is regular enough to be cut so."""
    if separator == " " and ("  " in line or "\t" in line or line[0] == " " or line[-1] == " "):
        return None
    parts = line.split(separator, count)
    if len(parts) <= count or parts[-1].count(separator) != calls - 1:
        return None
    for place in range(count):
        part = parts[place].strip()
        if '"' in part:
            if part.count('"') != 2 or part[0] != '"' or part[-1] != '"':
                return None
            part = part[1:-1].strip()
        parts[place] = part
    return parts


def _is_lookalike(name: str, cells: str, rows: Rows) -> bool:
    """Whether it is a row of numbers under a heading such as "Plate"."""
    return role_of(name) == "fact" and "number" in map(kind_of, cells.split(rows.separator, 50)[:50])


def _is_fact(name: str, cells: str, rows: Rows, options: ReadOptions) -> bool:
    """A row headed "chr" or "sex" holds no calls, unless it plainly does."""
    if not is_text_row(name, options) and role_of(name) != "phenotype":
        return _is_lookalike(name, cells, rows)
    some = cells.split(rows.separator, 50)[:50]
    return are_sexes(some) or not set(map(kind_of, some)) <= {"letter", "missing"}
