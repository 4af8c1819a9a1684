"""Tables with one row for each call, as KASP, GenomeStudio, Axiom and fragment callers write them."""

from __future__ import annotations

import io
import re
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import limits, paired
from jaxmap.formats.cells import CellCollector, Cells, is_size, plain_code
from jaxmap.formats.codes import kind_of
from jaxmap.formats.margins import HEADER_ROWS, POSITION_ROLES, folded, role_of
from jaxmap.formats.rows import Rows
from jaxmap.formats.scan import Side

_CALL = re.compile(
    r"(final|snp|genotype)?call(codes?|s)?|geno(type)?|gtype|gt|dos(ag)?e|result|value|forwardstrandbasecalls"
)
_FIRST_ALLELE = re.compile(r"(allele|a)1(ab|top|forward|plus|design)?")
_WIDEST, _BLOCK_ROWS = 200, 2**15
_MOST_CALL_COLUMNS = 16  # of a long table, with its numbers and the alleles on each strand
_SPARSEST = 100  # cells of the grid for each row


class Columns(NamedTuple):
    header: list[str]
    row: int
    """The header's number in the file."""
    sample: int
    marker: int
    calls: list[int]
    """One, or one for each allele."""


def find_columns(rows: Rows) -> Columns | None:
    for index, (header, row) in enumerate(zip(rows.preview[:HEADER_ROWS], rows.preview_numbers, strict=False)):
        if not 3 <= len(header) <= _WIDEST:
            continue
        labels = list(map(folded, header))
        choices = [[place] for place, label in enumerate(labels) if _CALL.fullmatch(label)]
        firsts = sorted(filter(_FIRST_ALLELE.fullmatch, labels), key=lambda label: not label.endswith("ab"))
        if firsts and (second := firsts[0].replace("1", "2")) in labels:
            choices.append([labels.index(firsts[0]), labels.index(second)])
        if not choices:
            continue
        # "Result" may say OK, and "Genotype" may name the line.
        body = rows.preview[index + 1 :]
        calls = next((each for each in choices if _shows_calls(body, each[0])), choices[0])
        # "Sample ID" comes before "Sample Name", and "SNP Name" before "SNP", which holds the alleles.
        ranked = sorted(
            range(len(labels)), key=lambda p: (not labels[p].endswith("id"), not labels[p].endswith("name"))
        )
        samples, markers, either = (
            [p for p in ranked if role_of(labels[p]) == r] for r in ("individual", "marker", "id")
        )
        markers += [p for p in ranked if labels[p] == "alleleid"]
        samples += either + [p for p in ranked if labels[p] == "genotype" and p not in calls]
        if markers and samples and not _is_grid(body, markers[0], samples[0]):
            return Columns(header, row, samples[0], markers[0], calls)
    return None


def _is_grid(body: list[list[str]], *names: int) -> bool:
    """A grid too may head its first columns ID, Marker, A1 and A2. But no name repeats, and many calls follow."""
    body = [row for row in body if len(row) > max(names)]
    if not body or any(len({row[place] for row in body}) < len(body) for place in names):
        return False
    return sum(kind_of(cell) in ("letter", "number") for cell in body[0]) > _MOST_CALL_COLUMNS


def _shows_calls(body: list[list[str]], place: int) -> bool:
    cells = [row[place] for row in body if place < len(row)]
    return 2 * sum(kind_of(cell) == "other" and not is_size(cell) for cell in cells) <= len(cells)


