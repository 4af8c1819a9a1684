"""The samples and records of a VCF or BCF file. Types in the header are not used, as they are often wrong or absent."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import limits, text

_FIXED = 9


class Record(NamedTuple):
    name: str
    contig: str | None
    bp: int | None
    alleles: str
    """REF and each ALT, between commas."""
    failed: str | None
    """The filters that the site failed."""
    keys: str
    cells: str
    place: str


def is_bcf(head: str) -> bool:
    return head.startswith("BCF\x02")


def samples_and_records(path: Path) -> tuple[np.ndarray, Iterator[Record]]:
    lines = _bcf_lines(path) if is_bcf(text.head(path)) else _vcf_lines(path)
    header = next((line for _, line in lines if line[:6].upper() == "#CHROM"), None)
    if header is None:
        raise InputError(f"{path}: has no #CHROM line to name its samples. Give the VCF with its header.")
    if (samples := header.count("\t") + 1 - _FIXED) < 1:
        raise InputError(f"{path}: has no sample columns. Give a tab-separated VCF with the family's genotypes.")
    limits.check_size(samples, 0, path)

    def records() -> Iterator[Record]:
        for place, line in lines:
            if line and line[0] != "#":
                yield _record(line, samples, place)
            elif line[:6].upper() == "#CHROM" and line != header:
                raise InputError(f"{place}: a second header names other samples. Use bcftools merge.")

    return text.sample_names(map(str.strip, header.split("\t")[_FIXED:]), path), records()


def _record(line: str, samples: int, place: str) -> Record:
    columns = line.count("\t") + 1
    if columns != _FIXED + samples:
        raise InputError(
            f"{place}: has {columns} tab-separated columns, but the #CHROM line has {_FIXED + samples}. "
            "The file is cut short or damaged: copy or write it again."
        )
    contig, bp, name, ref, alt, _, failed, _, keys, cells = line.split("\t", _FIXED)
    if bp != "." and not (bp.isdecimal() and len(bp) < 19):
        raise InputError(f"{place}: POS is {bp[:30]!r}, not a whole number. Correct it.")
    nowhere = contig == "." or contig == bp == "0"  # as callers write that work without an assembly
    return Record(
        name if name not in (".", "") else contig if bp == "." else f"{contig}_{bp}",
        None if nowhere else contig,
        None if nowhere or bp == "." else int(bp),
        ref.replace(",", "") if alt == "." else f"{ref.replace(',', '')},{alt}",
        None if failed.upper() in (".", "PASS", "", "0") else failed,
        keys,
        cells,
        place,
    )


def _vcf_lines(path: Path) -> Iterator[tuple[str, str]]:
    source = str(path)
    return ((f"{source}, line {number}", line.strip()) for number, line in enumerate(text.lines(path), 1))


def _bcf_lines(path: Path) -> Iterator[tuple[str, str]]:
    """As htslib would write them in a VCF."""
    try:
        from cyvcf2.cyvcf2 import VCF, set_htslib_log_level
    except ImportError:
        raise InputError(
            f"{path}: BCF needs the package cyvcf2, which does not exist for Windows. "
            "Give the file as VCF: bcftools view -Oz converts it."
        ) from None
    set_htslib_log_level(0)
    source = str(path)
    # htslib overlooks some damage, so gzip checks the sums first.
    with text.open_bytes(path) as stream:
        while stream.read(2**22):
            limits.check_unpacked(stream.tell(), path)
    try:
        reader = VCF(str(path.resolve()))  # an absolute path is never taken for a URL
        try:
            yield source, reader.raw_header.rstrip().rpartition("\n")[2]
            for number, record in enumerate(reader, 1):
                yield f"{source}, record {number}", str(record).strip()
        finally:
            reader.close()
    except Exception:  # cyvcf2 raises nothing narrower
        raise InputError(f"{path}: the BCF file is damaged or cut short. Copy or write it again.") from None
