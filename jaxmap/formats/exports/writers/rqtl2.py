"""R/qtl2: a zip file or, for a name that ends in .yaml or .yml, a control file with its tables beside it."""

from __future__ import annotations

import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import yaml

from jaxmap.formats.exports import Needs
from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.formats.exports.writers.rqtl import chromosomes, qtl_calls
from jaxmap.formats.exports.writers.table import LETTER_OF_CALL, write_rows
from jaxmap.formats.marker_rows import NEARLY_INBRED
from jaxmap.formats.readers.rqtl2 import CROSS_OF_TYPE
from jaxmap.genetics.crosses import Scheme
from jaxmap.genetics.genotypes import AA, BB, MISSING
from jaxmap.genetics.sexes import FEMALE, MALE, UNKNOWN, directions, sexes
from jaxmap.runtime.spreadsheet import write_csv
from jaxmap.runtime.wording import plural

SUFFIX, NEEDS = ".zip", Needs.CROSS
_TYPES = {cross: crosstype for crosstype, cross in CROSS_OF_TYPE.items()}
_WITH_X = ("bc", "f2", "risib", "ail")
_BOTH_DIRECTIONS = 2


def write(family: ExportedFamily, path: Path) -> None:
    if path.suffix.lower() in (".yaml", ".yml"):
        _write_files(family, path.with_suffix(".yaml"))  # R/qtl2 knows no other spelling
        return
    if path.suffix != SUFFIX:
        family.notes.append(f"R/qtl2 opens a zip file only if its name ends in {SUFFIX}. Rename {path.name}.")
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

    traits, covariates = _split(family)
    calls = qtl_calls(family, doses)
    if crosstype == "ail":
        covariates["generations"] = family.stated_cross("R/qtl2").scheme.intermatings + 1
        control["cross_info"] = {"covar": "generations"}
    _describe_sexes(family, calls, covariates, control)
    write_rows(named("geno"), traits[["id"]], family.map["marker"], (LETTER_OF_CALL[row] for row in calls))
    for key, table in _maps(family, "x_chr" in control).items():
        write_csv(table, named(key))
    for key, table in (("pheno", traits), ("covar", covariates)):
        if table.shape[1] > 1:
            write_csv(table, named(key), missing="NA")
    path.write_text(yaml.safe_dump(control, sort_keys=False, allow_unicode=True), encoding="utf-8")


def _maps(family: ExportedFamily, has_x: bool) -> dict[str, pd.DataFrame]:
    """R/qtl2 drops the markers that a map lacks, and wants both maps on the same chromosomes."""
    x_name = "X" if has_x else "chrX"  # it objects to an autosome named X
    markers, maps = family.map.assign(chr=chromosomes(family).mask(family.on_x, x_name)), {}
    if markers["cM"].notna().all():
        maps["gmap"] = markers[["marker", "chr"]].assign(pos=markers["cM"])
    if markers["bp"].notna().all() and markers["contig"].notna().all():
        physical = markers[["marker", "chr"]].assign(pos=markers["bp"].astype(float) / 1e6)
        if not maps:
            maps["pmap"] = physical.assign(chr=markers["contig"].mask(family.on_x, x_name))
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


def _split(family: ExportedFamily) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Phenotypes, which must be numbers, and covariates."""
    table = family.phenotypes()
    traits = [
        name
        for name, column in table.items()
        if str(name).lower() not in ("id", "sex", "pgm")
        and pd.to_numeric(column.dropna(), errors="coerce").notna().all()
    ]
    return table[["id", *traits]], table.drop(columns=traits)


def _describe_sexes(
    family: ExportedFamily, calls: np.ndarray, covariates: pd.DataFrame, control: dict[str, Any]
) -> None:
    """Add the X, sex and cross direction. R/qtl2 allows no unknown one, and crashes on an X without them."""
    crosstype, sex, direction = control["crosstype"], sexes(family.genotypes), directions(family.genotypes)
    has_x = family.on_x.any() and crosstype in _WITH_X
    if has_x and crosstype != "risib" and (sex == UNKNOWN).all():
        has_x = False
        family.notes.append("No sex is known, so X is written as the autosome chrX. Give a phenotype named sex.")

    given = {str(label).lower(): label for label in covariates}
    if (sex != UNKNOWN).any():
        covariates[given["sex"]] = pd.Series(sex).map({FEMALE: "female", MALE: "male"})

    def covariate(name: str, values: np.ndarray, unknown: np.ndarray) -> str:
        """What was assumed does not replace what was given."""
        covariates[label := f"{name}_assumed" if unknown.any() else given.get(name, name)] = values
        return label

    if has_x:
        control["x_chr"] = "X"
    if not (unknown := sex == UNKNOWN).any() or (has_x and crosstype != "risib"):
        label = covariate("sex", np.where(sex == MALE, "male", "female"), unknown)
        control["sex"] = {"covar": label, "female": "female", "male": "male"}
        if unknown.any():
            calls[np.ix_(unknown, family.on_x)] = MISSING
            family.notes.append(
                f"Wrote {plural(unknown.sum(), 'individual')} of unknown sex as female, with no X calls."
            )
    unknown = direction == UNKNOWN
    if crosstype == "ail" and has_x:
        label = covariate("pgm", np.where(unknown, _BOTH_DIRECTIONS, direction), unknown)
        control["cross_info"] = {"covar": ["generations", label]}
    elif crosstype in ("f2", "risib") and (has_x or not unknown.any()):
        # An F2 female is homozygous on X only for her father's mother's allele, which is also the commoner in lines.
        on_x = calls[:, family.on_x] * ((sex == FEMALE) | (crosstype == "risib"))[:, None]
        lean = (on_x == BB).sum(1) - (on_x == AA).sum(1)
        shown = np.where((lean != 0) & (crosstype == "f2"), lean > 0, lean.sum() > 0)
        control["cross_info"] = {
            "covar": covariate("pgm", np.where(unknown, shown, direction), unknown),
            "0": 0,
            "1": 1,
        }
        if unknown.any():
            family.notes.append(f"Told the cross direction (pgm) of {plural(unknown.sum(), 'individual')} from X.")
