"""Choose markers of a built map whose order holds with a given probability."""

from __future__ import annotations

import argparse
from pathlib import Path

import jaxmap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that jaxmap build wrote")
    parser.add_argument(
        "--probability",
        type=float,
        default=0.95,
        metavar="P",
        help="that a group's whole order is right (default 0.95)",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to write framework.csv (default: the same DIR)")


def run(options: argparse.Namespace) -> None:
    from jaxmap.runtime.spreadsheet import write_csv
    from jaxmap.runtime.staging import staged

    fit, folder = jaxmap.load(options.folder), options.out or options.folder
    table = jaxmap.framework(fit, options.probability)
    with staged(folder, [fit.genotypes.source]) as stage:
        write_csv(table, stage / "framework.csv")
    sizes = fit.map["group"].value_counts()
    for group, rows in table.groupby("group", sort=False):
        share = rows["probability"].iloc[0]
        print(f"{group}: {len(rows):,} of {sizes[group]:,} markers, whose order holds with probability {share:.3f}")
    print(f"Written to {folder / 'framework.csv'}")
