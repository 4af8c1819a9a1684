"""JoinMap's `.loc` and, where there is a map, its `.map` beside it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from jaxmap.formats.exports import Needs, outbred
from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.formats.exports.words import Words
from jaxmap.formats.exports.writers.mapchart import write_groups
from jaxmap.genetics.crosses import Scheme
from jaxmap.genetics.genotypes import LETTERS

SUFFIX, NEEDS = ".loc", Needs.CROSS
_LONGEST_NAME = 20
_CODES = np.array([LETTERS.get(call, "-").lower() for call in range(8)], object)
_INBRED = 99  # selfings
_TYPES = {
    Scheme(backcrosses=1): "BC1",
    Scheme(selfings=1): "F2",
    Scheme(fixed_by="doubling"): "DH1",
    Scheme(fixed_by="gametes"): "HAP1",
}


def write(family: ExportedFamily, path: Path) -> None:
    population, words = _population(family), Words(_LONGEST_NAME)
    names = np.array(words(family.map["marker"], "marker"), object)
    kept, loci = _outbred_loci(family) if family.is_outbred else _inbred_loci(family)
    individuals = words(family.genotypes.individuals, "individual")
    with open(path.with_suffix(".loc") if path.suffix.lower() == ".map" else path, "w", encoding="utf-8") as file:
        title = Words(_LONGEST_NAME)([path.stem], "population")[0]
        file.write(f"name = {title}\npopt = {population}\nnloc = {kept.sum()}\nnind = {len(individuals)}\n\n")
        file.writelines(f"{name} {locus}\n" for name, locus in zip(names[kept], loci, strict=True))
        file.write("\nindividual names:\n" + "".join(f"{name}\n" for name in individuals))
    if path.suffix.lower() == ".map" or family.map[["group", "cM"]].notna().all(axis=1).any():
        table = family.placed("JoinMap's .map")
        write_groups(table.assign(marker=names[table.index])[kept[table.index]], words, path.with_suffix(".map"))
    words.record(family, path)


def _inbred_loci(family: ExportedFamily) -> tuple[np.ndarray, Iterator[str]]:
    calls = family.restricted(family.phased(), family.stated_cross("JoinMap").doses)
    return np.ones(calls.shape[1], bool), (" ".join(_CODES[column].tolist()) for column in calls.T)


def _outbred_loci(family: ExportedFamily) -> tuple[np.ndarray, Iterator[str]]:
    calls, types = outbred.typed_calls(family)
    types = outbred.codable_types(family, calls, types)

    def loci() -> Iterator[str]:
        for column, name, phase in zip(calls.T, types, family.map["phase"], strict=True):
            if name:
                stated = ""
                if isinstance(phase, str):
                    stated = f" {{{'-' if name == 'nnxnp' else phase[0]}{'-' if name == 'lmxll' else phase[1]}}}"
                yield f"<{name}>{stated} {' '.join(outbred.CODES[name][column].tolist())}"

    return outbred.of_known_type(family, types), loci()


def _population(family: ExportedFamily) -> str:
    """In JoinMap's names the number after F counts selfings."""
    if family.is_outbred:
        return "CP"
    scheme = family.stated_cross("JoinMap").scheme
    if scheme in _TYPES:
        return _TYPES[scheme]
    selfings = _INBRED if scheme.fixed_by else scheme.selfings
    if scheme.backcrosses:
        population = f"BCa{scheme.backcrosses}F{selfings}"
    elif scheme.intermatings:
        population = f"IM{scheme.intermatings + 1}F{selfings}"
    else:
        population = f"RI{min(selfings + 1, _INBRED)}"
    if scheme.fixed_by not in (None, "selfing") or (scheme.backcrosses and scheme.intermatings):
        family.note_inexact("JoinMap", population)
    return population
