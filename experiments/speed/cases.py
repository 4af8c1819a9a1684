"""Populations on disk, from the yardstick or from `jaxmap simulate`."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from experiments.common import PARENTS, Row, Yardstick, against_truth

# Options of `jaxmap simulate`, beside 2% of calls miscoded and 10% missing.
SIZES = {
    "small": "--individuals 100 --markers 300 --chromosomes 3",
    "large": "--individuals 200 --markers 5000 --chromosomes 5",
    "tall": "--individuals 5000 --markers 100 --chromosomes 2",
    "split": "--individuals 1500 --markers 400 --chromosomes 20",
    "square": "--individuals 1000 --markers 1500 --chromosomes 1",
    "wide": "--individuals 60 --markers 200000 --chromosomes 2",
    "reads": "--individuals 200 --markers 30000 --chromosomes 2 --depth 3",
}


class Case(NamedTuple):
    name: str
    cross: str
    file: Path
    """Its folder has `truth.csv`, and gets the runs' output."""
    yardstick: Yardstick | None
    """If it made the case."""

    @property
    def parents(self) -> tuple[str, ...]:
        return PARENTS if self.file.suffix == ".vcf" else ()

    @property
    def out(self) -> Path:
        return self.file.with_name("out")

    def truth(self) -> pd.DataFrame:
        return pd.read_csv(self.file.with_name("truth.csv"))

    def scores(self, table: pd.DataFrame) -> Row:
        if self.yardstick is None:
            return against_truth(table, self.truth())
        scores = self.yardstick.score(table, self.truth())
        return {name: scores[name] for name in ("groups", "placed", "length", "misordered")}


def _simulated(name: str, seed: int, folder: Path) -> Case:
    cross, _, size = name.partition("-")
    options = f"--cross {cross} --seed {seed} --error 0.02 --missing 0.1 {SIZES[size]}".split()
    subprocess.run([sys.executable, "-m", "jaxmap", "simulate", *options, "--out", folder], check=True)
    (file,) = folder.glob("genotypes.*")
    return Case(name, cross, file, None)


def cases_of(names: Sequence[str], seeds: Sequence[int], yardstick: Yardstick | None, root: Path) -> Iterator[Case]:
    for name, seed in product(names, seeds):
        folder = root / f"{name}-{seed}"
        if name.partition("-")[2] in SIZES:
            yield _simulated(name, seed, folder)
        elif yardstick is None:
            print(f"{name}: skipped, since it needs the yardstick", file=sys.stderr)
        elif name in yardstick.scenarios:
            yield Case(name, yardstick.scenarios[name].cross, yardstick.write(name, seed, folder)[0], yardstick)
        else:
            print(f"{name}: skipped, since it is no scenario and has none of the sizes {[*SIZES]}", file=sys.stderr)
