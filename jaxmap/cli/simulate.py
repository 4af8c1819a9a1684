"""Simulate a population, and write its genotypes and the truth behind them."""

from __future__ import annotations

import argparse
import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from jaxmap.errors import InputError
from jaxmap.simulation.design import Design

if TYPE_CHECKING:
    from jaxmap.genetics.genotypes import Genotypes

_SECTIONS = {"interference": "genome", "uneven_error": "faults", "depth": "read counts", "snps": "outbred families"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
    section = parser.add_argument_group("population")
    for option in fields(Design):
        if option.name in _SECTIONS:
            section = parser.add_argument_group(_SECTIONS[option.name])
        flag, kind, text = "--" + option.name.replace("_", "-"), option.metadata["kind"], option.metadata["help"]
        if kind is bool:
            section.add_argument(flag, action="store_true", help=text)
        else:
            text += f" (default {option.default})" if option.default else ""
            metavar = {int: "N", float: "X", str: option.name[0].upper()}[kind]
            section.add_argument(flag, type=kind, default=option.default, metavar=metavar, help=text)


def run(options: argparse.Namespace) -> None:
    from jaxmap.formats.exports.vcf import write_vcf
    from jaxmap.runtime.spreadsheet import write_csv
    from jaxmap.runtime.staging import staged
    from jaxmap.simulation.population import simulate

    has_reads = options.depth is not None
    name, other = ("genotypes.vcf", "genotypes.csv") if has_reads else ("genotypes.csv", "genotypes.vcf")
    for stale in [other] if options.physical else [other, "positions.csv"]:
        if (options.out / stale).exists():
            raise InputError(f"{options.out / stale} would no longer match truth.csv. Move it, or give another --out.")
    with staged(options.out) as folder:
        population = simulate(**{option.name: getattr(options, option.name) for option in fields(Design)})
        write = write_vcf if has_reads else _write_table
        write(population.genotypes, folder / name)
        write_csv(population.truth.round(6), folder / "truth.csv")
        if options.physical:
            write_csv(population.truth[["marker", "contig", "bp"]], folder / "positions.csv")
        write_csv(population.individuals, folder / "truth_individuals.csv")
    individuals, markers = population.genotypes.calls.shape
    print(f"Wrote {individuals:,} individuals and {markers:,} markers to {options.out / name}", file=sys.stderr)


def _write_table(genotypes: Genotypes, path: Path) -> None:
    import pandas as pd

    from jaxmap.formats.exports.family import arranged
    from jaxmap.formats.exports.writers import table

    if genotypes.parents is None:
        table.write(arranged(genotypes, None), path)
        return
    # JoinMap's codes would lose the calls that break Mendel's rules, so SNPs stay as letters, under their parents.
    parts = genotypes.parents, genotypes
    names = pd.DataFrame({"id": [name for part in parts for name in part.individuals]})
    table.write_rows(
        path, names, genotypes.markers, (table.LETTER_OF_CALL[row] for part in parts for row in part.calls)
    )
