"""R/qtl2: a zip file or, for a name that ends in .yaml, a control file with its tables beside it."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml

from jaxmap.exports.family import Family
from jaxmap.exports.rqtl import chromosomes, qtl_calls
from jaxmap.exports.table import LETTER_OF_CALL, write_rows
from jaxmap.model.sexes import FEMALE, MALE, UNKNOWN, sexes
from jaxmap.output.spreadsheet import write_csv

_TYPES = {"bc": "bc", "f2": "f2", "dh": "dh", "hap": "haploid", "ril": "riself", "risib": "risib"}


def write(family: Family, path: Path) -> None:
    if path.suffix.lower() in (".yaml", ".yml"):
        _write_files(family, path)
        return
    with TemporaryDirectory(dir=path.parent) as folder, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        _write_files(family, Path(folder, f"{path.stem}.yaml"))
        for file in sorted(Path(folder).iterdir()):
            archive.write(file, file.name, compresslevel=1)


def _write_files(family: Family, path: Path) -> None:
    crosstype, doses = _crosstype(family)
    control: dict[str, Any] = {"crosstype": crosstype, "sep": ",", "na.strings": ["-", "NA"], "alleles": ["A", "B"]}
    control["genotypes"] = {"A": 1, "B": 2} if doses == (0, 2) else {"A": 1, "H": 2, "B": 3, "D": 4, "C": 5}
    if crosstype == "bc":
        control["genotypes"] = {"A": 1, "H": 2, "B": 3}

    def named(key: str) -> Path:
        control[key] = f"{path.stem}_{key}.csv"
        return path.with_name(control[key])

    phenotypes = family.phenotypes()
    rows = (LETTER_OF_CALL[row] for row in qtl_calls(family, doses))
    write_rows(named("geno"), phenotypes[["id"]], family.map["marker"], rows)
    markers = family.map.assign(chr=chromosomes(family))
    if markers["cM"].notna().all():
        write_csv(markers[["marker", "chr"]].assign(pos=markers["cM"]), named("gmap"))
    # R/qtl2 drops the markers that a map lacks, and wants both maps on the same chromosomes.
    if markers["bp"].notna().all() and markers["contig"].notna().all():
        physical = markers[["marker", "chr"]].assign(pos=markers["bp"].astype(float) / 1e6)
        if "gmap" not in control:
            write_csv(physical.assign(chr=markers["contig"]), named("pmap"))
        elif _collinear(markers):
            write_csv(physical, named("pmap"))
    if "gmap" not in control and "pmap" not in control:
        family.notes.append(
            "R/qtl2 needs a map, and the input has no position for some markers. Run jaxmap build first."
        )
    if family.on_x.any():
        control["x_chr"] = "X"
    traits, covariates = _split(family, phenotypes, control)
    for key, table in (("pheno", traits), ("covar", covariates)):
        if table.shape[1] > 1:
            write_csv(table, named(key), missing="NA")
    path.write_text(yaml.safe_dump(control, sort_keys=False, allow_unicode=True), encoding="utf-8")


def _collinear(markers: pd.DataFrame) -> bool:
    """Whether each group lies on one contig, in the map's order."""
    groups = markers.groupby("chr")
    return bool((groups["contig"].nunique() == 1).all() and groups["bp"].is_monotonic_increasing.all())


def _crosstype(family: Family) -> tuple[str, tuple[int, ...]]:
    cross = family.stated_cross("R/qtl2")
    if cross.name in _TYPES or cross.name.startswith("ail"):
        return _TYPES.get(cross.name, "ail"), cross.doses
    if re.fullmatch(r"f([5-9]|1\d)", cross.name):
        family.notes.append(f"R/qtl2 has no model of {cross.name}, so the lines are written as riself.")
        return "riself", (0, 2)
    raise family.refusal(f"R/qtl2 has no model of the cross {cross.name}. Use --to rqtl.")


def _split(family: Family, table: pd.DataFrame, control: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Phenotypes, which must be numbers, and covariates. Sex and cross information are named in `control`."""
    label = next((label for label in table if str(label).lower() == "sex"), None)
    if ((sex := sexes(family.genotypes)) != UNKNOWN).any():
        table[label] = pd.Series(sex).map({FEMALE: "female", MALE: "male"})
        control["sex"] = {"covar": label, "female": "female", "male": "male"}
    if control["crosstype"] == "ail":
        table["generations"] = family.stated_cross("R/qtl2").name.removeprefix("ail")
        control["cross_info"] = {"covar": "generations"}
    elif "pgm" in table and control["crosstype"] in ("f2", "risib"):
        control["cross_info"] = {"covar": "pgm", "0": 0, "1": 1}
    traits = [
        name
        for name, column in table.items()
        if name not in ("id", label, "pgm", control.get("cross_info", {}).get("covar"))
        and pd.to_numeric(column.dropna(), errors="coerce").notna().all()
    ]
    return table[["id", *traits]], table.drop(columns=traits)
