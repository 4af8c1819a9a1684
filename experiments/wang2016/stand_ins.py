"""Simulated stand-ins for the paper's cucumber and barley data, and how α changes the grouping."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

import jaxmap
from experiments.common import parser, show
from experiments.wang2016.common import barley_population, scores_of
from jaxmap.graph.correlation import correlate


def cucumber_population(seed):
    """77 selfed lines × 995 markers on seven chromosomes, with crowded centromeres and uneven errors."""
    noise = {"error": 0.01, "uneven_error": 2, "missing": 0.02, "clustered": 0.25}
    return jaxmap.simulate("ril", 77, 995, 7, length=85, seed=seed, **noise)


def cucumber(out):
    population = cucumber_population(0)
    genotypes = population.genotypes
    wrong = ((genotypes.calls != population.true_calls) & ~genotypes.missing).sum(0)
    truth = population.truth[["chrom", "cM"]].assign(wrong=wrong).set_axis(genotypes.markers)
    fit = jaxmap.fit(genotypes, 0)
    for framework in (20, 500):
        graph = jaxmap.graph_markers(fit, framework=framework)
        rows = {}
        for name, markers in graph.markers.join(truth, on="marker").groupby("group"):
            drawn = markers[markers.marker == markers.represented_by]
            on_strings = drawn[~drawn.aside]
            rows[name] = {
                "markers": len(markers),
                "chromosomes": markers.chrom.nunique(),
                "in the graph": len(drawn),
                "components": drawn.component.nunique(),
                "on strings": len(on_strings),
                "rank correlation": abs(on_strings.cM.corr(pd.Series(range(len(drawn)), drawn.index), "spearman")),
                "wrong calls, on strings": on_strings.wrong.mean(),
                "wrong calls, aside": drawn.wrong[drawn.aside].mean(),
            }
        show(f"Simulated cucumber, at most {framework} markers a group", pd.DataFrame(rows).T, 2)
        if out:
            graph.save(out / f"cucumber{framework}")


def barley(out):
    population = barley_population(0, shuffle=False)
    graph = jaxmap.graph_markers(population.genotypes)
    print(f"\nSimulated barley, broken at {np.round(population.breakpoints, 1)} cM\n{graph}")
    truth = population.truth[["chrom", "cM"]].set_axis(population.genotypes.markers)
    show("Its markers", graph.markers.join(truth, on="marker")[["marker", "arm", "aside", "chrom", "cM"]], 1)
    if out:
        graph.save(out / "barley")


def alpha_and_grouping():
    """The skeleton of a whole genome at once, without the groups of a fit."""
    designs = {
        "231 lines, 7 × 15 markers": lambda seed: jaxmap.simulate("dh", 231, 105, 7, length=150, missing=0, seed=seed),
        "cucumber size": cucumber_population,
    }
    rows = []
    for name, design in designs.items():
        for population in map(design, range(5)):
            correlation, chromosome = correlate(scores_of(population.genotypes)), population.truth.chrom.to_numpy()
            for alpha in (1e-6, 1e-4, 0.001, 0.01, 0.05, 0.2):
                adjacency = jaxmap.pc_stable(correlation, len(population.genotypes.individuals), alpha, max_depth=3)
                sizes = np.bincount(connected_components(adjacency)[1])
                false = (adjacency & (chromosome[:, None] != chromosome)).sum() / 2
                rows.append((name, alpha, (sizes > 1).sum(), (sizes == 1).sum(), sizes.max() / sizes.sum(), false))
    columns = ["design", "α", "components", "lone markers", "share in the largest", "edges between chromosomes"]
    means = pd.DataFrame(rows, columns=columns).groupby(["design", "α"]).mean()
    show("Seven chromosomes: means of five populations", means, 2)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--out", type=Path, help="a folder for the graphs")
    out = arguments.parse_args().out
    cucumber(out)
    barley(out)
    alpha_and_grouping()


if __name__ == "__main__":
    main()
