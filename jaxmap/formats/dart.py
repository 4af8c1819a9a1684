"""What the cells of a DArT report mean, which its markers' names and its values tell."""

from __future__ import annotations

import re

import numpy as np

from jaxmap.errors import InputError
from jaxmap.formats import paired
from jaxmap.formats.cells import Cells
from jaxmap.formats.evidence import capped_reads
from jaxmap.formats.options import ReadOptions
from jaxmap.formats.scan import Side
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import AA, AB, BB, NOT_AA

_ALLELE_ID = re.compile(r"\d+\|F\|\d")
_CALL_OF_ROWS = {"1/0": "AA", "1/1": "AB", "0/1": "BB"}


def has_dart_names(markers: Side) -> bool:
    return all(map(_ALLELE_ID.match, markers.labels[:: len(markers.places) // 20 + 1]))


def has_two_rows(cells: Cells, markers: Side, source: str) -> bool:
    """Whether each SNP has a row for its reference allele and one for the other, of presence or of read counts."""
    values = _values(cells)
    names = markers.labels
    if not values or max(values) == 2:
        return False
    clones = [name.partition("|")[0] for name in names]
    odd = next((index for index in range(0, len(names), 2) if clones[index : index + 2] != [clones[index]] * 2), None)
    if odd is not None and 0.3 < sum("|0--" in name for name in names) / len(names) < 0.7:
        raise InputError(
            f"{source}, {markers.describe(odd)}: this DArT report has two rows for each SNP, but that one's other row "
            "does not follow it. Keep both rows of a SNP together, in DArT's order."
        )
    return odd is None


def joined(cells: Cells, markers: Side) -> tuple[Cells | np.ndarray, Side]:
    """With individuals in rows: the calls of a two-row report, or its reads."""
    names = markers.labels
    markers = paired.halved(markers, names[1::2])
    if max(_values(cells)) > 1:
        counts = cells.through([int(code) if code.isdecimal() else 0 for code in cells.codes], np.uint16)
        return capped_reads(counts.reshape(len(counts), -1, 2)), markers
    cells = paired.joined(cells, 1)
    known = {"0", "1", "-", "X", "NA", "."}  # neither allele is a null, and one alone says too little
    codes = [_CALL_OF_ROWS.get(code, "-" if set(code.split("/")) <= known else code) for code in cells.codes]
    return cells.recoded(codes), markers


def coding(cells: Cells, markers: Side, options: ReadOptions) -> dict[str, int]:
    """Of a one-row report. SilicoDArT scores only whether a fragment is there."""
    if _values(cells) - {0, 1} or any(">" in name for name in markers.labels[:20]):
        return {"0": AA, "2": AB, "1": BB}
    is_homozygous = options.cross is not None and cross_named(options.cross).doses == (0, 2)
    return {"0": AA, "1": BB if is_homozygous else NOT_AA}


def _values(cells: Cells) -> set[int]:
    return {int(code) for code, n in zip(cells.codes, cells.counts, strict=True) if n and code.isdecimal()}
