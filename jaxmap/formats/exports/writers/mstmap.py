"""MSTmap's input file."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from jaxmap.formats.exports import Needs
from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.formats.exports.words import Words
from jaxmap.genetics.crosses import Cross, Scheme
from jaxmap.genetics.genotypes import AA, AB, BB

SUFFIX, NEEDS = ".txt", Needs.CROSS
_LAST_GENERATION = 10  # the highest that MSTmap's Python package takes
_ONE_MEIOSIS = (Scheme(backcrosses=1), Scheme(fixed_by="doubling"), Scheme(fixed_by="gametes"))
_HEADER = """population_type {}
population_name LG
distance_function kosambi
cut_off_p_value 0.000001
no_map_dist 15.0
no_map_size 0
missing_threshold 1.00
estimation_before_clustering no
detect_bad_data yes
objective_function COUNT
number_of_loci {}
number_of_individual {}

"""


def write(family: ExportedFamily, path: Path) -> None:
    cross = family.stated_cross("MSTmap")
    if family.is_outbred:
        raise family.refusal("MSTmap cannot map an outbred family. Use --to joinmap.")
    population = _population(family, cross)
    codes = np.full(8, "U", object)
    codes[[AA, AB, BB]] = "A", "B" if population == "DH" else "X", "B"
    calls = family.restricted(family.phased(), cross.doses, dominant=False)
    words = Words()
    with open(path, "w", encoding="utf-8") as file:
        file.write(_HEADER.format(population, calls.shape[1], len(calls)))
        file.write("\t".join(["locus_name", *words(family.genotypes.individuals, "individual")]) + "\n")
        for name, column in zip(words(family.map["marker"], "marker"), calls.T, strict=True):
            file.write("\t".join([name, *codes[column].tolist()]) + "\n")
    words.record(family, path)


def _population(family: ExportedFamily, cross: Cross) -> str:
    scheme = cross.scheme
    if scheme == Scheme(fixed_by="selfing"):
        return f"RIL{_LAST_GENERATION}"
    if scheme == Scheme(selfings=scheme.selfings):
        return f"RIL{min(scheme.selfings + 1, _LAST_GENERATION)}"
    population = "DH" if len(cross.doses) == 2 else "RIL2"
    if scheme not in _ONE_MEIOSIS:
        family.note_inexact("MSTmap", population)
    return population
