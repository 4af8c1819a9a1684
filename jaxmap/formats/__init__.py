"""Reading genotype files.

`readers` has a module for each format. This file imports nothing slow, so that the command's help can list them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING

from jaxmap.errors import InputError
from jaxmap.formats import readers
from jaxmap.formats.options import ReadOptions, as_strings, parent_samples

if TYPE_CHECKING:
    from jaxmap.genetics.genotypes import Genotypes

FORMATS = tuple(sorted((module.name for module in iter_modules(readers.__path__)), key=lambda name: name == "table"))
"""In the order in which they are tried. The table comes last, since it takes any file."""


def read(
    path: str | Path,
    *,
    format: str | None = None,
    cross: str | None = None,
    parents: Sequence[str | Sequence[str]] | None = None,
    codes: Mapping[str, str] | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    layout: str | None = None,
    sheet: str | None = None,
    phenotype_columns: str | Sequence[str] = (),
    phenotype_file: str | Path | None = None,
) -> Genotypes:
    """Read a genotype file, plain or gzipped. Its content gives the format, unless `format` names one of `FORMATS`.

    `parents` is two sample names, or two lists of them. `ReadOptions` describes the other options.
    """
    from jaxmap.formats.parents import split_parents
    from jaxmap.formats.pedigree import only_offspring, with_parents
    from jaxmap.formats.phenotypes import join_phenotypes
    from jaxmap.genetics.crosses import cross_named

    path = Path(path)
    options = ReadOptions(
        cross=None if cross is None else cross_named(cross).name,
        parents=parent_samples(parents),
        codes=codes,
        missing=as_strings(missing),
        layout=layout,
        sheet=sheet,
        phenotype_columns=as_strings(phenotype_columns),
        phenotype_file=None if phenotype_file is None else Path(phenotype_file),
    )
    genotypes = _reader(path, format).read(path, options)
    genotypes = replace(genotypes, cross=options.cross or genotypes.cross, source=str(path))
    listed = with_parents(options, genotypes.pedigree, genotypes.individuals).parents
    genotypes = only_offspring(split_parents(genotypes, listed), options.parents)
    return genotypes if options.phenotype_file is None else join_phenotypes(genotypes, options.phenotype_file)


def _reader(path: Path, format: str | None) -> ModuleType:
    from jaxmap.formats import text

    if format is not None and format not in FORMATS:
        raise InputError(f"Unknown format {format!r}. Give one of {', '.join(FORMATS)}.")
    head = text.head(path)
    modules = (import_module(f"{readers.__name__}.{name}") for name in FORMATS if format in (None, name))
    return next(module for module in modules if format or module.recognises(path, head))
