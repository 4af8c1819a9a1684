"""Compare a built map with an assembly, or with another map."""

from __future__ import annotations

import argparse
from pathlib import Path

import jaxmap

_SHOWN = 20  # conflicts
_PAIRS = 60
_OF_PAIR = ["group", "other_group", "shared", "turned", "rank_correlation", "length", "other_length"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that jaxmap build wrote")
    other = parser.add_mutually_exclusive_group()
    other.add_argument("--assembly", type=Path, metavar="TABLE", help="marker, contig and bp (default: the input's)")
    other.add_argument("--map", type=Path, metavar="OTHER", help="a second map's folder, or marker, group and cM")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the folder compared, inside DIR")
    parser.add_argument("--support", type=float, default=0.95, metavar="P", help="the least for a conflict (0.95)")
    parser.add_argument("--markers", type=int, metavar="N", help="the fewest that make a conflict (3; with --map, 1)")
    parser.add_argument("--window", type=int, metavar="BP", help="for rates (default: 1/30 of the longest contig)")
    parser.add_argument(
        "--format", type=str.lower, choices=("png", "svg", "pdf"), default="png", help="of --map's figure (png)"
    )


def run(options: argparse.Namespace) -> None:
    fit, out = jaxmap.load(options.folder), options.out or options.folder / "compared"
    limits = {name: getattr(options, name) for name in ("support", "markers", "window")}
    found = jaxmap.compare(fit, options.assembly, map=options.map, **limits)
    if options.map is None:
        found.save(out, [fit.genotypes.source, *filter(None, [options.assembly])])
        print(found)
    else:
        found.save(out, format=options.format)
        print(found, found.groups[_OF_PAIR].to_string(index=False, max_rows=_PAIRS, na_rep=""), sep="\n\n")
    if len(found.conflicts):
        largest = found.conflicts.nlargest(_SHOWN, "markers").sort_index().drop(columns=["first", "last"])
        print(f"\n{largest.to_string(index=False)}")
    print(f"\nWritten to {out}")
