"""What the mapping programs' own formats share: a row of coded calls for each marker."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import limits, text
from jaxmap.formats.options import ReadOptions
from jaxmap.genetics.crosses import LAST_SELFED
from jaxmap.genetics.genotypes import AB, LETTERS, MISSING, Genotypes

CALL_OF_LETTER = {letter: call for call, letter in LETTERS.items()}
NEARLY_INBRED = 5  # the generation from which lines are often scored without heterozygotes
AS_BLANKS = str.maketrans(',;"', "   ")
"""What a spreadsheet leaves in a file whose fields are separated by blanks."""


class Codes(dict[str, int]):
    """The call for each code, in any letter case. The user's codes come before the format's."""

    def __init__(self, calls: Mapping[str, int], options: ReadOptions, *, fold_case: bool = True) -> None:
        super().__init__(calls)
        for code, letter in (options.codes or {}).items():
            if str(letter).upper() not in CALL_OF_LETTER:
                raise InputError(f"--codes: {letter!r} is not a call. Give one of {', '.join(CALL_OF_LETTER)}.")
            self[str(code)] = CALL_OF_LETTER[str(letter).upper()]
        self.update(dict.fromkeys(options.missing, MISSING))
        self.listed = " ".join(self)
        self._folded = {code.lower(): call for code, call in self.items()} if fold_case else {}

    def __missing__(self, code: str) -> int:
        self[code] = call = self._folded[code.lower()]
        return call

    def knows(self, code: str) -> bool:
        return code in self or code.lower() in self._folded

    def decode(self, cells: Sequence[str], place: str, count: int) -> np.ndarray:
        """One marker's calls, which must number `count`."""
        try:
            calls = np.fromiter(map(self.__getitem__, cells), np.int8, len(cells))
        except KeyError:
            index = next(index for index, cell in enumerate(cells) if not self.knows(cell))
            raise InputError(
                f"{place}: call {index + 1} is {cells[index][:30]!r}, which is not among the codes {self.listed}. "
                "Correct it, or name it with --missing or --codes."
            ) from None
        if len(calls) != count:
            raise InputError(
                f"{place}: has {len(calls)} calls, but there are {count} individuals. "
                "Give each individual one call, or a missing code, and use no spaces in names."
            )
        return calls


def content(lines: Iterable[str], comment: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line that holds something, with its number, and without its comment and outer blanks."""
    for number, line in enumerate(lines, 1):
        if line := (line.partition(comment)[0] if comment else line).strip():
            yield number, line


def stated_count(value: str, name: str, path: Path) -> int:
    if not (value.isdecimal() and len(value) < 19):
        raise InputError(f"{path}: the header gives {name} as {value[:30]!r}, not a whole number. Correct it.")
    return int(value)


def check_count(stated: int | None, found: int, what: str, header: str, path: object) -> None:
    if stated is not None and stated != found:
        raise InputError(
            f"{path}: {header} says {stated} {what}, but the file has {found}. "
            "If the file is whole, correct the header; if it is cut short, copy it again."
        )


def selfed_cross(generation: int, rows: Sequence[np.ndarray]) -> str:
    """The cross of lines in generation F`generation`."""
    if generation > LAST_SELFED or (generation >= NEARLY_INBRED and not any((row == AB).any() for row in rows)):
        return "ril"
    return f"f{generation}"


def phenotype_table(traits: Mapping[str, Sequence[str]]) -> pd.DataFrame | None:
    columns = {
        name.lower() if name.lower() in ("sex", "pgm") else name: ["" if v in ("-", "NA") else v for v in values]
        for name, values in traits.items()
    }
    return pd.DataFrame(columns) if columns else None


class MarkerRows:
    """Collects markers in the order of the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: list[np.ndarray] = []
        self._names: list[str] = []
        self._lines: list[int] = []
        self._types: list[str] = []

    def add(self, name: str, line: int, codes: Codes, cells: Sequence[str], count: int, segregation: str = "") -> None:
        limits.check_size(count, len(self.rows) + 1, self.path)
        self.rows.append(codes.decode(cells, f"{self.path}, line {line}, marker {name[:60]!r}", count))
        self._names.append(name)
        self._lines.append(line)
        self._types.append(segregation)

    def genotypes(self, individuals: Sequence[str] | None, cross: str | None) -> Genotypes:
        if not self.rows or not len(self.rows[0]):
            raise InputError(f"{self.path}: holds no calls. Check that it is the whole file.")
        names = text.numbered("", len(self.rows[0])) if individuals is None else individuals
        return Genotypes(
            np.ascontiguousarray(np.array(self.rows).T),
            text.unique_names(self._names, "marker", self.path, "line", self._lines),
            text.sample_names(names, self.path),
            cross=cross,
            segregation=np.array(self._types, object) if any(self._types) else None,
            source=str(self.path),
        )


def base_pair(value: str, place: str) -> int:
    """A physical position. R writes 100000 as 1e+05."""
    try:
        if 0 <= (number := float(value)) < 2**53 and number.is_integer():
            return int(number)
    except ValueError:
        pass
    raise InputError(f"{place}: the position {value[:30]!r} is not a whole number of base pairs. Correct it.")
