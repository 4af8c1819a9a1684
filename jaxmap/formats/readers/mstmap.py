"""MSTmap's input file, with or without its header."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from jaxmap.errors import InputError
from jaxmap.formats import limits, text
from jaxmap.formats.marker_rows import Codes, MarkerRows, check_count, content, selfed_cross, stated_count
from jaxmap.formats.options import ReadOptions
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, Genotypes

_CALLS = {"A": AA, "B": BB, "X": AB, "AB": AB, "H": AB, "U": MISSING, "-": MISSING, "_": MISSING}
_THRESHOLDS = (
    "cut_off_p_value",
    "no_map_dist",
    "no_map_size",
    "missing_threshold",
    "estimation_before_clustering",
    "detect_bad_data",
    "objective_function",
)
_KEYS = ("population_type", "population_name", "distance_function", *_THRESHOLDS)
_SETTING = re.compile(
    rf"({'|'.join(_KEYS)}|number_of_loci|number_of_individual)s?(?:\s*[:=]\s*|\s+)(\S+)".replace("_", "[_ -]"), re.I
)


def recognises(path: Path, head: str) -> bool:
    lines = [line for _, line in content(head.splitlines()) if line[0] not in "#;"]
    if sum(len(_SETTING.findall(line)) for line in lines[:16] if _SETTING.match(line)) > 1:
        return True
    cells = {cell for line in lines[1:-1] for cell in line.upper().split()[1:]}
    return bool(cells) and lines[0].split()[0].lower() == "locus_name" and cells <= _CALLS.keys()


def read(path: Path, options: ReadOptions) -> Genotypes:
    lines = (
        (number, line) for number, line in content(text.lines(path, 2 * limits.MAX_INDIVIDUALS)) if line[0] not in "#;"
    )
    settings, individuals = _header(lines)
    loci, count = (
        stated_count(settings[key], key, path) if key in settings else None
        for key in ("number_of_loci", "number_of_individual")
    )
    codes = Codes(_CALLS, options)
    markers = MarkerRows(path)
    name, start, cells = None, 0, []
    for number, line in lines:
        words = line.split()
        if name is None and count and len(individuals) < count and not all(map(codes.knows, words[1:3] or ["?"])):
            individuals += words  # line breaks mean nothing to MSTmap
        elif name is not None and len(cells) + len(words) <= len(individuals) and codes.knows(words[0]):
            cells += words
        else:
            if name is None:
                check_count(count, len(individuals), "individuals", "number_of_individual", path)
            else:
                markers.add(name, start, codes, cells, len(individuals))
            name, start, cells = words[0], number, words[1:]
    if name is not None:
        markers.add(name, start, codes, cells, len(individuals))
    check_count(loci, len(markers.rows), "markers", "number_of_loci", path)
    cross = _cross(settings.get("population_type"), markers)
    return replace(markers.genotypes(individuals, cross), notes=_notes(settings, cross, options))


def _header(lines: Iterator[tuple[int, str]]) -> tuple[dict[str, str], list[str]]:
    """The settings, and the names on the line that follows them."""
    settings: dict[str, str] = {}
    for _, line in lines:
        if _SETTING.match(line):
            settings |= {re.sub("[ -]", "_", key.lower()): value for key, value in _SETTING.findall(line)}
        elif settings or line.lower().startswith("locus_name"):
            return settings, line.split()[1:]
    return settings, []


def _cross(population: str | None, markers: MarkerRows) -> str | None:
    if population is None:
        return None
    if match := re.fullmatch(r"RIL([2-9]|[1-9]\d)", population.upper()):
        return selfed_cross(int(match[1]), markers.rows)
    if population.upper() not in ("DH", "RIL", "BC", "ARIL"):  # the last two are ASMap's
        raise InputError(
            f"{markers.path}: population_type is {population!r}. Write DH, or RIL2 for an F2, RIL6 for an F6."
        )
    return population.lower().removeprefix("a")


def _notes(settings: dict[str, str], cross: str | None, options: ReadOptions) -> tuple[str, ...]:
    notes = []
    if cross and not options.cross:
        advice = " MSTmap writes DH for any two-state cross: give --cross if it is bc or ril." if cross == "dh" else ""
        notes.append(f"population_type {settings['population_type']} applies, as the cross {cross}.{advice}")
    if function := settings.get("distance_function"):
        notes.append(f"distance_function is not applied; for the same scale, give --map-function {function.lower()}.")
    if unused := [key for key in _THRESHOLDS if key in settings]:
        notes.append(f"Groups and errors are learned from the data, so these do not apply: {', '.join(unused)}.")
    return tuple(notes)
