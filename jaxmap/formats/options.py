"""What the user can say about a file that the file does not say itself."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxmap.errors import InputError

IN_COLUMNS, IN_ROWS = LAYOUTS = ("markers-in-columns", "markers-in-rows")
Parents = tuple[Sequence[str], Sequence[str]]


@dataclass(frozen=True)
class ReadOptions:
    """The options of `jaxmap.read`. Each reader takes those that apply to its format."""

    cross: str | None = None
    """A name in `crosses.SUPPORTED`."""
    parents: Parents | None = None
    """The samples of each parent. The first parent gives allele A, and in an outbred family is the mother."""
    codes: Mapping[str, str] | None = None
    """For each code in the cells, the call that it stands for: A, H, B, C (not A), D (not B) or - (missing)."""
    missing: Sequence[str] = ()
    """Codes for a missing call, beside the usual ones."""
    layout: str | None = None
    """One of `LAYOUTS`."""
    sheet: str | None = None
    """The sheet of a workbook."""
    phenotype_columns: Sequence[str] = ()
    """Columns (or rows, where markers are in rows) that hold phenotypes."""
    phenotype_file: Path | None = None
    """A table of phenotypes, joined by individual."""

    @property
    def parent_names(self) -> set[str]:
        return {name for samples in self.parents or () for name in samples}

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise InputError(f"Unknown layout {self.layout!r}. Give {' or '.join(LAYOUTS)}.")


def as_strings(values: object) -> tuple[str, ...]:
    """None, one value or several, as a tuple of text."""
    if values is None:
        return ()
    if isinstance(values, str) or not isinstance(values, Iterable):
        return (str(values),)
    return tuple(map(str, values))


def parent_samples(parents: Sequence[object] | None) -> Parents | None:
    if parents is None:
        return None
    if isinstance(parents, str) or len(parents) != 2 or not all(map(as_strings, parents)):
        raise InputError(f"parents={parents!r} must name two parents, each a sample or a list of samples.")
    return as_strings(parents[0]), as_strings(parents[1])
