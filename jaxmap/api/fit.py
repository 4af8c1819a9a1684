"""What `fit` returns, and `load`."""

from __future__ import annotations

import json
import os
from functools import partial
from pathlib import Path

import pandas as pd

from jaxmap.report.page import write_report
from jaxmap.results import methods
from jaxmap.results.estimate import Estimate
from jaxmap.results.findings import findings
from jaxmap.results.groups_table import FIRST_COLUMNS, groups_table
from jaxmap.results.markup import as_html
from jaxmap.results.order_queries import order_probabilities
from jaxmap.results.storage import FILE, read_fields, saved_tables, write_fit
from jaxmap.results.verdict import describe
from jaxmap.runtime.parallel import in_parallel, is_first_process
from jaxmap.runtime.spreadsheet import write_csv
from jaxmap.runtime.staging import Files, is_among, spared, staged


class Fit(Estimate):
    """A map with its posterior, which prints its verdict and can be saved."""

    def __repr__(self) -> str:
        return describe(self.summary, findings(self))

    def _repr_html_(self) -> str:
        return as_html(self.summary, findings(self))

    @property
    def groups_table(self) -> pd.DataFrame:
        """The table of `groups.csv`."""
        return groups_table(self)

    @property
    def methods(self) -> str:
        """The text of `methods.txt`."""
        return methods.methods(self)

    def save(self, folder: str | os.PathLike[str], protected: Files = ()) -> None:
        """Write the tables, `summary.json`, `methods.txt`, `report.html` and `fit.npz`, which `jaxmap.load` reads.

        Nothing in `folder` changes until all are complete. Tables that belong to an earlier fit there then go.
        Neither the source of the genotypes nor any `protected` file is overwritten.
        """
        if not is_first_process():
            return
        tables = {"map": self.map, "individuals": self.individuals, **self.tables, "orders": order_probabilities(self)}
        outdated = set(saved_tables(folder)) - set(tables)
        protected = [self.genotypes.source, *protected]
        with staged(folder, protected) as stage:
            writers = [partial(write_report, self, stage / "report.html"), partial(write_fit, self, stage / FILE)]
            writers += [partial(write_csv, table, stage / f"{name}.csv") for name, table in tables.items()]
            # Users have files of their own by these two names, such as the table that they give as `groups=`.
            groups = spared(Path(folder) / "groups.csv", ",".join(FIRST_COLUMNS), protected)
            write_csv(self.groups_table, stage / groups)
            paragraph = spared(Path(folder) / "methods.txt", methods.OPENING, protected)
            (stage / paragraph).write_text(self.methods, encoding="utf-8", errors="replace")
            in_parallel(lambda write: write(), writers)
            (stage / "summary.json").write_text(json.dumps(self.summary, indent=2) + "\n", encoding="utf-8")
        for name in outdated:
            if not is_among(file := Path(folder) / f"{name}.csv", protected):
                file.unlink(missing_ok=True)


def load(folder: str | os.PathLike[str]) -> Fit:
    """The fit that `Fit.save` or `jaxmap build` wrote to `folder`."""
    return Fit(**read_fields(folder))
