"""Writing the files that other programs read.

Each format is a module here with `write(family, path)`. This file imports nothing slow, so that the command's help
can list the formats.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from jaxmap.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from jaxmap.genotypes import Genotypes

USUAL_NAMES = {
    "rqtl": "rqtl.csv",
    "rqtl2": "rqtl2.zip",
    "joinmap": "joinmap.loc",
    "mapchart": "mapchart.mct",
    "mstmap": "mstmap.txt",
    "allmaps": "allmaps.csv",
    "table": "table.csv",
}
"""For each format, the name of its file when the user gives none."""
_MAPS_ONLY = ("mapchart", "allmaps")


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
    def imputed(self) -> Genotypes: ...


def write(
    genotypes: Genotypes,
    map_table: pd.DataFrame | None,
    format: str,
    path: str | Path,
    *,
    protected: Iterable[str | Path] = (),
) -> Written:
    """Write `genotypes` in a format of `USUAL_NAMES`. Some formats put further files beside `path`.

    With a `map_table`, which has the columns of map.csv, the files hold the placed markers in map order, phased.
    Neither the source of the genotypes nor any `protected` file is overwritten.
    """
    from jaxmap.exports.family import arranged
    from jaxmap.model.cross_check import resolve_cross
    from jaxmap.output.staging import staged

    if format not in USUAL_NAMES:
        raise InputError(f"Unknown format {format!r}. Give one of {', '.join(USUAL_NAMES)}.")
    path = Path(path)
    if path.is_dir():
        path /= USUAL_NAMES[format]
    known = len(genotypes.notes)
    if map_table is None and format not in _MAPS_ONLY and (genotypes.cross or format not in ("rqtl", "table")):
        genotypes, _ = resolve_cross(genotypes, None)
    family = arranged(genotypes, map_table)
    with staged(path.parent, [genotypes.source, *protected]) as stage:
        import_module(f"{__name__}.{format}").write(family, stage / path.name)
        files = tuple(path.with_name(file.name) for file in sorted(stage.iterdir()))
    return Written(files, (*genotypes.notes[known:], *family.notes))


def export(
    fit: Fitted, format: str, path: str | Path, imputed: bool = False, *, protected: Iterable[str | Path] = ()
) -> Written:
    """Write a fit's map with the observed, phased calls, or with `imputed` the likeliest genotypes.

    Repeated lines stay with the observed calls, since each has its own phenotypes. Other unused individuals do not.
    """
    import pandas as pd

    from jaxmap.exports.family import already_phased

    observed, table, individuals = fit.genotypes, fit.map, fit.individuals
    if imputed:
        genotypes = fit.imputed()
        table = already_phased(table, genotypes)
        if observed.phenotypes is not None:
            rows = pd.Index(observed.individuals).get_indexer(genotypes.individuals)
            genotypes = replace(genotypes, phenotypes=observed.phenotypes.iloc[rows].reset_index(drop=True))
    else:
        kept = individuals["used"].astype(bool) | individuals["note"].fillna("").astype(str).str.startswith("repeat of")
        genotypes = observed.select(pd.Index(observed.individuals).isin(individuals["id"][kept]))
    genotypes = replace(genotypes, cross=observed.cross, source=observed.source)
    files, notes = write(genotypes, table, format, path, protected=protected)
    left_out = len(observed.individuals) - len(genotypes.individuals)
    if left_out and format not in _MAPS_ONLY:
        notes = (f"Left out {left_out:,} unused individual{'s' * (left_out != 1)}; individuals.csv says why.", *notes)
    return Written(files, notes)
