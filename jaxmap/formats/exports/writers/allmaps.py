"""The csv from which ALLMAPS orders and orients scaffolds: one for each sex where their maps differ."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.formats.exports import Needs
from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.runtime.spreadsheet import csv_fields, write_csv

SUFFIX, NEEDS = ".csv", Needs.MAP


def write(family: ExportedFamily, path: Path) -> None:
    table = family.placed("ALLMAPS")
    located = table[["contig", "bp"]].notna().all(axis=1)
    if not located.any():
        raise family.refusal("ALLMAPS needs each marker's contig and base pair. Build the map from a file with them.")
    if not located.all():
        family.notes.append(f"Left out {(~located).sum():,} markers with no contig or base pair.")
    contigs = list(map(str, table["contig"][located].unique()))
    for name, field in zip(contigs, csv_fields(contigs), strict=True):
        if name != field:
            raise family.refusal(
                f"ALLMAPS reads no quoting, which the contig {name!r} needs. Rename it in the assembly."
            )
    female, male = table["cM_female"], table["cM_male"]
    files = {"cM": path}
    if female.notna().any() and male.notna().any() and not np.allclose(female, male, equal_nan=True):
        files = {f"cM_{sex}": path.with_stem(f"{path.stem}_{sex}") for sex in ("female", "male")}
    for column, file in files.items():
        # The order within a bin is unknown, and ALLMAPS would orient scaffolds by it.
        positions = table.groupby(["group", "bin"])[column].transform("mean").fillna(table[column])
        positions -= positions.groupby(table["group"]).transform("min").clip(upper=0)
        kept = located & positions.notna()
        rows = {
            "Scaffold ID": table["contig"][kept],
            "scaffold position": table["bp"][kept].astype("int64"),
            "LG": table["group"][kept].astype(str).str.replace(r"""[:,"']""", "_", regex=True),
            "genetic position": positions[kept].round(4),
        }
        write_csv(pd.DataFrame(rows), file)
