"""R/qtl's `csv` layout: phenotypes and calls side by side, under the chromosomes and positions."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.formats.exports import Needs, outbred
from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.formats.exports.writers.table import LETTER_OF_CALL, write_rows
from jaxmap.genetics.crosses import Scheme
from jaxmap.genetics.genotypes import BB, FOUR_WAY_CALLS

SUFFIX, NEEDS = ".csv", Needs.CALLS
_NUMBER_OF_CALL = np.full(16, "-", object)
_NUMBER_OF_CALL[list(FOUR_WAY_CALLS)] = [str(code) for code, _ in enumerate(FOUR_WAY_CALLS, 1)]
_FIXED_TYPES = {"doubling": "dh", "gametes": "haploid", "selfing": "riself", "sib-mating": "risib"}
_PLAIN_TYPES = {Scheme(backcrosses=1): "bc", Scheme(selfings=1): "f2"}


def write(family: ExportedFamily, path: Path) -> None:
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
    file, arguments = json.dumps((family.folder / path.name).as_posix(), ensure_ascii=False), _arguments(family)
    family.notes.append(f'In R: qtl::read.cross("csv", file = {file}{arguments})')


def chromosomes(family: ExportedFamily) -> pd.Series:
    return family.map["group"].astype(object).fillna("un").mask(family.on_x, "X")


def qtl_calls(family: ExportedFamily, doses: tuple[int, ...]) -> np.ndarray:
    """Phased calls that the cross allows. A male's X is written as a homozygote, in a backcross too."""
    calls = family.phased()
    on_x = np.ix_(family.males, family.on_x)
    second = calls[on_x] == BB
    calls[on_x] = np.where(second, 1 << doses[0], calls[on_x])  # a stand-in, so that they are not counted as lost
    calls = family.restricted(calls, doses)
    calls[on_x] = np.where(second, BB, calls[on_x])
    return calls


def _arguments(family: ExportedFamily) -> str:
    """What read.cross must be told, since the file cannot state the cross."""
    if family.cross is None:
        return ""
    if family.is_outbred:
        return ', genotypes = NULL, crosstype = "4way"'
    scheme = family.cross.scheme
    if scheme.fixed_by:
        crosstype = _FIXED_TYPES[scheme.fixed_by]
        if scheme != Scheme(fixed_by=scheme.fixed_by):
            family.note_inexact("R/qtl", crosstype)
        return f', genotypes = c("A", "B"), crosstype = "{crosstype}"'
    if scheme.intermatings:
        family.note_inexact("R/qtl", "f2")
        scheme = Scheme(selfings=1)
    if scheme in _PLAIN_TYPES:
        return f', crosstype = "{_PLAIN_TYPES[scheme]}"'
    if scheme.backcrosses:
        return f", BC.gen = {scheme.backcrosses}, F.gen = {scheme.selfings}"  # after a backcross R/qtl counts selfings
    return f", F.gen = {scheme.selfings + 1}"
