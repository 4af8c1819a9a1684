"""Write a built map, with its genotypes, for another program."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import jaxmap
from jaxmap.formats.exports import FORMATS, Written, export, usual_name

_BUILT = ("map.csv", "individuals.csv", "orders.csv", "groups.csv", "methods.txt", "*.json", "*.html", "*.npz")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that jaxmap build wrote")
    add_format_argument(parser)
    parser.add_argument("--out", type=Path, metavar="PATH", help="the file to write (default: in DIR, named by format)")
    parser.add_argument("--imputed", action="store_true", help="write the likeliest genotypes, not the observed calls")


def add_format_argument(parser: argparse.ArgumentParser) -> None:
    formats = ", ".join(FORMATS)
    parser.add_argument("--to", required=True, type=str.lower, choices=FORMATS, metavar="FORMAT", help=formats)


def run(options: argparse.Namespace) -> None:
    fit = jaxmap.load(options.folder)
    path = options.out or options.folder / f"{'imputed_' if options.imputed else ''}{usual_name(options.to)}"
    built = [file for pattern in _BUILT for file in options.folder.glob(pattern)]
    announce(export(fit, options.to, path, options.imputed, protected=built))


def announce(written: Written) -> None:
    for note in written.notes:
        print(note, file=sys.stderr)
    for file in written.files:
        print(file)
