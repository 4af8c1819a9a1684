"""OneMap's `.raw` file: MapMaker's layout with names, marker types and positions.

Its older layout, which Stacks writes, has only an outbred family, no names, and commas between the calls.
"""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import text
from jaxmap.formats.marker_rows import (
    AS_BLANKS,
    Codes,
    MarkerRows,
    base_pair,
    check_count,
    phenotype_table,
    stated_count,
)
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.readers import mapmaker
from jaxmap.genetics.genotypes import AA, AB, AC, AD, BB, BC, BD, MISSING, NOT_AA, NOT_BB, Genotypes

_OLDER_START = re.compile(r"^[ \t]*\d+([ \t]+\d+){1,2}\s*[\r\n] ?\*\S+[ \t]+[A-D][12]?\.\d+\s", re.I | re.M)
_INBRED = {
    "A.H": {"a": AA, "ab": AB},
    "A.B": {"a": AA, "b": BB},
    "A.H.B": {"a": AA, "ab": AB, "b": BB},
    "C.A": {"a": AA, "c": NOT_AA},
    "D.B": {"b": BB, "d": NOT_BB},
    "M.X": {"a": AA, "ab": AB, "b": BB, "c": NOT_AA, "d": NOT_BB},
}
_ONE_PARENT = (("ac", "bc"), ("a", "ab"), ("a", "b"), ("ab", "a"), ("a", "o"))
# The nearest segregation type, and the band pattern of AC, AD, BC and BD.
_OUTBRED = {
    "A.1": ("abxcd", "ac ad bc bd"),
    "A.2": ("efxeg", "a ac ba bc"),
    "A.3": ("abxcd", "ac a bc b"),
    "A.4": ("abxcd", "ab a b o"),
    "B1.5": ("abxcd", "a a ab b"),
    "B2.6": ("abxcd", "a ab a b"),
    "B3.7": ("hkxhk", "a ab ab b"),
    "C.8": ("hkxhk", "a a a o"),
    **{f"D1.{number}": ("lmxll", f"{x} {x} {y} {y}") for number, (x, y) in enumerate(_ONE_PARENT, 9)},
    **{f"D2.{number}": ("nnxnp", f"{x} {y} {x} {y}") for number, (x, y) in enumerate(_ONE_PARENT, 14)},
}


def recognises(path: Path, head: str) -> bool:
    return mapmaker.has_onemap_header(head) or _is_older(head)


def _is_older(head: str) -> bool:
    return mapmaker.header_counts(head) is None and bool(_OLDER_START.search(head[:4096].translate(AS_BLANKS)))


def read(path: Path, options: ReadOptions) -> Genotypes:
    is_older = _is_older(text.head(path))
    cross, header, records = mapmaker.sections(path, is_older)
    words = " ".join(header[-1:] if is_older else header).split()
    if is_older:
        words = [*words[:2], "0", "0", *words[2:], "0"][:5]
    count, loci, _, _, traits = (stated_count(word, "a count", path) for word in [*words, *[""] * 5][:5])
    check_count(None if is_older else count, len(words[5:]), "individuals", "the header", path)
    types = _outbred_types(options) if cross == "cp" else _inbred_types(options)
    markers = MarkerRows(path)
    rest: list[mapmaker.Record] = []
    places: list[mapmaker.Record] = []
    for line, name, cells in records:
        stated = cells[0].upper() if cells else ""
        if stated in types and name.upper() != "CHROM":
            segregation, codes = types[stated]
            markers.add(name, line, codes, cells[1:], count, segregation)
        elif name.upper() in ("CHROM", "POS"):
            places.append((line, name.upper(), cells))
        elif len(markers.rows) < loci and len(cells) != count:
            raise InputError(
                f"{path}, line {line}: the marker {name[:60]!r} has the type {stated[:30]!r}. "
                f"Give it one of this cross's types: {' '.join(types)}."
            )
        else:
            rest.append((line, name, cells))
    check_count(loci, len(markers.rows), "markers with a type", "the header", path)
    check_count(traits, len(rest), "traits", "the header", path)
    return replace(
        markers.genotypes(words[5:] or None, cross),
        positions=_positions(mapmaker.trait_values(places, loci, path), path),
        phenotypes=phenotype_table(mapmaker.trait_values(rest, count, path)),
    )


def _inbred_types(options: ReadOptions) -> dict[str, tuple[str, Codes]]:
    return {name: ("", Codes(calls | {"-": MISSING}, options)) for name, calls in _INBRED.items()}


def _outbred_types(options: ReadOptions) -> dict[str, tuple[str, Codes]]:
    types = {}
    for name, (segregation, patterns) in _OUTBRED.items():
        calls = {"-": MISSING}
        for pattern, state in zip(patterns.split(), (AC, AD, BC, BD), strict=True):
            calls[pattern] = calls[pattern[::-1]] = calls.get(pattern, 0) | state
        types[name] = segregation, Codes(calls, replace(options, codes=None))
    return types


def _positions(lines: dict[str, list[str]], path: Path) -> pd.DataFrame | None:
    given = {name: [None if value in ("-", "NA") else value for value in values] for name, values in lines.items()}
    positions = pd.DataFrame({"contig": given["CHROM"]} if "CHROM" in given else {})
    if "POS" in given:
        positions["bp"] = pd.array([v and base_pair(v, f"{path}, *POS") for v in given["POS"]], dtype="Int64")
    return positions if given else None
