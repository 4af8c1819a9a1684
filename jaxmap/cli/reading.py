"""The arguments that every subcommand with a genotype file shares."""

from __future__ import annotations

import argparse
import logging
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from jaxmap.errors import InputError
from jaxmap.formats import FORMATS, read
from jaxmap.formats.options import LAYOUTS

if TYPE_CHECKING:
    from jaxmap.genetics.genotypes import Genotypes


def add_reading_arguments(parser: argparse.ArgumentParser, several: bool = False) -> None:
    parser.add_argument(
        "file",
        type=Path,
        nargs="+" if several else None,
        metavar="FILE",
        help="genotypes: a table (CSV, TSV, xlsx), a lab's report, a VCF, or PLINK's or another mapper's file",
    )
    parser.add_argument(
        "--cross",
        metavar="C",
        help="bc, dh, hap, f2 to f12, ril (selfed), risib (sib-mated), cp (outbred full sibs), or with generations "
        "bc1f3, ail6, iril6. bc1f3 is one backcross and two selfings, as breeders count; R/qtl calls it BC1F2",
    )
    parser.add_argument(
        "--parents",
        nargs=2,
        type=listed,
        metavar=("P1", "P2"),
        help="the parents' samples, each a name or a comma-separated list. P1 gives allele A, and in cp is the mother",
    )
    rare = parser.add_argument_group("if the file needs explaining")
    rare.add_argument("--format", choices=FORMATS, metavar="F", help=f"one of {', '.join(FORMATS)}")
    rare.add_argument("--layout", choices=LAYOUTS, help="which way round a table is")
    rare.add_argument(
        "--codes",
        type=_codes,
        metavar="CODE=CALL,...",
        help="what the cells mean, such as 0=A,2=H,1=B. The calls are A, H, B, C (not A), D (not B) and - (missing)",
    )
    rare.add_argument(
        "--missing", type=listed, default=[], metavar="CODE,...", help="more codes for a missing call: --missing=-1"
    )
    rare.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    rare.add_argument(
        "--phenotype-columns", type=listed, default=[], metavar="NAME,...", help="columns that hold phenotypes"
    )
    rare.add_argument("--phenotype-file", type=Path, metavar="FILE", help="a table of phenotypes, joined by individual")


def read_input(options: argparse.Namespace, file: Path | None = None) -> Genotypes:
    logging.getLogger(__name__).info("reading")
    return read(
        file or options.file,
        format=options.format,
        cross=options.cross,
        parents=options.parents,
        codes=options.codes,
        missing=options.missing,
        layout=options.layout,
        sheet=options.sheet,
        phenotype_columns=options.phenotype_columns,
        phenotype_file=options.phenotype_file,
    )


def input_files(options: argparse.Namespace) -> list[Path]:
    """Every file that the command line names for reading, with those that go with them."""
    from jaxmap.formats.readers import plink, rqtl2

    given = vars(options)
    genotypes = given["file"] if isinstance(given["file"], list) else [given["file"]]
    tables = [value for name, value in given.items() if isinstance(value, Path) and name != "out"]
    files = [*genotypes, *tables]
    for file in genotypes:
        with suppress(InputError, OSError):  # reading it will say what is wrong
            files += plink.named_files(file) + rqtl2.named_files(file)
    return files


def listed(argument: str) -> list[str]:
    return [item.strip() for item in argument.split(",")]


def _codes(argument: str) -> dict[str, str]:
    pairs = [item.rpartition("=") for item in listed(argument)]
    if not all(equals for _, equals, _ in pairs):
        raise argparse.ArgumentTypeError(f"write {argument!r} as pairs of code and call, such as 0=A,2=H,1=B")
    return {code: call for code, _, call in pairs}
