"""The cells of a table as indices into its few distinct codes, so that no Python runs for each cell."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jaxmap.errors import InputError

FRACTION = "a fraction"
"""The one code for all numbers strictly between 0 and 1, apart from 0.5."""
BLOCK_CELLS = 2**17  # the arrays made from a block stay in the processor's cache
KEY_BYTES = 8

_MOST_CODES, _MOST_UNKNOWN = 2**16, 256
_ALLELES = re.compile(r"\d{1,5}|[acgtn]+|[^/|:]+[/|:].*", re.I)  # of which a table may have thousands
_SCORED = re.compile(r"([a-z-]{2})\|[\d.,]+", re.I)  # GenomeStudio's call with its score
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_KEY_MASKS = np.array([2 ** (8 * length) - 1 for length in range(KEY_BYTES + 1)], np.uint64)


def number(text: str) -> float | None:
    """The value of a number written with a decimal point or comma."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_size(text: str) -> bool:
    """Whether it may be the length of a fragment."""
    return text.isdecimal() and 2 <= len(text) <= 3 and text[0] != "0" and text != "99"


def plain_code(text: str) -> str:
    """A cell without its padding and quotes, and a number in its shortest form."""
    text = text.strip().strip('"').strip().replace("\N{MINUS SIGN}", "-")
    if "|" in text and (scored := _SCORED.fullmatch(text)):
        return scored[1]
    value = number(text)
    if value is None or text.isdigit():  # 00 and 01 are pairs of alleles
        return text
    return FRACTION if 0 < value < 1 and value != 0.5 else f"{value + 0:g}"