def pivot(rows: Rows, columns: Columns) -> tuple[Cells, Side, Side]:
    """The calls, with samples in rows. A sample that has several calls at one marker gets as many rows."""
    positions = [place for place, label in enumerate(columns.header) if role_of(label) in POSITION_ROLES]
    markers = Side("marker", names=[], facts=[(columns.header[place], []) for place in positions])
    samples: dict[str, int] = {}
    marker_numbers: dict[str, int] = {}
    numbers, parts, seen = np.zeros(0, int), [], 0
    collector = CellCollector(1, lambda row, _: f"{rows.source}, row {numbers[row - seen]}")
    lines = ((number, line) for number, line in rows if number > columns.row)
    while block := list(islice(lines, _BLOCK_ROWS)):
        table = _parsed(block, rows, columns, positions)
        if table.empty:
            continue
        numbers = table.index.to_numpy()
        which, codes = pd.factorize(table[columns.calls[0]])
        if len(columns.calls) == 2:
            others, seconds = pd.factorize(table[columns.calls[1]])
            which, keys = pd.factorize(which * len(seconds) + others)
            codes = [
                paired.spelled(plain_code(codes[key // len(seconds)]), plain_code(seconds[key % len(seconds)]))
                for key in keys.tolist()
            ]
        collector.add(which, list(codes))
        seen, known = seen + len(table), len(marker_numbers)
        parts.append((_numbered(table[columns.sample], samples), _numbered(table[columns.marker], marker_numbers)))
        limits.check_size(len(samples), len(marker_numbers), rows.source)
        distinct, first = np.unique(parts[-1][1], return_index=True)
        for (_, values), place in zip(markers.facts, positions, strict=True):
            values += table[place].iloc[first[distinct >= known]].str.strip().tolist()
    if not parts:
        raise InputError(f"{rows.source}: found no rows of calls below the names. Save or export the table again.")
    collector.add(np.zeros(1, int), [""])  # the last cell is that of a call which no row gives
    calls = collector.finish()
    sample, marker = map(np.concatenate, zip(*parts, strict=True))
    del parts
    names = list(samples)
    _check_filled(len(names), len(marker_numbers), len(sample), rows.source)
    listed = np.zeros((len(names), len(marker_numbers)), bool)
    listed[sample, marker] = True
    if np.count_nonzero(listed) < len(sample):
        repeat = pd.Series(sample).groupby(sample.astype(np.int64) * len(marker_numbers) + marker).cumcount()
        sample, keys = pd.factorize(repeat.to_numpy() * len(names) + sample)
        names = [names[key % len(names)] for key in keys.tolist()]
        _check_filled(len(names), len(marker_numbers), len(sample), rows.source)
    grid = np.full((len(names), len(marker_numbers)), calls.indices[-1, 0])
    grid[sample, marker] = calls.indices[:-1, 0]
    calls.counts[calls.indices[-1, 0]] += grid.size - len(sample) - 1
    fractions = None
    if calls.fractions is not None:
        fractions = np.zeros(grid.shape, np.float32)
        fractions[sample, marker] = calls.fractions[:-1, 0]
    markers.names, markers.places = list(marker_numbers), list(range(1, len(marker_numbers) + 1))
    return (
        Cells(grid, calls.codes, calls.counts, fractions),
        Side("sample", [*range(1, len(names) + 1)], names),
        markers,
    )


def _parsed(block: list[tuple[int, str]], rows: Rows, columns: Columns, positions: list[int]) -> pd.DataFrame:
    """The columns that matter, by row of the file, without repeated headers and empty wells."""
    used = sorted({columns.sample, columns.marker, *columns.calls, *positions})
    width, separator = len(columns.header), rows.separator
    # Only a row with an odd number of separators is split in Python, to be mended or refused.
    lines = [
        line if line.count(separator) == width - 1 and separator != " " else _mended(line, number, rows, width, used)
        for number, line in block
    ]
    try:
        table = pd.read_csv(
            io.StringIO("\n".join(lines)),
            sep=separator,
            names=range(width),
            usecols=used,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
        ).set_axis([number for number, _ in block])
    except ValueError:
        raise InputError(f"{rows.source}: a quotation mark after row {block[0][0]} is misplaced. Remove it.") from None
    table = table[table[columns.marker] != columns.header[columns.marker]]
    nameless = (table[columns.sample] == "") | (table[columns.marker] == "")
    for number, call in table[columns.calls[0]][nameless].items():
        if kind_of(call) != "missing":
            raise InputError(f"{rows.source}: row {number} has a call but no sample or no marker. Name it.")
    return table[~nameless]


def _mended(line: str, number: int, rows: Rows, width: int, used: list[int]) -> str:
    fields = rows.fields(line, number)
    if line.startswith("#"):
        fields = []
    elif len(fields) <= used[-1] or any(fields[width:]):
        raise InputError(
            f"{rows.source}: row {number} ({fields[0][:40]}) has {len(fields):,} cells, but the table has {width:,} "
            "columns. If the file is cut short, copy it again, and else remove any text below the table."
        )
    return rows.separator.join('"' + field.replace('"', '""') + '"' for field in (fields + [""] * width)[:width])


def _numbered(names: pd.Series, numbers: dict[str, int]) -> np.ndarray:
    which, distinct = pd.factorize(names)
    return np.array([numbers.setdefault(name.strip(), len(numbers)) for name in distinct], np.int32)[which]


def _check_filled(samples: int, markers: int, calls: int, source: str) -> None:
    limits.check_size(samples, markers, source)
    if samples * markers > _SPARSEST * calls + 10**6:
        raise InputError(
            f"{source}: its {calls:,} rows name {samples:,} samples and {markers:,} markers, so that under 1% of "
            "the calls are given. Check the columns that name the sample and the marker."
        )
