"""Draw the report's charts, or the classic map with marker names, as PNG, SVG or PDF files."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

import jaxmap
from jaxmap.cli.reading import listed

KINDS_HELP = (
    "map, classic, heatmap, physical, genotypes, quality, graph, crossovers, convergence, translocation or individuals"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that jaxmap build wrote")
    parser.add_argument("--kind", type=str.lower, metavar="K", help=f"{KINDS_HELP} (default: all that apply)")
    parser.add_argument("--group", metavar="G,...", help="linkage groups (default: the whole map)")
    parser.add_argument("--region", type=float, nargs=2, metavar=("FROM", "TO"), help="in cM, for the classic map")
    parser.add_argument("--format", type=str.lower, choices=("png", "svg", "pdf"), default="png", help="default: png")
    parser.add_argument("--dpi", type=int, choices=(100, 150, 300, 600), default=300, help="of a PNG (default: 300)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the folder figures, inside DIR")


def run(options: argparse.Namespace) -> None:
    from jaxmap.report.figures.catalogue import CLASSIC, KINDS, OF_GROUP
    from jaxmap.report.figures.paper import optional_plot, plot
    from jaxmap.report.figures.sheet import write_figure
    from jaxmap.runtime.staging import staged

    fit, out, region = jaxmap.load(options.folder), options.out or options.folder / "figures", options.region
    groups, suffix = None, ""
    if (given := options.group) is not None:
        groups = [given] if given in (group.name for group in fit.groups) else listed(given) or [given]
        suffix = "_" + re.sub(r"[^\w.-]", "_", given)[:100] + ("_{:g}-{:g}".format(*region) if region else "")
    kinds = [options.kind] if options.kind else [CLASSIC] if region else [*OF_GROUP, CLASSIC] if groups else [*KINDS]
    names = []
    with staged(out, [fit.genotypes.source]) as stage:
        for kind in kinds:
            if (figure := (plot if options.kind else optional_plot)(fit, kind, groups, region)) is not None:
                names.append(f"{kind}{suffix}.{options.format}")
                write_figure(figure, stage / names[-1], options.dpi)
    print(*(out / name for name in names), sep="\n")