def keys_of(data: bytes, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The bytes of short stretches, each read as one integer. `data` ends in `KEY_BYTES` of padding."""
    words = np.ndarray(len(data) - KEY_BYTES + 1, "<u8", data, strides=(1,))
    return words[starts] & _KEY_MASKS.take(lengths)


@dataclass(frozen=True)
class Cells:
    indices: np.ndarray
    """uint8 or uint16 (rows, columns), into `codes`."""
    codes: list[str]
    counts: np.ndarray
    """How many cells hold each code."""
    fractions: np.ndarray | None
    """float32 (rows, columns): the value wherever the code is `FRACTION`."""

    @property
    def are_numbers(self) -> bool:
        """Whether most cells are, leaving aside the empty ones."""
        filled = self.counts[[bool(code) for code in self.codes]].sum()
        return bool(2 * self.counts[[number(code) is not None for code in self.codes]].sum() > filled)

    def through(self, table: Sequence[float] | np.ndarray, dtype: type = np.int8) -> np.ndarray:
        """Each cell's entry in a table that has one for each code."""
        entries: np.ndarray = np.asarray(table, dtype)
        result = np.empty(self.indices.shape, entries.dtype)
        for rows in row_blocks(self.indices):
            result[rows] = entries.take(self.indices[rows])
        return result

    def first(self, code: str) -> tuple[int, int]:
        """The row and column where a code first occurs."""
        row, column = np.unravel_index((self.indices == self.codes.index(code)).argmax(), self.indices.shape)
        return int(row), int(column)

    def sample(self, size: int) -> Cells:
        """At most `size` rows and columns, evenly spread. The counts stay those of the whole."""
        where = evenly_spread(self.indices.shape, size)
        return Cells(
            self.indices[where], self.codes, self.counts, None if self.fractions is None else self.fractions[where]
        )

    def recoded(self, codes: Sequence[str]) -> Cells:
        """With each code respelled. Some may become one."""
        which, distinct = pd.factorize(np.array(codes, object))
        indices = self.indices if len(distinct) == len(codes) else self.through(which, self.indices.dtype.type)
        return Cells(indices, distinct.tolist(), np.bincount(which, self.counts).astype(np.int64), self.fractions)

    def extended(self, rows: np.ndarray) -> Cells:
        """With more rows, of codes."""
        which, codes = pd.factorize(np.append(np.array(self.codes, object), rows))
        added = which[len(self.codes) :].astype(np.min_scalar_type(len(codes)))
        counts = np.bincount(added, minlength=len(codes))
        counts[: len(self.codes)] += self.counts
        return Cells(np.vstack([self.indices, added.reshape(rows.shape)]), codes.tolist(), counts, None)

    def transposed(self) -> Cells:
        indices = np.empty(self.indices.shape[::-1], self.indices.dtype)
        for rows in row_blocks(self.indices):
            indices[:, rows] = self.indices[rows].T
        return Cells(indices, self.codes, self.counts, None if self.fractions is None else self.fractions.T)


def evenly_spread(shape: tuple[int, ...], size: int) -> tuple[np.ndarray, ...]:
    """An index to at most `size` places along each axis."""
    return np.ix_(*(np.linspace(0, length - 1, min(length, size)).astype(int) for length in shape))


def row_blocks(array: np.ndarray) -> Iterator[slice]:
    step = max(1, BLOCK_CELLS // max(array.shape[1], 1))
    return (slice(start, start + step) for start in range(0, len(array), step))


class CellCollector:
    """Gathers `Cells` of a given width from blocks of rows. `place` names a row and column for a message."""

    def __init__(self, width: int, place: Callable[[int, int], str], most_unknown: int | None = _MOST_UNKNOWN) -> None:
        self._width, self._place, self._unknown_left = width, place, most_unknown or _MOST_CODES
        self._index_of: dict[str, int] = {}
        self._counts = np.zeros(_MOST_CODES, np.int64)
        self._blocks: list[np.ndarray] = []
        self._fractions: dict[int, np.ndarray] = {}
        self._rows = 0

    def add_text(self, rows: list[str], separator: str) -> None:
        """Rows of exactly `width` cells each."""
        data = (separator.join(rows) + separator).encode() + bytes(KEY_BYTES)
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(separator))
        starts = np.concatenate([[0], ends[:-1] + 1])
        lengths = ends - starts
        if lengths.max() > KEY_BYTES:
            self.add_values(np.array(separator.join(rows).split(separator), object))
            return
        which, keys = pd.factorize(keys_of(data, starts, lengths))
        self.add(which, [key.decode() for key in keys.astype("<u8").view("S8").tolist()])

    def add_values(self, values: np.ndarray) -> None:
        """Whole rows of numbers or text. NaN and None are empty cells."""
        which, distinct = pd.factorize(values.ravel())
        texts = [str(int(value) if isinstance(value, bool) else value) for value in distinct.tolist()]
        self.add(which + 1, ["", *texts])

    def add(self, which: np.ndarray, texts: list[str]) -> None:
        """Whole rows, as indices into their distinct texts."""
        codes = list(map(plain_code, texts))
        for index, code in enumerate(codes):
            if code not in self._index_of:
                self._index_of[code] = len(self._index_of)
                self._unknown_left -= not _ALLELES.fullmatch(code)
                if self._unknown_left < 0 or len(self._index_of) > _MOST_CODES:
                    row, column = divmod(int((which == index).argmax()), self._width)
                    raise InputError(
                        f"{self._place(self._rows + row, column)}: {code[:40]!r} is one of over "
                        f"{len(self._index_of) - 1:,} different values, so these are not calls. Round dosages to 0, 1 "
                        "and 2, remove other columns, or name them with --phenotype-columns."
                    )
        indices = np.array([self._index_of[code] for code in codes], np.min_scalar_type(len(self._index_of) - 1))
        np.add.at(self._counts, indices, np.bincount(which, minlength=len(codes)))
        if FRACTION in codes:
            pairs = zip(texts, codes, strict=True)
            values = np.array([number(text.strip(' "\t')) if code == FRACTION else 0 for text, code in pairs], "f4")
            self._fractions[self._rows] = values.take(which).reshape(-1, self._width)
        self._blocks.append(indices.take(which).reshape(-1, self._width))
        self._rows += len(self._blocks[-1])

    def finish(self) -> Cells:
        indices = np.concatenate(self._blocks)
        self._blocks.clear()
        fractions = np.zeros(indices.shape, np.float32) if self._fractions else None
        while fractions is not None and self._fractions:
            start, block = self._fractions.popitem()
            fractions[start : start + len(block)] = block
        return Cells(indices, list(self._index_of), self._counts[: len(self._index_of)].copy(), fractions)
