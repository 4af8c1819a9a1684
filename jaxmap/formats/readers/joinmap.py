"""JoinMap's locus genotype file, `.loc`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from jaxmap.errors import InputError
from jaxmap.formats import limits, text
from jaxmap.formats.marker_rows import (
    CALL_OF_LETTER,
    Codes,
    MarkerRows,
    check_count,
    content,
    selfed_cross,
    stated_count,
)
from jaxmap.formats.options import ReadOptions
from jaxmap.genetics.crosses import LAST_SELFED
from jaxmap.genetics.genotypes import MISSING, OUTBRED_CALLS, Genotypes

_SETTING = re.compile(r"\b(name|popt|nloc|nind)\s*=\s*(\S*)", re.I)
_TRAILER = re.compile(r"individual\s+names\s*:?", re.I)
_ATTRIBUTE = re.compile(r"<([\w-]{0,9})>|\{[01-]{1,2}\}|\([a-z,+ -]{1,40}\)", re.I)
_OLD_TYPES = {"abxac": ("efxeg", "efg"), "abxab": ("hkxhk", "hk"), "abxaa": ("lmxll", "lm"), "aaxab": ("nnxnp", "np")}
_FOUNDERS = re.compile(r"[a-d-]{2}x[a-d-]{2}")  # Stacks writes their calls where JoinMap wants no type
_CROSSES = {"BC1": "bc", "F2": "f2", "DH": "dh", "DH1": "dh", "HAP": "hap", "HAP1": "hap", "CP": "cp", "DH2": None}

Locus = tuple[int, str, str, list[str]]
"""Line, name, segregation type and cells."""


def recognises(path: Path, head: str) -> bool:
    lines = [line for _, line in content(head.splitlines(), ";")]
    if any(_SETTING.match(line) and re.search(r"(popt|nloc|nind)\s*=", line, re.I) for line in lines[:8]):
        return True
    return bool(lines and re.match(r"[^\s,]+\s+<\w\wx\w\w>\s+[^\s,]", lines[0], re.I))


def read(path: Path, options: ReadOptions) -> Genotypes:
    settings, body, trailer = _sections(path)
    population = settings.get("popt", "CP").upper()
    loci, count = (stated_count(settings[key], key, path) if key in settings else None for key in ("nloc", "nind"))
    codes = _outbred_codes(options) if population == "CP" else {"": _inbred_codes(options)}
    markers = MarkerRows(path)
    for line, name, stated, cells in _loci(body, count, codes.get("")):
        stated = "" if population != "CP" and _FOUNDERS.fullmatch(stated) else stated
        if stated not in codes:
            expected = f"one of <{'> <'.join(OUTBRED_CALLS)}>" if population == "CP" else "none, unless popt = CP"
            raise InputError(
                f"{path}, line {line}: the locus {name[:60]!r} has the segregation type <{stated}>. "
                f"Give it {expected}, and check popt in the header."
            )
        count = len(cells) if count is None else count
        markers.add(name, line, codes[stated], cells, count, _OLD_TYPES.get(stated, (stated,))[0])
    check_count(loci, len(markers.rows), "loci", "nloc", path)
    individuals = trailer if len(trailer) == count else " ".join(trailer).split()
    if individuals:
        check_count(count, len(individuals), "individuals", "nind", path)
    genotypes = markers.genotypes(individuals or None, _cross(population, markers))
    if genotypes.cross is None and options.cross is None:
        genotypes = replace(genotypes, notes=(f"popt = {population} has no exact model: give the nearest --cross.",))
    return genotypes


def _sections(path: Path) -> tuple[dict[str, str], list[tuple[int, str]], list[str]]:
    settings: dict[str, str] = {}
    body: list[tuple[int, str]] = []
    lines = content(text.lines(path, 2 * limits.MAX_INDIVIDUALS), ";")
    for number, line in lines:
        if _SETTING.match(line):
            if "popt" in settings and "nloc" in settings and "nind" in settings and body:
                raise InputError(f"{path}, line {number}: a second header starts. Give one population in a file.")
            settings |= {key.lower(): value for key, value in _SETTING.findall(line)}
            body.clear()  # a title
        elif trailer := _TRAILER.match(line):
            names = [line[trailer.end() :].strip(), *(name for _, name in lines)]
            return settings, body, list(filter(None, names))
        else:
            body.append((number, line))
    return settings, body, []


def _loci(body: list[tuple[int, str]], count: int | None, inbred: Codes | None) -> Iterator[Locus]:
    """Calls may wrap over lines, so a locus ends when it is full or the next line does not start with calls."""
    start, name, stated = 0, "", ""
    cells: list[str] = []
    for number, line in body:
        types = "".join(_ATTRIBUTE.findall(line)).lower()
        words = _ATTRIBUTE.sub(" ", line).split()
        if not words:
            stated = stated or types
            continue
        if _ATTRIBUTE.match(line):
            continues = True
        elif inbred is None:
            continues = not types and len(words[0]) == 2
        else:
            continues = inbred.knows(words[0]) or all(map(inbred.knows, words[0]))
        if not (start and continues and (count is None or len(cells) < count)):
            if start:
                yield start, name, stated, cells
            # The name is cut off before attributes are sought, since it may have brackets of its own.
            name, *rest = re.split(r"\s+|(?=<\w\wx\w\w>)", line, maxsplit=1)
            start, stated, cells, words = number, "", [], _ATTRIBUTE.sub(" ", "".join(rest)).split()
        stated = stated or types
        if inbred is not None and sum(map(len, words)) > len(words):
            words = [cell for word in words for cell in ([word] if inbred.knows(word) else word)]
        cells += words
    if start:
        yield start, name, stated, cells


def _inbred_codes(options: ReadOptions) -> Codes:
    return Codes({letter.lower(): call for letter, call in CALL_OF_LETTER.items()} | {".": 0, "u": 0}, options)


def _outbred_codes(options: ReadOptions) -> dict[str, Codes]:
    types = dict(OUTBRED_CALLS)
    for old, (new, letters) in _OLD_TYPES.items():
        renamed = str.maketrans(letters, "abc"[: len(letters)])
        types[old] = {code.translate(renamed): call for code, call in OUTBRED_CALLS[new].items()}
    missing = dict.fromkeys(("--", "..", "uu", "-"), MISSING)
    return {
        name: Codes(calls | {code[::-1]: call for code, call in calls.items()} | missing, replace(options, codes=None))
        for name, calls in types.items()
    }


def _cross(population: str, markers: MarkerRows) -> str | None:
    """None for a type that JoinMap knows and no cross here models."""
    if population in _CROSSES:
        return _CROSSES[population]
    if match := re.fullmatch(r"RI([2-9]|[1-9]\d)", population):
        return selfed_cross(int(match[1]), markers.rows)
    # In the next two, the number after F counts selfings.
    if match := re.fullmatch(r"BC[AB]([1-9]\d?)F(\d\d?)", population):
        backcrosses, generation = int(match[1]), min(int(match[2]) + 1, LAST_SELFED)
        if backcrosses > 9:
            return None
        return f"bc{backcrosses}f{generation}" if generation > 1 else f"bc{backcrosses}".removesuffix("1")
    if match := re.fullmatch(r"IM([2-9]|[1-9]\d)F(\d\d?)", population):
        generation, selfings = int(match[1]), int(match[2])
        selfed = selfed_cross(2 + selfings, markers.rows)
        if generation == 2:
            return selfed
        if selfed == "ril":
            return f"iril{generation}"
        return None if selfings else f"ail{generation}"
    raise InputError(
        f"{markers.path}: popt is {population[:30]!r}. Write one of {', '.join(_CROSSES)}, RIx, BCpxFy or IMxFy."
    )
