"""How time and accuracy change with one thing at a time, on jaxmap's own simulator.

The starting point is 200 doubled haploids at 2,000 markers on two chromosomes of 100 cM, 2% miscoded and 10% missing.
Each point is a fresh process, and its time is that of `jaxmap.fit` less compiling. Devices are CPU devices.
"""

from __future__ import annotations

import logging
import os
import time
from logging.handlers import BufferingHandler
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

from experiments.common import Row, against_truth, parser

START = {"cross": "dh", "markers": 2000, "individuals": 200, "error": 0.02, "missing": 0.1, "chains": 2, "devices": 1}
AXES = {
    "markers": (100, 1000, 10_000, 100_000, 1_000_000),
    "individuals": (50, 200, 1000, 5000),
    "error": (0, 0.02, 0.05, 0.1),
    "missing": (0, 0.3, 0.5, 0.7),
    "chains": (2, 4, 8),
    "devices": (1, 2, 4),
    "cross": ("bc", "f2", "f5", "bc1f3", "ril", "risib", "ail6", "iril6", "cp"),
}


def point(cross: str, markers: int, individuals: int, chains: int, devices: int, **noise: float) -> Row:
    if devices > 1:
        os.environ |= {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    import jaxmap.inference.run

    population, log = jaxmap.simulate(cross, individuals, markers, 2, seed=301, **noise), BufferingHandler(10**6)
    logging.getLogger("jaxmap").addHandler(log)
    logging.getLogger("jaxmap").setLevel(logging.INFO)
    start = time.perf_counter()
    fit = jaxmap.fit(population.genotypes, 0, chains=chains)
    compiling = sum(entry.args[1] for entry in log.buffer if entry.msg.startswith("compiled"))
    return {"seconds": time.perf_counter() - start - compiling, **against_truth(fit.map, population.truth)}


def plot(table: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    labels = {"seconds": "seconds", "position error": "position error (cM)", "length": "length / truth"}
    figure = Figure((2.3 * table["axis"].nunique(), 5.5), layout="constrained")
    panels = figure.subplots(3, table["axis"].nunique(), sharex="col", sharey="row", squeeze=False)
    for column, (axis, points) in zip(panels.T, table.groupby("axis", sort=False), strict=True):
        for panel, measure in zip(column, labels, strict=True):
            panel.plot(points["value"].tolist(), points[measure], "o" if axis == "cross" else "o-")
            panel.grid(alpha=0.3)
        column[-1].set_xlabel(axis)
        if axis == "cross":
            column[-1].tick_params("x", rotation=90)
        elif axis in ("markers", "individuals"):
            column[-1].set_xscale("log")
    for panel, label in zip(panels[:, 0], labels.values(), strict=True):
        panel.set_ylabel(label)
    panels[0, 0].set_yscale("log")
    figure.savefig(path, dpi=80)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("axes", nargs="*", default=list(AXES))
    arguments.add_argument("--out", type=Path, default=Path("jaxmap-out"))
    options, rows = arguments.parse_args(), []
    for axis in options.axes:
        for value in AXES[axis]:
            with get_context("spawn").Pool(1) as fresh:
                rows.append({"axis": axis, "value": value, **fresh.apply(point, kwds=START | {axis: value})})
            print(rows[-1], flush=True)
    options.out.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_csv(options.out / "scaling.csv", index=False)
    plot(pd.DataFrame(rows), options.out / "scaling.png")


if __name__ == "__main__":
    main()
