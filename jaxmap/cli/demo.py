"""Build a map of a simulated noisy population, and compare it with the truth."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="another seed gives another population")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the map's files there too")


def run(options: argparse.Namespace) -> None:
    from jaxmap.api.pipeline import fit
    from jaxmap.simulation.population import simulate

    population = simulate("dh", 200, 2000, 5, error=0.02, missing=0.1, swapped=0.1, junk=0.02, seed=options.seed)
    print(
        "Simulated 200 doubled haploids at 2,000 shuffled markers on 5 chromosomes of 100 cM,\n"
        "with 2% of the calls miscoded and 10% missing, 10% of the markers swapped and 2% junk.\n",
        flush=True,
    )
    result = fit(population.genotypes, options.seed)
    both = result.map.dropna(subset="group").merge(population.truth, on="marker", suffixes=("", "_true"))
    worst = min(abs(group["cM"].corr(group["cM_true"])) for _, group in both.groupby("group"))
    print(f"{result}\n\nIn every group, fitted and true positions have a correlation of at least {worst:.4f}.")
    if options.out is not None:
        result.save(options.out)
        print(f"Written to {options.out}")
