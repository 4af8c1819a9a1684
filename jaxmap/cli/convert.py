"""Write a genotype file in another program's format, without building a map."""

from __future__ import annotations

import argparse
from pathlib import Path

from jaxmap.cli.export import add_format_argument, announce
from jaxmap.cli.reading import add_reading_arguments, input_files, read_input
from jaxmap.formats.exports import Written, write


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_arguments(parser)
    parser.add_argument("out", type=Path, metavar="OUT", help="the file to write")
    add_format_argument(parser)


def run(options: argparse.Namespace) -> None:
    genotypes = read_input(options)
    files, notes = write(genotypes, None, options.to, options.out, protected=input_files(options))
    announce(Written(files, (*genotypes.notes, *notes)))
