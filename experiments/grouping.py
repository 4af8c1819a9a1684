"""The yardstick's populations that tempt a draft to lose, split or merge chromosomes."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import Row, Yardstick, parser, show, unconverged
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import Genotypes
from jaxmap.genetics.notes import Reason, note_on
from jaxmap.grouping.evidence import FEWEST_IN_GROUP
from jaxmap.grouping.outline import outline
from jaxmap.grouping.review import Review

HAZARDS = "thin-arms thin-chromosomes wide-gap incompatibility homoeologues two-panels small-family drive spoilt"


def population(hazard: str, cross: str, seed: int) -> tuple[Genotypes, pd.DataFrame]:
    with TemporaryDirectory() as name:
        folder, simulate = Path(name), import_module("simulate")
        if hazard in simulate.SCENARIOS:
            simulate.write(simulate.SCENARIOS[hazard], seed, folder)
        else:
            import_module("hazards").write(hazard, cross, seed, folder)
        return jaxmap.read(folder / "genotypes.csv"), pd.read_csv(folder / "truth.csv")


def drafted(genotypes: Genotypes, cross: str) -> tuple[pd.DataFrame, list[str], Row]:
    """The map, the rulings that the verdict would give, and further figures."""
    individuals, markers = (np.zeros(size, bool) for size in genotypes.calls.shape)
    draft = outline(family_of(*resolve_cross(genotypes, cross)), individuals, markers, None)
    groups = [
        pd.DataFrame({"marker": genotypes.markers[group.markers], "group": number, "cM": group.position})
        for number, group in enumerate(draft.groups)
    ]
    rulings = [decision.ruling.value for decision in Review(draft.family, draft.groups, None).decisions()]
    return pd.concat(groups), rulings, {"translocation": any(note_on(g.notes, Reason.ARM) for g in draft.groups)}


def fitted(genotypes: Genotypes, cross: str) -> tuple[pd.DataFrame, list[str], Row]:
    fit = jaxmap.fit(genotypes, 0, cross=cross)
    is_claimed = any("translocation" in group["note"] for group in fit.summary["groups"])
    rulings = [join["ruling"] for join in fit.summary["joins"]]
    return fit.map, rulings, {"translocation": is_claimed, "unconverged": unconverged(fit)}


def measure(yardstick: Yardstick, hazard: str, cross: str, seed: int, fit: bool) -> Row:
    genotypes, truth = population(hazard, cross, seed)
    table, rulings, further = (fitted if fit else drafted)(genotypes, cross)
    both, score = table.merge(truth[truth["chrom"] > 0], on="marker"), yardstick.score(table, truth)
    held, groups = pd.crosstab(both["group"], both["chrom"]) >= FEWEST_IN_GROUP, table["group"].nunique()
    fused = (held.sum(axis=1) > 1).any()
    row = {"hazard": hazard, "cross": cross, "groups": groups, "true groups": groups == held.shape[1] and not fused}
    row |= {"fused": fused, "placed": score["placed"], "named as distorted": "distorted" in rulings} | further
    row |= {"length": score["length"]} if fit else {}
    print(seed, row, flush=True)
    return row


def main() -> None:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("hazards", nargs="*", default=HAZARDS.split())
    arguments.add_argument("--seeds", nargs="+", type=int, default=range(401, 411))
    arguments.add_argument("--fit", action="store_true", help="sample too, and not only draft")
    options = arguments.parse_args()
    yardstick = Yardstick(options.shared)
    rows = [
        measure(yardstick, hazard, cross, seed, options.fit)
        for hazard in options.hazards
        for cross in (["f2"] if hazard == "spoilt" else ["dh", "f2"])
        for seed in options.seeds
    ]
    show(f"Means of {len(options.seeds)} seeds", pd.DataFrame(rows).groupby(["hazard", "cross"], sort=False).mean())


if __name__ == "__main__":
    main()
