"""PLINK's file sets: bed with bim and fam, ped with map, and tped with tfam. Its `.raw` is a table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.formats import limits, paired, pedigree, text
from jaxmap.formats.cells import BLOCK_CELLS, CellCollector, Cells, number
from jaxmap.formats.codes import Decoder
from jaxmap.formats.marker_rows import AS_BLANKS, base_pair, check_count, content
from jaxmap.formats.options import ReadOptions
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, Genotypes

_BED_START = "l\x1b"
_SETS = {".bed": (".bim", ".fam"), ".ped": (".map",), ".tped": (".tfam",)}
_HEADING = re.compile(r"#|(fid|famid|family)\s+(iid|id|individual)\s", re.I)
_PED_LINE = re.compile(  # two bases where the parents would be are a marker's alleles
    r"\S+\s+(\S+)\s+(?![ACGT]\s+[ACGT]\s)(0\s+0|\S*[^012\s]\S*\s+\S+)\s+(?:[012]|-9)\s+[-+.\deNA]+(?:\s+\S{1,4}){2}"
)


def recognises(path: Path, head: str) -> bool:
    if head.startswith(_BED_START) or _suffix(path) in (".ped", ".tped") or len(named_files(path)) > 1:
        return True
    # A ped file under another name: distinct individuals, with few pairs of parents.
    first = head.splitlines()[:-1][:30]
    if first and any(
        line.startswith("#") and len(line.lstrip("#").split()) == len(first[-1].split()) for line in first
    ):
        return False  # a table whose header is written as a comment
    lines = [_PED_LINE.match(line) for _, line in content(first, "#")]
    parents = {match[1]: match[2] for match in lines if match}
    return len(lines) == len(parents) >= 10 and len(set(parents.values())) <= len(lines) // 3


def named_files(path: Path) -> list[Path]:
    """If `path` belongs to a set, all its files."""
    path = _calls_file(path)
    return [path, *filter(None, (_beside(path, suffix) for suffix in _SETS.get(_suffix(path), ())))]


def read(path: Path, options: ReadOptions) -> Genotypes:
    path = _calls_file(path)
    is_bed = _suffix(path) == ".bed" or text.head(path).startswith(_BED_START)
    if is_bed:
        markers, samples = _columns(_needed(path, ".bim"), (6,))[:4], _columns(_needed(path, ".fam"), (6,))
    elif _suffix(path) == ".tped":
        samples = _columns(_needed(path, ".tfam"), (6,))
        markers, cells = _text(path, 4, len(samples[0]))
        cells = cells.transposed()
    else:
        listed = _beside(path, ".map")
        markers = _columns(listed, (3, 4)) if listed else []
        samples, cells = _text(path, 6, len(markers[0]) if markers else None)
    names, family, phenotypes = pedigree.from_linkage(samples)
    marker_names, positions, notes = (
        _markers(markers, path)
        if markers
        else (
            text.numbered("m", cells.indices.shape[1]),
            None,
            ("No .map file lies beside it, so markers are numbered.",),
        )
    )
    limits.check_size(len(names), len(marker_names), path)
    blank = Genotypes(
        np.zeros((0, 0), np.int8),
        marker_names,
        names,
        positions=positions,
        phenotypes=phenotypes,
        pedigree=family,
        notes=notes,
        source=str(path),
    )
    if is_bed:
        return replace(blank, calls=_bed(path, len(names), len(marker_names)))
    options = pedigree.with_parents(options, family, names)
    decoder = Decoder(cells, options, lambda row, column: f"{path}, {names[row]} at {marker_names[column]}")
    return decoder.by_name(blank)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _beside(path: Path, suffix: str) -> Path | None:
    stem = Path(re.sub(r"(?i)\.gz$", "", path.name)).stem
    names = (f"{stem}{ending}{packed}" for ending in (suffix, suffix.upper()) for packed in ("", ".gz"))
    return next(filter(Path.is_file, map(path.with_name, names)), None)


def _calls_file(path: Path) -> Path:
    """Any file of a set stands for it."""
    found = (_beside(path, suffix) for suffix, others in _SETS.items() if _suffix(path) in others)
    return next(filter(None, found), path)


def _needed(path: Path, suffix: str) -> Path:
    if (file := _beside(path, suffix)) is None:
        raise InputError(f"{path}: PLINK's {suffix} file of the same name must lie beside it. Copy it there.")
    return file


def _lines(path: Path, most_cells: int | None = None) -> Iterator[tuple[int, str]]:
    """Blanks separate the fields, or else whatever a spreadsheet has put in their place."""
    for row, line in content(text.lines(path, most_cells)):
        line = line if len(line.split(None, 2)) > 2 else line.translate(AS_BLANKS).strip()
        if line and not _HEADING.match(line):
            yield row, line


def _columns(path: Path, widths: tuple[int, ...]) -> list[list[str]]:
    columns: list[list[str]] = []
    for row, line in _lines(path):
        fields = line.split()
        columns = columns or [[] for _ in fields[: max(widths)]]
        if len(fields) not in widths or len(fields) != len(columns):
            raise InputError(
                f"{path}, line {row}: has {len(fields):,} columns, and PLINK writes {max(widths)}. Correct it."
            )
        limits.check_size(0, len(columns[0]), path)
        for column, field in zip(columns, fields, strict=True):
            column.append(field)
    if not columns:
        raise InputError(f"{path}: is empty. Copy it again.")
    return columns


def _markers(columns: list[list[str]], path: Path) -> tuple[np.ndarray, pd.DataFrame | None, tuple[str, ...]]:
    """PLINK writes 0 for an unknown chromosome or position."""
    chromosomes, names, *given, bp = columns
    placed = [None if chromosome == "0" else chromosome for chromosome in chromosomes]
    places = [
        base_pair(at.removeprefix("-"), f"{path}, {name[:60]}") or None for name, at in zip(names, bp, strict=True)
    ]
    positions = pd.DataFrame({"chrom": placed, "contig": placed, "bp": np.array(places, float)})
    if given and (distances := np.array(list(map(number, given[0])), float)).any():
        positions["cM"] = distances
    unique, notes = text.site_names(names, chromosomes, bp)
    return unique, positions.dropna(axis=1, how="all") if positions.notna().any(axis=None) else None, notes


def _text(path: Path, lead: int, calls: int | None) -> tuple[list[list[str]], Cells]:
    """The `lead` first columns, and the calls. One is two alleles, or their two letters as one word."""
    lines = _lines(path, 2 * limits.MAX_MARKERS)
    first = next(lines, (0, ""))
    words = first[1].split()[lead:]
    width = len(words)
    compound = width == calls if calls else all(len(word) == 2 and not word.isdecimal() for word in words[:200])
    if not width or not (compound or width == 2 * (calls or width // 2)):
        raise InputError(
            f"{path}, line {first[0]}: has {width + lead:,} columns, where PLINK writes {lead} and then two for "
            f"each call{f', of which its other file lists {calls:,}' if calls else ''}. Give files of one set."
        )
    columns: list[list[str]] = [[] for _ in range(lead)]
    collector, block = CellCollector(width, lambda *_: str(path), most_unknown=None), []
    for row, line in chain([first], lines):
        fields = line.split()
        check_count(width + lead, len(fields), f"columns in line {row}", "the first line", path)
        for column, field in zip(columns, fields, strict=False):
            column.append(field)
        block.append(" ".join(fields[lead:]))
        if len(block) * width >= BLOCK_CELLS:
            limits.check_size(min(len(columns[0]), width // 2), max(len(columns[0]), width // 2), path)
            collector.add_text(block, " ")
            block.clear()
    if block:
        collector.add_text(block, " ")
    cells = collector.finish()
    return columns, cells.recoded(["/".join(code) for code in cells.codes]) if compound else paired.joined(cells, 1)


def _bed(path: Path, individuals: int, markers: int) -> np.ndarray:
    """A is the second allele of the bim file, which PLINK takes for the reference."""
    from bed_reader import open_bed

    try:
        with open_bed(path.resolve(), individuals, markers) as bed:  # a path, unlike text, is never taken for a URL
            calls = bed.read(dtype="int8", order="C")
    except (ValueError, OSError) as error:
        raise InputError(
            f"{path}: is not PLINK's bed file of the {individuals:,} samples and {markers:,} markers that its fam and "
            f"bim files list ({error}). If it is cut short, copy it again."
        ) from None
    call_of_dose = np.full(256, MISSING, np.int8)
    call_of_dose[:3] = AA, AB, BB
    for row in calls:
        row[:] = call_of_dose[row.view(np.uint8)]
    return calls
