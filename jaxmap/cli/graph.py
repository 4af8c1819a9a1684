"""Draw the graph of linked markers, which shows bad markers and translocations."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from jaxmap.cli.fitting import add_fitting_arguments, fitting_options
from jaxmap.cli.reading import add_reading_arguments, input_files, read_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_reading_arguments(parser)
    parser.add_argument(
        "--alpha",
        type=float,
        default=0.05,
        metavar="A",
        help="level of the tests of independence; a smaller one gives fewer edges (default: %(default)s)",
    )
    parser.add_argument(
        "--framework",
        type=int,
        metavar="K",
        help="the most markers of a group in its graph (default: one for every three crossovers, from 20 to 500)",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("jaxmap-graph"), metavar="DIR", help="where to write (default: %(default)s)"
    )
    add_fitting_arguments(parser, several_processes=False)


def run(options: argparse.Namespace) -> None:
    from jaxmap.api.marker_graph.build import graph_markers
    from jaxmap.runtime.staging import staged

    genotypes = read_input(options)
    with staged(options.out):  # an unwritable folder is refused before the fit, not after it
        settings = {"alpha": options.alpha, "framework": options.framework, "progress": options.progress}
        graph = graph_markers(genotypes, options.seed, **settings, **fitting_options(options))
        logging.getLogger(__name__).info("writing")
        graph.save(options.out, input_files(options))
    print(f"{graph}\nThe picture is {options.out / 'graph.png'}; the tables and GraphML are beside it.")
