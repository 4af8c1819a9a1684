"""The yardstick's populations in which calls do not err independently, or whose family is very large."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import jaxmap
from experiments.common import SEEDS, Row, Yardstick, means, parser, show, unconverged

MAP_FUNCTIONS = {
    "poor-samples": "haldane",
    "failed-plate": "haldane",
    "half-sibs": "haldane",
    "large-family": "kosambi",
}


def measure(yardstick: Yardstick, hazard: str, cross: str, seed: int) -> Row:
    with TemporaryDirectory() as name:
        import_module("hazards").write(hazard, cross, seed, folder := Path(name))
        genotypes, truth = jaxmap.read(folder / "genotypes.csv"), pd.read_csv(folder / "truth.csv")
    fit = jaxmap.fit(genotypes, 0, cross=cross, map_function=MAP_FUNCTIONS.get(hazard, "haldane"))
    row = {"hazard": hazard, "cross": cross} | yardstick.score(fit.map, truth) | {"unconverged": unconverged(fit)}
    print(seed, row, flush=True)
    return row | {"left out": len(fit.individuals) - fit.summary["used"]}


def main() -> None:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("hazards", nargs="*", default=list(MAP_FUNCTIONS))
    arguments.add_argument("--crosses", nargs="+", default=["dh", "bc", "f2"])
    arguments.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    options = arguments.parse_args()
    yardstick = Yardstick(options.shared)
    cases = [(hazard, cross, seed) for hazard in options.hazards for cross in options.crosses for seed in options.seeds]
    show(
        f"Means of {len(options.seeds)} seeds", means((measure(yardstick, *case) for case in cases), "hazard", "cross")
    )


if __name__ == "__main__":
    main()
