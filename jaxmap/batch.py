"""Many data sets in one call, sharing one compile."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from jaxmap.chains.shapes import sharing_shapes
from jaxmap.errors import InputError
from jaxmap.fitted.fit import Fit
from jaxmap.pipeline import fit

_SUMMED_UP = ("cross", "individuals", "used", "markers", "placed", "length", "miscoding", "converged")


class Batch(NamedTuple):
    fits: dict[str, Fit]
    """Of the data sets that could be fitted."""
    table: pd.DataFrame
    """One row for every data set. `problem` says why one has no fit."""


def attempts(jobs: Mapping[str, Callable[[], Fit]]) -> Iterator[tuple[dict[str, Any], Fit | None]]:
    """Each job's row of the table, and its fit. Bad input to one does not stop the others."""
    with sharing_shapes():
        for name, job in jobs.items():
            try:
                result = job()
            except (InputError, OSError) as error:
                yield {"name": name, "problem": str(error)}, None
            else:
                figures = {column: result.summary[column] for column in _SUMMED_UP}
                yield {"name": name, **figures, "groups": len(result.summary["groups"]), "problem": ""}, result


def table_of(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["name", "groups", *_SUMMED_UP, "problem"]).convert_dtypes()


def fit_many(
    datasets: Mapping[str, Any] | Iterable[Any], key: Any, *, checkpoint: str | Path | None = None, **options: Any
) -> Batch:
    """Fit each data set as `jaxmap.fit` would with these options. Those of a sequence are named "0", "1" and so on.

    They are padded alike, so a result differs from that of a lone fit by Monte Carlo error.
    """
    named = datasets.items() if isinstance(datasets, Mapping) else enumerate(datasets)
    jobs = {
        str(name): partial(fit, M, key, checkpoint=Path(checkpoint, str(number)) if checkpoint else None, **options)
        for number, (name, M) in enumerate(named)
    }
    results = list(attempts(jobs))
    fits = {row["name"]: result for row, result in results if result is not None}
    return Batch(fits, table_of(row for row, _ in results))
