"""Writing the files that other programs read.

`writers` has a module for each format. This file imports nothing slow, so that the command's help can list them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import Enum, auto
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, Protocol

from jaxmap.errors import InputError
from jaxmap.formats.exports import writers
from jaxmap.runtime.wording import plural

if TYPE_CHECKING:
    import pandas as pd

    from jaxmap.genetics.genotypes import Genotypes
    from jaxmap.genetics.notes import Note

FORMATS = tuple(module.name for module in iter_modules(writers.__path__))


class Needs(Enum):
    MAP = auto()
    """Positions, and no calls."""
    CALLS = auto()
    """Calls, in the genotypes of the cross if that is stated."""
    CROSS = auto()
    """Calls and their cross, which is told from them if it is not stated."""


class Written(NamedTuple):
    files: tuple[Path, ...]
    notes: tuple[str, ...]
    """What was left out or recoded, and how the other program should read the files."""


class Fitted(Protocol):
    """What an export needs of a fit."""

    @property
    def genotypes(self) -> Genotypes: ...
    @property
    def map(self) -> pd.DataFrame: ...
    @property
    def individuals(self) -> pd.DataFrame: ...
    @property
    def individual_notes(self) -> Mapping[int, Note]: ...
    def imputed(self) -> Genotypes: ...


def usual_name(format: str) -> str:
    """The name of a format's file when the user gives none."""
    return format + _writer(format).SUFFIX


def _writer(format: str) -> ModuleType:
    if format not in FORMATS:
        raise InputError(f"Unknown format {format!r}. Give one of {', '.join(FORMATS)}.")
    return import_module(f"{writers.__name__}.{format}")


def write(
    genotypes: Genotypes,
    map_table: pd.DataFrame | None,
    format: str,
    path: str | Path,
    *,
    protected: Iterable[str | Path] = (),
) -> Written:
    """Write `genotypes` in one of `FORMATS`. Some formats put further files beside `path`.

    With a `map_table`, which has the columns of map.csv, the files hold the placed markers in map order, phased.
    Neither the source of the genotypes nor any `protected` file is overwritten.
    """
    from jaxmap.formats.exports.family import arranged
    from jaxmap.genetics.cross_check import resolve_cross
    from jaxmap.runtime.staging import staged

    writer, path = _writer(format), Path(path)
    if path.is_dir():
        path /= usual_name(format)
    known = len(genotypes.notes)
    if map_table is None and (writer.NEEDS is Needs.CROSS or (writer.NEEDS is Needs.CALLS and genotypes.cross)):
        genotypes, _ = resolve_cross(genotypes, None)
    family = replace(arranged(genotypes, map_table), folder=path.parent)
    with staged(path.parent, [genotypes.source, *protected]) as stage:
        writer.write(family, stage / path.name)
        files = tuple(path.with_name(file.name) for file in sorted(stage.iterdir()))
    return Written(files, (*genotypes.notes[known:], *family.notes))


def export(
    fit: Fitted, format: str, path: str | Path, imputed: bool = False, *, protected: Iterable[str | Path] = ()
) -> Written:
    """Write a fit's map with the observed, phased calls, or with `imputed` the likeliest genotypes.

    Repeated lines stay with the observed calls, since each has its own phenotypes. Other unused individuals do not.
    """
    import pandas as pd

    from jaxmap.formats.exports.family import already_phased
    from jaxmap.genetics.notes import Reason

    observed, table, individuals = fit.genotypes, fit.map, fit.individuals
    if imputed:
        genotypes = fit.imputed()
        table = already_phased(table, genotypes)
        if observed.phenotypes is not None:
            rows = pd.Index(observed.individuals).get_indexer(genotypes.individuals)
            genotypes = replace(genotypes, phenotypes=observed.phenotypes.iloc[rows].reset_index(drop=True))
    else:
        repeats = [row for row, note in fit.individual_notes.items() if note.reason is Reason.REPEAT]
        kept = individuals["used"].astype(bool) | individuals.index.isin(repeats)
        genotypes = observed.select(pd.Index(observed.individuals).isin(individuals["id"][kept]))
    genotypes = replace(genotypes, cross=observed.cross, source=observed.source)
    files, notes = write(genotypes, table, format, path, protected=protected)
    left_out = len(observed.individuals) - len(genotypes.individuals)
    if left_out and _writer(format).NEEDS is not Needs.MAP:
        notes = (f"Left out {plural(left_out, 'unused individual')}; individuals.csv says why.", *notes)
    return Written(files, notes)
