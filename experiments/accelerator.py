"""`jaxmap.fit` on this machine's GPU or TPU after compiling, and its agreement with the CPU.

The CPU runs twice, with two keys, in other processes: their difference is the Monte Carlo error to compare with.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import jax
import pandas as pd

import jaxmap
from experiments.common import SEEDS, Row, Yardstick, parser, show
from jaxmap.cli.process import log_stages

AGREEMENT_UP_TO = 20_000  # markers


def difference(one: pd.DataFrame, other: pd.DataFrame) -> float:
    """Root mean square, in cM, apart from each group's origin."""
    both = one.merge(other, on=["marker", "group"]).dropna(subset="group")
    shift = both["cM_x"] - both["cM_y"]
    return (shift - shift.groupby(both["group"]).transform("mean")).std()


def on_cpu(file: Path, cross: str, seed: int) -> pd.DataFrame:
    out = file.with_name(f"cpu{seed}")
    command = [sys.executable, "-m", "jaxmap", "build", file, "--cross", cross, "--seed", str(seed), "--out", out]
    subprocess.run(command, env=os.environ | {"JAX_PLATFORMS": "cpu"}, check=True, capture_output=True)
    return pd.read_csv(out / "map.csv")


def measure(yardstick: Yardstick, name: str, seed: int, folder: Path) -> Row:
    scenario, (file, truth) = yardstick.scenarios[name], yardstick.write(name, seed, folder)
    genotypes, row, maps = jaxmap.read(file), {"scenario": name}, []
    for label in ("with compiling", "after compiling"):
        start = time.perf_counter()
        maps.append(jaxmap.fit(genotypes, 0, cross=scenario.cross).map)
        row[label] = time.perf_counter() - start
    scores = yardstick.score(maps[0], truth)
    row |= {"repeatable": maps[0].equals(maps[1]), "misordered": scores["misordered"], "length": scores["length"]}
    if scenario.markers <= AGREEMENT_UP_TO:
        first, second = on_cpu(file, scenario.cross, 1), on_cpu(file, scenario.cross, 2)
        row |= {"cM from CPU": difference(maps[0], first), "cM between CPU runs": difference(first, second)}
    print(row, flush=True)
    return row


def main() -> None:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("scenarios", nargs="*", default=["array", "f2", "sparse", "dense", "100k", "1m"])
    arguments.add_argument("--seed", type=int, default=SEEDS[0])
    options = arguments.parse_args()
    if jax.default_backend() == "cpu":
        sys.exit("JAX sees no accelerator. Install jaxmap's cuda12, cuda13 or tpu extra.")
    log_stages()
    yardstick = Yardstick(options.shared)
    with TemporaryDirectory() as folder:
        rows = [measure(yardstick, name, options.seed, Path(folder, name)) for name in options.scenarios]
    show(f"{jax.devices()[0].device_kind} with jax {jax.__version__}", rows)


if __name__ == "__main__":
    main()
