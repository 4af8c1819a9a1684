"""Show what a file of genotypes holds and how sound it looks, without building a map."""

from __future__ import annotations

import argparse
from pathlib import Path

from jaxmap.cli.reading import add_reading_arguments, input_files, read_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_arguments(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the checks of each marker and individual there")


def run(options: argparse.Namespace) -> None:
    from jaxmap.api.inspection.checks import inspect

    result = inspect(read_input(options))
    print(result)
    if options.out is not None:
        result.save(options.out, input_files(options))
        print(f"\nWritten to {options.out}")
