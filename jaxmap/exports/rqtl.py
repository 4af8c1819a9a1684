"""R/qtl's `csv` layout: phenotypes and calls side by side, under the chromosomes and positions."""

from __future__ import annotations

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.exports import outbred
from jaxmap.exports.family import Family
from jaxmap.exports.table import LETTER_OF_CALL, write_rows
from jaxmap.genotypes import BB, FOUR_WAY_CALLS

_NUMBER_OF_CALL = np.full(16, "-", object)
_NUMBER_OF_CALL[list(FOUR_WAY_CALLS)] = [str(code) for code, _ in enumerate(FOUR_WAY_CALLS, 1)]
_TWO_STATE_TYPES = {"dh": "dh", "hap": "haploid", "ril": "riself", "risib": "risib"}


def write(family: Family, path: Path) -> None:
    if family.is_outbred:
        calls, codes = outbred.phased_calls(family), _NUMBER_OF_CALL
    else:
        calls, codes = qtl_calls(family, family.cross.doses if family.cross else (0, 1, 2)), LETTER_OF_CALL
    lines = [chromosomes(family)]
    if family.map["cM"].notna().all():
        lines.append(family.map["cM"])
    elif family.map["cM"].notna().any():
        family.notes.append("Some markers have no position and R/qtl needs all or none, so none is written.")
    write_rows(path, family.phenotypes(), family.map["marker"], (codes[row] for row in calls), lines)
    arguments = _arguments(family)
    family.notes.append(f'In R: qtl::read.cross("csv", file = {json.dumps(path.name, ensure_ascii=False)}{arguments})')


def chromosomes(family: Family) -> pd.Series:
    return family.map["group"].astype(object).fillna("un").mask(family.on_x, "X")


def qtl_calls(family: Family, doses: tuple[int, ...]) -> np.ndarray:
    """Phased calls that the cross allows. A male's X is written as a homozygote, in a backcross too."""
    calls = family.phased()
    on_x = np.ix_(family.males, family.on_x)
    second = calls[on_x] == BB
    calls[on_x] = np.where(second, 1 << doses[0], calls[on_x])  # a stand-in, so that they are not counted as lost
    calls = family.restricted(calls, doses)
    calls[on_x] = np.where(second, BB, calls[on_x])
    return calls


def _arguments(family: Family) -> str:
    """What read.cross must be told, since the file cannot state the cross."""
    name = family.cross.name if family.cross else ""
    if name.startswith(("ail", "iril")):
        nearest = "ril" if name.startswith("iril") else "f2"
        family.notes.append(f"R/qtl has no model of {name}. As {nearest}, it expects fewer crossovers than there are.")
        name = nearest
    if name in _TWO_STATE_TYPES:
        return f', genotypes = c("A", "B"), crosstype = "{_TWO_STATE_TYPES[name]}"'
    if name == "cp":
        return ', genotypes = NULL, crosstype = "4way"'
    if name in ("bc", "f2"):
        return f', crosstype = "{name}"'
    if match := re.fullmatch(r"bc(\d)(?:f(\d+))?", name):
        return f", BC.gen = {match[1]}, F.gen = {int(match[2] or 1) - 1}"  # after a backcross R/qtl counts selfings
    return f", F.gen = {name[1:]}" if name else ""
