"""Writing csv in which no name turns into a spreadsheet formula."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

# Text that already starts with apostrophes gets one more, so that `unguarded` is an exact inverse.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_HARMLESS = re.compile(r"-+|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_NEEDS_QUOTES = re.compile(r"""["',\n\r]""")  # R takes a bare apostrophe for a quotation mark
_NEEDS_CARE = re.compile(r"""["',\n\r]|\0[=+\-@\t]""")
_ROWS_AT_ONCE = 100_000


def guarded(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would run it."""
    return "'" + text if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def csv_fields(texts: Iterable[str]) -> list[str]:
    """Each text guarded, and quoted where it must be."""
    fields = list(texts)
    if not _NEEDS_CARE.search("\0" + "\0".join(fields)):
        return fields
    return [
        '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in map(guarded, fields)
    ]


def column_fields(column: pd.Series, missing: str = "") -> list[str]:
    """A column as csv fields. Each distinct value is formatted once."""
    codes, values = pd.factorize(column)
    distinct = values.to_numpy()
    fields = distinct.astype(str).tolist() if distinct.dtype.kind in "biuf" else csv_fields(map(str, distinct))
    return np.array([*fields, missing], object)[codes].tolist()


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str], missing: str = "") -> None:
    """Write `table` as UTF-8 csv without its index. Round the numbers first: they are written in full."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(",".join(csv_fields(map(str, table.columns))) + "\n")
        for start in range(0, len(table), _ROWS_AT_ONCE):
            block = table.iloc[start : start + _ROWS_AT_ONCE]
            columns = [column_fields(column, missing) for _, column in block.items()]
            file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")
