"""Many data sets in one call, sharing one compile. A batch that is repeated skips those that it finished."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from hashlib import file_digest
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from jaxmap.api.fit import Fit, load
from jaxmap.api.job import Job, Options, job_of
from jaxmap.api.pipeline import build, run
from jaxmap.errors import InputError
from jaxmap.inference import shapes
from jaxmap.runtime.checkpoint import run_digest
from jaxmap.runtime.parallel import is_first_process
from jaxmap.runtime.staging import Files, staged

_log = logging.getLogger(__name__)

RECEIPT = "finished.json"
_SUMMED_UP = ("cross", "individuals", "used", "markers", "placed", "length", "miscoding", "converged")


class Batch(NamedTuple):
    fits: dict[str, Fit]
    """Of the data sets that could be fitted."""
    table: pd.DataFrame
    """One row for every data set. `problem` says why one has no map."""


def _checksum(path: Path) -> str:
    with open(path, "rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _receipt(folder: Path, identity: str) -> dict[str, Any] | None:
    """The folder's receipt, if it is for this run and the files that it lists are as they were."""
    try:
        receipt = json.loads((folder / RECEIPT).read_bytes())
        if receipt["run"] != identity:
            return None
        is_intact = all(_checksum(folder / name) == checksum for name, checksum in receipt["files"].items())
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return receipt if is_intact else None


def build_once(job: Job, folder: Path, progress: bool | None = None, protected: Files = ()) -> Fit:
    """`build`, unless `folder` already holds what it would write.

    Padding changes the random stream. So the shapes that earlier data sets left in use are part of the run, and a
    data set that is skipped must leave those that it did when it was fitted.
    """
    in_use = shapes.shapes_in_use()
    identity = run_digest([job.identity, job.genotypes.source, job.genotypes.notes, in_use])
    if (receipt := _receipt(folder, identity)) is not None:
        in_use[:] = map(shapes.Shape._make, receipt["shapes"])
        return load(folder)
    result = build(job, folder, progress, protected)
    if is_first_process():
        files = {file.name: _checksum(file) for file in folder.iterdir() if file.is_file() and file.name != RECEIPT}
        with staged(folder, protected) as stage:
            (stage / RECEIPT).write_text(json.dumps({"run": identity, "shapes": in_use, "files": files}) + "\n")
    return result


def attempts(jobs: Mapping[str, Callable[[], Fit]]) -> Iterator[tuple[dict[str, Any], Fit | None]]:
    """Each job's row of the table, and its fit. One that fails does not stop the others."""
    with shapes.sharing_shapes():
        for name, job in jobs.items():
            try:
                result = job()
            except (InputError, OSError) as error:
                yield {"name": name, "problem": str(error)}, None
            except Exception as error:  # or else no repeat of the batch would ever get past this data set
                _log.exception("%s failed", name)
                yield {"name": name, "problem": f"jaxmap failed with {error!r}."}, None
            else:
                figures = {column: result.summary[column] for column in _SUMMED_UP}
                problem = "" if result.groups else "No markers are linked, so the map is empty."
                yield {"name": name, **figures, "groups": len(result.groups), "problem": problem}, result


def table_of(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["name", "groups", *_SUMMED_UP, "problem"]).convert_dtypes()


def fit_many(
    datasets: Mapping[str, Any] | Iterable[Any],
    key: Any,
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Batch:
    """Fit each data set as `jaxmap.fit` would with these options. Those of a sequence are named "0", "1" and so on.

    They are padded alike, so a result differs from that of a lone fit by Monte Carlo error. With `checkpoint`, each
    is saved in a numbered folder inside it, and the same call reads it back instead of fitting it again.
    """
    chosen = Options(**options)

    def one(number: int, M: Any) -> Fit:
        job = job_of(M, key, chosen)
        return run(job, progress) if checkpoint is None else build_once(job, Path(checkpoint, str(number)), progress)

    named = datasets.items() if isinstance(datasets, Mapping) else enumerate(datasets)
    results = list(attempts({str(name): partial(one, number, M) for number, (name, M) in enumerate(named)}))
    fits = {row["name"]: result for row, result in results if result is not None}
    return Batch(fits, table_of(row for row, _ in results))
