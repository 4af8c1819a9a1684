"""Draw the report's charts of a built map as PNG, SVG or PDF files."""

from __future__ import annotations

import argparse
import re
from pathlib import Path

import jaxmap

KINDS_HELP = "map, heatmap, physical, genotypes, quality, graph, crossovers, convergence, translocation or individuals"
_MOST_PIXELS = 50e6  # a sheet of dozens of groups gets fewer to the inch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that jaxmap build wrote")
    parser.add_argument("--kind", type=str.lower, metavar="K", help=f"{KINDS_HELP} (default: all that apply)")
    parser.add_argument("--group", metavar="G", help="one linkage group (default: the whole map)")
    parser.add_argument("--format", type=str.lower, choices=("png", "svg", "pdf"), default="png", help="default: png")
    parser.add_argument("--dpi", type=int, choices=(100, 150, 300, 600), default=300, help="of a PNG (default: 300)")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the folder figures, inside DIR")


def run(options: argparse.Namespace) -> None:
    from matplotlib import rc_context

    from jaxmap.report.figures.catalogue import KINDS, OF_GROUP
    from jaxmap.report.figures.paper import optional_plot, plot
    from jaxmap.runtime.staging import staged

    fit, out, group = jaxmap.load(options.folder), options.out or options.folder / "figures", options.group
    kinds = [options.kind] if options.kind else list(KINDS if group is None else OF_GROUP)
    suffix = "" if group is None else "_" + re.sub(r"[^\w.-]", "_", group)[:100]
    names = []
    # Text stays text, which journals ask for and editors can change.
    with staged(out) as stage, rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        for kind in kinds:
            if (figure := (plot if options.kind else optional_plot)(fit, kind, group)) is not None:
                names.append(f"{kind}{suffix}.{options.format}")
                most = (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5
                figure.savefig(stage / names[-1], dpi=min(options.dpi, most))
    print(*(out / name for name in names), sep="\n")
