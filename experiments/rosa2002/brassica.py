"""Linkage group 9 of Brassica napus, under both models."""

from string import ascii_uppercase

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import parser, show
from experiments.rosa2002.common import fitted, listed_orders
from experiments.rosa2002.example1 import log10_harmonic_means


def main():
    folder = parser(__doc__, shared=True).parse_args().shared / "data" / "real" / "brassica_lg9_dh"
    published = pd.read_csv(folder / "reference.csv").sort_values("cM")
    letters = pd.read_csv(folder / "genotypes.csv.gz", index_col=0)[published["marker"]].to_numpy()
    calls = np.select([letters == "A", letters == "B"], [0, 1], np.nan)
    print(f"Markers A to {ascii_uppercase[len(published) - 1]} are in the published order, {published['cM'].max()} cM.")
    for miscoding in (False, True):
        fit = fitted(calls, miscoding=miscoding)
        orders = [{"order": "".join(order), "probability": share} for order, share in listed_orders(fit).items()]
        show(f"{'With' if miscoding else 'Without'} miscoding\n{fit}\n", orders[:5])
        print("π:", np.quantile([draw.miscoding for draw in fit.groups[0].posterior.draws], [0.025, 0.975]).round(4))
        print("95% framework:", "".join(jaxmap.framework(fit)["marker"]), fit.summary["groups"][0]["diagnostics"])
        print(f"log10 Bayes factor: {fit.summary['log10_bayes_factor']} ± {fit.summary['log10_bayes_factor_error']}")
    print("By harmonic means:", (log10_harmonic_means(calls, True) - log10_harmonic_means(calls, False)).round(2))


if __name__ == "__main__":
    main()
