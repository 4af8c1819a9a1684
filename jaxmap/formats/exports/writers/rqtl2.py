"""R/qtl2: a zip file or, for a name that ends in .yaml, a control file with its tables beside it."""

from __future__ import annotations

import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml

from jaxmap.formats.exports import Needs
from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.formats.exports.writers.rqtl import chromosomes, qtl_calls
from jaxmap.formats.exports.writers.table import LETTER_OF_CALL, write_rows
from jaxmap.formats.marker_rows import NEARLY_INBRED
from jaxmap.formats.readers.rqtl2 import CROSS_OF_TYPE
from jaxmap.genetics.crosses import Scheme
from jaxmap.genetics.sexes import FEMALE, MALE, UNKNOWN, sexes
from jaxmap.runtime.spreadsheet import write_csv

SUFFIX, NEEDS = ".zip", Needs.CROSS
_TYPES = {cross: crosstype for crosstype, cross in CROSS_OF_TYPE.items()}


def write(family: ExportedFamily, path: Path) -> None:
    if path.suffix.lower() in (".yaml", ".yml"):
        _write_files(family, path)
        return
    with TemporaryDirectory(dir=path.parent) as folder, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        _write_files(family, Path(folder, f"{path.stem}.yaml"))
        for file in sorted(Path(folder).iterdir()):
            archive.write(file, file.name, compresslevel=1)


def _write_files(family: ExportedFamily, path: Path) -> None:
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
    for key, table in _maps(family).items():
        write_csv(table, named(key))
    if family.on_x.any():
        control["x_chr"] = "X"
    traits, covariates = _split(family, phenotypes, control)
    for key, table in (("pheno", traits), ("covar", covariates)):
        if table.shape[1] > 1:
            write_csv(table, named(key), missing="NA")
    path.write_text(yaml.safe_dump(control, sort_keys=False, allow_unicode=True), encoding="utf-8")


def _maps(family: ExportedFamily) -> dict[str, pd.DataFrame]:
    """R/qtl2 drops the markers that a map lacks, and wants both maps on the same chromosomes."""
    markers, maps = family.map.assign(chr=chromosomes(family)), {}
    if markers["cM"].notna().all():
        maps["gmap"] = markers[["marker", "chr"]].assign(pos=markers["cM"])
    if markers["bp"].notna().all() and markers["contig"].notna().all():
        physical = markers[["marker", "chr"]].assign(pos=markers["bp"].astype(float) / 1e6)
        if not maps:
            maps["pmap"] = physical.assign(chr=markers["contig"])
        elif _collinear(markers):
            maps["pmap"] = physical
    if not maps:
        family.notes.append(
            "R/qtl2 needs a map, and the input has no position for some markers. Run jaxmap build first."
        )
    return maps


def _collinear(markers: pd.DataFrame) -> bool:
    """Whether each group lies on one contig, in the map's order."""
    groups = markers.groupby("chr")
    return bool((groups["contig"].nunique() == 1).all() and groups["bp"].is_monotonic_increasing.all())


def _crosstype(family: ExportedFamily) -> tuple[str, tuple[int, ...]]:
    cross = family.stated_cross("R/qtl2")
    scheme = cross.scheme
    if cross.name in _TYPES:
        return _TYPES[cross.name], cross.doses
    if scheme == Scheme(intermatings=scheme.intermatings):
        return "ail", cross.doses
    if scheme == Scheme(selfings=scheme.selfings) and scheme.selfings + 1 >= NEARLY_INBRED:
        family.notes.append(f"R/qtl2 has no model of {cross.name}, so the lines are written as riself.")
        return "riself", (0, 2)
    raise family.refusal(f"R/qtl2 has no model of the cross {cross.name}. Use --to rqtl.")


def _split(family: ExportedFamily, table: pd.DataFrame, control: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Phenotypes, which must be numbers, and covariates. Sex and cross information are named in `control`."""
    label = next((label for label in table if str(label).lower() == "sex"), None)
    if ((sex := sexes(family.genotypes)) != UNKNOWN).any():
        table[label] = pd.Series(sex).map({FEMALE: "female", MALE: "male"})
        control["sex"] = {"covar": label, "female": "female", "male": "male"}
    if control["crosstype"] == "ail":
        table["generations"] = family.stated_cross("R/qtl2").scheme.intermatings + 1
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
