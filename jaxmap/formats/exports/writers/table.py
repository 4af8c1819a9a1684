"""The plain table: a row for each individual and a column for each marker."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from jaxmap.formats.exports import Needs, outbred
from jaxmap.formats.exports.family import ExportedFamily
from jaxmap.genetics.genotypes import LETTERS
from jaxmap.runtime.spreadsheet import column_fields, csv_fields

SUFFIX, NEEDS = ".csv", Needs.CALLS
LETTER_OF_CALL = np.array([LETTERS.get(call, "-") for call in range(16)], object)


def write(family: ExportedFamily, path: Path) -> None:
    markers = family.map["marker"]
    if family.genotypes.segregation is not None or family.map["segregation"].notna().any():
        calls, types = outbred.typed_calls(family)
        kept = outbred.of_known_type(family, types)
        kinds = pd.Index(list(outbred.CODES)).get_indexer(outbred.codable_types(family, calls, types)[kept])
        codes, markers = np.stack(list(outbred.CODES.values())), markers[kept]
        rows = (codes[kinds, row[kept]] for row in calls)
    else:
        rows = (LETTER_OF_CALL[row] for row in family.phased())
    write_rows(path, family.phenotypes()[["id"]], markers, rows)
    if family.genotypes.phenotypes is not None:
        family.notes.append("A plain table holds no phenotypes; --to rqtl keeps them.")


def write_rows(
    path: Path,
    leading: pd.DataFrame,
    markers: Iterable[str],
    rows: Iterable[np.ndarray],
    under_header: Sequence[pd.Series] = (),
) -> None:
    """A csv of the `leading` columns and then each row's codes, with further lines about the markers on top."""
    starts = map(",".join, zip(*(column_fields(column, "NA") for _, column in leading.items()), strict=True))
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(",".join(csv_fields([*map(str, leading.columns), *markers])) + "\n")
        for line in under_header:
            file.write("," * leading.shape[1] + ",".join(column_fields(line)) + "\n")
        for start, row in zip(starts, rows, strict=True):
            file.write(f"{start},{','.join(row.tolist())}\n")
