"""Build a linkage map from a file of genotypes."""

from __future__ import annotations

import argparse
from pathlib import Path

from jaxmap.cli.fitting import add_fitting_arguments, announce, fitting_options
from jaxmap.cli.reading import add_reading_arguments, input_files, read_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_arguments(parser)
    parser.add_argument("--out", type=Path, default=Path("jaxmap-out"), metavar="DIR", help="default: jaxmap-out")
    add_fitting_arguments(parser)


def run(options: argparse.Namespace) -> None:
    from jaxmap.api.job import Options, job_of
    from jaxmap.api.pipeline import build

    chosen = Options(**fitting_options(options))
    job = job_of(read_input(options), options.seed, chosen)
    announce(build(job, options.out, options.progress, input_files(options)), options.out)
