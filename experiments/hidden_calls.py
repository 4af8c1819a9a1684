"""Calibration on real data, with no reference: hide 5% of the calls, and compare each with its stated probability.

The calls are hidden singly, and then by whole clumps: in one individual, all the markers of a clump or else of a bin.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import Row, parser, show
from experiments.real_data import CROSSES
from jaxmap.genetics.genotypes import MISSING
from jaxmap.genetics.miscoding import chance_of_random

SHARE = 0.05
DOUBTFUL = 0.9


def predictions(fit: jaxmap.Fit, calls: np.ndarray, hidden: np.ndarray) -> pd.DataFrame:
    """For each hidden call of `calls`: the probability `stated` of the likeliest, and if that is `right`."""
    rows, states = fit.family.individuals, fit.genotype_probabilities()
    phased, table = fit.imputed(missing_only=True), fit.map.set_index("marker")
    found = []
    for place, column in enumerate(pd.Index(fit.genotypes.markers).get_indexer(phased.markers)):
        own, seen = calls[rows, column], fit.genotypes.calls[rows, column] != MISSING
        codes, first = np.unique(own[seen], return_index=True)
        asked = hidden[rows, column] & np.isin(own, codes)
        if len(codes) > 1:
            allowed = fit.family.alleles.state_calls[:, None] & phased.calls[seen, place][first] > 0
            at_random = chance_of_random(table["error"][phased.markers[place]], len(codes))
            chances = (1 - at_random) * states[rows[asked], column] @ allowed + at_random / len(codes)
            found.append([chances.max(1) / chances.sum(1), codes[chances.argmax(1)] == own[asked]])
    return pd.DataFrame(np.hstack(found).T, columns=["stated", "right"])


def hiding(genotypes: jaxmap.Genotypes, cross: str, units: np.ndarray, seed: int = 0) -> tuple[jaxmap.Fit, Row]:
    """Markers with one number in `units` are hidden together."""
    hidden = (np.random.default_rng(seed).random((len(genotypes.calls), units.max() + 1)) < SHARE)[:, units]
    fit = jaxmap.fit(replace(genotypes, calls=genotypes.calls * ~hidden), seed, cross=cross)
    every = predictions(fit, genotypes.calls, hidden)
    doubtful = every[every["stated"] < DOUBTFUL]
    return fit, {
        "calls": len(every),
        **every.mean(),
        "doubtful": len(doubtful),
        **doubtful.mean().add_suffix(" if doubtful"),
    }


def main() -> None:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("sets", nargs="*", default=list(CROSSES))
    options, rows = arguments.parse_args(), []
    for name in options.sets:
        genotypes = jaxmap.read(options.shared / "data" / "real" / name / "genotypes.csv.gz")
        fit, singly = hiding(genotypes, CROSSES[name], np.arange(len(genotypes.markers)))
        table = fit.map.set_index("marker").loc[genotypes.markers]
        clumps = pd.factorize((-table["clump"]).fillna(table["bin"]).fillna(0))[0]
        _, together = hiding(genotypes, CROSSES[name], clumps)
        rows += [{"set": name, "hidden": "singly"} | singly, {"set": name, "hidden": "by clumps"} | together]
        print(*rows[-2:], sep="\n", flush=True)
    show("Hidden calls", rows, 4)


if __name__ == "__main__":
    main()
