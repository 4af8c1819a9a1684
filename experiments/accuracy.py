"""Accuracy on the yardstick's simulated populations, at default settings, beside its oracle and plain MSTmap."""

from __future__ import annotations

import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import SEEDS, Row, Yardstick, means, parser, show, unconverged
from experiments.speed.peers import MSTMAP_LOD
from jaxmap.inference.positions import INTERVAL, net_miscoding

WITH_ORACLE = ("array", "gbs", "f2", "ril", "messy", "dense", "clean", "tags", "100k")
DEFAULT = (*WITH_ORACLE[:-1], "spoilt", "sparse", "sparse-ril", "sparse-sib")
TRUE_PROGENY = 200  # in `spoilt`, the rows after these are selfs, strangers and repeats


def coverage(fit: jaxmap.Fit, truth: pd.DataFrame) -> Row:
    """The shares of groups whose 95% intervals hold the simulated map's length, and its mean rate of miscoding."""
    truth = truth.set_index("marker").loc[fit.genotypes.markers].assign(calls=(~fit.genotypes.missing).sum(0))
    rows = []
    for group, entry in zip(fit.groups, fit.summary["groups"], strict=True):
        own = truth.iloc[group.posterior.markers]
        length = np.ptp(own["cM"][own["chrom"] == own["chrom"].mode()[0]])
        least, most = np.quantile(net_miscoding(group.posterior.draws, fit.map_function), INTERVAL, method="weibull")
        rows.append(
            {
                "length covered": entry["length_low"] <= length <= entry["length_high"],
                "miscoding covered": least <= np.average(own["error"], weights=own["calls"]) <= most,
            }
        )
    return pd.DataFrame(rows).mean().to_dict()


def plain_mstmap(yardstick: Yardstick, name: str, seed: int) -> float:
    with TemporaryDirectory() as folder:
        file, truth = yardstick.write(name, seed, Path(folder))
        cross, calls = yardstick.scenarios[name].cross, yardstick.peers.load(file)
    theirs, _ = yardstick.peers.run("mstmap-plain", cross, calls, MSTMAP_LOD[name])
    return yardstick.score(theirs, truth)["misordered"]


def measure(yardstick: Yardstick, name: str, seed: int, cross: str | None) -> Row:
    scenario, (genotypes, truth) = yardstick.scenarios[name], yardstick.population(name, seed)
    start = time.perf_counter()
    fit = jaxmap.fit(genotypes, 0, cross=cross or scenario.cross)
    row = {"scenario": name, "fit seconds": time.perf_counter() - start}
    row |= yardstick.score(fit.map, truth) | coverage(fit, truth)
    if name == "sparse" and find_spec("mstmap"):
        row["MSTmap"] = plain_mstmap(yardstick, name, seed)
    if name in WITH_ORACLE:
        row["oracle"] = yardstick.oracle(scenario, seed)
    planted = fit.individuals.index >= (TRUE_PROGENY if scenario.spoilt else len(fit.individuals))
    row["wrongly flagged or missed"] = int((fit.individuals["used"] == planted).sum())
    row |= {"miscoding, %": 100 * fit.summary["miscoding"], "unconverged": unconverged(fit)}
    print(seed, row, flush=True)
    return row


def main() -> None:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("scenarios", nargs="*", default=DEFAULT)
    arguments.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    arguments.add_argument("--cross", help="in place of the scenario's own")
    options = arguments.parse_args()
    yardstick = Yardstick(options.shared)
    rows = [measure(yardstick, name, seed, options.cross) for name in options.scenarios for seed in options.seeds]
    show(f"Means of {len(options.seeds)} seeds", means(rows, "scenario"))


if __name__ == "__main__":
    main()
