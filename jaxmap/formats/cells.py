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

_MOST_CODES = 256
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_KEY_BYTES = 8
_KEY_MASKS = np.array([2 ** (8 * length) - 1 for length in range(_KEY_BYTES + 1)], np.uint64)


def number(text: str) -> float | None:
    """The value of a number written with a decimal point or comma."""
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def plain_code(text: str) -> str:
    """A cell without its padding and quotes, and a number in its shortest form."""
    text = text.strip().strip('"').strip().replace("\N{MINUS SIGN}", "-")
    value = number(text)
    if value is None or text.isdigit():  # 00 and 01 are pairs of alleles
        return text
    return FRACTION if 0 < value < 1 and value != 0.5 else f"{value + 0:g}"


@dataclass(frozen=True)
class Cells:
    indices: np.ndarray
    """uint8 (rows, columns), into `codes`."""
    codes: list[str]
    counts: np.ndarray
    """How many cells hold each code."""
    fractions: np.ndarray | None
    """float32 (rows, columns): the value wherever the code is `FRACTION`."""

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

    def transposed(self) -> Cells:
        indices = np.empty(self.indices.shape[::-1], np.uint8)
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

    def __init__(self, width: int, place: Callable[[int, int], str]) -> None:
        self._width, self._place = width, place
        self._index_of: dict[str, int] = {}
        self._counts = np.zeros(_MOST_CODES, np.int64)
        self._blocks: list[np.ndarray] = []
        self._fractions: dict[int, np.ndarray] = {}
        self._rows = 0

    def add_text(self, rows: list[str], separator: str) -> None:
        """Rows of exactly `width` cells each."""
        data = (separator.join(rows) + separator).encode() + bytes(_KEY_BYTES)
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(separator))
        starts = np.concatenate([[0], ends[:-1] + 1])
        lengths = ends - starts
        if lengths.max() > _KEY_BYTES:
            self.add_values(np.array(separator.join(rows).split(separator), object))
            return
        # A short cell's bytes, read as one integer, are its key.
        words = np.ndarray(len(data) - _KEY_BYTES + 1, "<u8", data, strides=(1,))
        which, keys = pd.factorize(words[starts] & _KEY_MASKS.take(lengths))
        self._add(which, [key.decode() for key in keys.astype("<u8").view("S8").tolist()])

    def add_values(self, values: np.ndarray) -> None:
        """Whole rows of numbers or text. NaN and None are empty cells."""
        which, distinct = pd.factorize(values.ravel())
        texts = [str(int(value) if isinstance(value, bool) else value) for value in distinct.tolist()]
        self._add(which + 1, ["", *texts])

    def _add(self, which: np.ndarray, texts: list[str]) -> None:
        codes = list(map(plain_code, texts))
        indices = np.array([self._index_of.setdefault(code, len(self._index_of)) for code in codes])
        if len(self._index_of) > _MOST_CODES:
            cell = int((indices[which] >= _MOST_CODES).argmax())
            row, column = divmod(cell, self._width)
            raise InputError(
                f"{self._place(self._rows + row, column)}: {codes[which[cell]][:40]!r} is one of over {_MOST_CODES} "
                "different values, so these are not calls. Round dosages to 0, 1 and 2, remove other columns, "
                "or name them with --phenotype-columns."
            )
        np.add.at(self._counts, indices, np.bincount(which, minlength=len(codes)))
        if FRACTION in codes:
            pairs = zip(texts, codes, strict=True)
            values = np.array([number(text.strip(' "\t')) if code == FRACTION else 0 for text, code in pairs], "f4")
            self._fractions[self._rows] = values.take(which).reshape(-1, self._width)
        self._blocks.append(indices.astype(np.uint8).take(which).reshape(-1, self._width))
        self._rows += len(self._blocks[-1])

    def finish(self) -> Cells:
        indices = np.concatenate(self._blocks)
        self._blocks.clear()
        fractions = np.zeros(indices.shape, np.float32) if self._fractions else None
        while fractions is not None and self._fractions:
            start, block = self._fractions.popitem()
            fractions[start : start + len(block)] = block
        return Cells(indices, list(self._index_of), self._counts[: len(self._index_of)], fractions)
