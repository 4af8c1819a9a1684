"""What the experiments share: arguments, tables, a score, and the yardstick. Run each as `python -m experiments.NAME`.

The yardstick is a simulator, scorer, oracle and runner of peers that share no code with jaxmap. It and the
third-party data live in a folder beside the checkout.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import jaxmap

SEEDS = (201, 202, 203)
SHARED = Path(__file__).resolve().parents[2] / "shared"
PARENTS = ("P1", "P2")  # in the yardstick's VCFs
Row = dict[str, Any]


def parser(description: str | None, shared: bool = False) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    if shared:
        result.add_argument("--shared", type=Path, default=SHARED, metavar="DIR", help="has the yardstick and the data")
    return result


def show(title: str, table: Any, digits: int = 3) -> None:
    """Whatever makes a DataFrame, as Markdown. An index that only counts the rows is left out."""
    table = pd.DataFrame(table)
    table = table.reset_index(drop=isinstance(table.index, pd.RangeIndex))

    def text(value: Any) -> str:
        return "" if pd.isna(value) else f"{round(value, digits):.10g}" if isinstance(value, float) else str(value)

    print(f"\n{title}\n")
    for row in [map(str, table.columns), ["---"] * table.shape[1], *table.map(text).to_numpy()]:
        print("|", " | ".join(cell.replace("|", r"\|") for cell in row), "|", flush=True)


def means(rows: Iterable[Row], *by: str) -> pd.DataFrame:
    """Of the rows that are alike in these columns."""
    return pd.DataFrame(rows).groupby(list(by), sort=False).mean()


def unconverged(fit: jaxmap.Fit) -> int:
    return sum(not group["diagnostics"]["converged"] for group in fit.summary["groups"])


def against_truth(table: pd.DataFrame, truth: pd.DataFrame) -> Row:
    """A map beside the truth of `jaxmap.simulate`. Position error is in cM, apart from each group's scale."""
    placed = table.dropna(subset="group")
    both = placed.merge(truth, on="marker", suffixes=("", "_true"))
    residuals = [
        group["cM_true"] - np.polyval(np.polyfit(group["cM"], group["cM_true"], 1), group["cM"])
        for _, group in both.groupby("group")
    ]
    return {
        "groups": placed["group"].nunique(),
        "placed": len(placed) / len(truth),
        "length": placed.groupby("group")["cM"].max().sum() / truth.groupby("chrom")["cM"].agg(np.ptp).sum(),
        "position error": float(pd.concat(residuals).std()),
    }


class Yardstick:
    @staticmethod
    def is_in(shared: Path) -> bool:
        return (shared / "yardstick").is_dir()

    def __init__(self, shared: Path) -> None:
        if not self.is_in(shared):
            sys.exit(f"This experiment needs the yardstick, and {shared} has none. Give --shared.")
        sys.path.insert(0, str(shared / "yardstick"))
        self._simulate, self.peers = import_module("simulate"), import_module("peers")
        self.scenarios = self._simulate.SCENARIOS
        self.score, self.oracle = import_module("score").score, import_module("oracle").limit

    def write(self, name: str, seed: int, folder: Path) -> tuple[Path, pd.DataFrame]:
        """A scenario's file of genotypes, and its truth."""
        self._simulate.write(self.scenarios[name], seed, folder)
        (file,) = folder.glob("genotypes.*")
        return file, pd.read_csv(folder / "truth.csv")

    def population(self, name: str, seed: int) -> tuple[jaxmap.Genotypes, pd.DataFrame]:
        """A scenario's genotypes as jaxmap reads them, and its truth."""
        scenario = self.scenarios[name]
        with TemporaryDirectory() as folder:
            file, truth = self.write(name, seed, Path(folder))
            return jaxmap.read(file, cross=scenario.cross, parents=PARENTS if scenario.depth else None), truth
