"""What `fit` returns, and `load`."""

from __future__ import annotations

import json
import os
from functools import partial
from pathlib import Path

from jaxmap.report.figures.catalogue import charted
from jaxmap.report.findings import doubts
from jaxmap.report.page import write_report
from jaxmap.results.estimate import Estimate
from jaxmap.results.order_queries import order_probabilities
from jaxmap.results.storage import FILE, read_fields, saved_tables, write_fit
from jaxmap.results.verdict import as_html, describe
from jaxmap.runtime.parallel import in_parallel, is_first_process
from jaxmap.runtime.spreadsheet import write_csv
from jaxmap.runtime.staging import Files, is_among, staged


class Fit(Estimate):
    """A map with its posterior, which prints its verdict and can be saved."""

    def __repr__(self) -> str:
        return describe(self.summary, doubts(self, charted(self)))

    def _repr_html_(self) -> str:
        return as_html(self.summary, doubts(self, charted(self)))

    def save(self, folder: str | os.PathLike[str], protected: Files = ()) -> None:
        """Write the tables, `summary.json`, `report.html` and `fit.npz`, which `jaxmap.load` reads.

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
            in_parallel(lambda write: write(), writers)
            (stage / "summary.json").write_text(json.dumps(self.summary, indent=2) + "\n", encoding="utf-8")
        for name in outdated:
            if not is_among(file := Path(folder) / f"{name}.csv", protected):
                file.unlink(missing_ok=True)


def load(folder: str | os.PathLike[str]) -> Fit:
    """The fit that `Fit.save` or `jaxmap build` wrote to `folder`."""
    return Fit(**read_fields(folder))
