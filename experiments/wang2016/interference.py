"""The paper's open question: how the graph and the sampler, which both assume no interference, fare under it."""

import numpy as np
import pandas as pd
from scipy.stats import kendalltau

import jaxmap
from experiments.common import parser, show
from experiments.wang2016.common import barley_population, paper_population, planted_errors, scores_of
from experiments.wang2016.translocations import judged
from jaxmap.graph.framework import group_graph
from jaxmap.graph.translocation import find_translocation

SHAPES = {"none": 1, "Kosambi-like": 2.6, "strong": 10}


def misordered(positions):
    """Pairs in 1,000, for markers given in true order."""
    return 500 * (1 - abs(kendalltau(positions, np.arange(len(positions)), variant="b").statistic))


def sparse_population(seed, **options):
    errors = np.resize([0, 0, 0, 0, 0.05, 0, 0], 21)
    design = {"positions": np.linspace(0, 300, 21), "error": errors, "missing": 0, "shuffle": False}
    return jaxmap.simulate("dh", 300, seed=seed, **design, **options), errors


def graph_figures(population, errors):
    graph = group_graph(scores_of(population.genotypes))
    main = ~graph.aside & (graph.string == 0)
    return {
        "bad aside": graph.aside[errors >= 0.03].mean(),
        "clean aside": graph.aside[errors == 0].mean(),
        "clean stress": np.nanmean(graph.stress[errors == 0]),
        "edges a marker": len(graph.edges) / len(errors),
        "components": graph.component.max() + 1,
        "graph misordered": misordered(graph.place[main]),
    }


def sampler_figures(population, errors):
    fit = jaxmap.fit(population.genotypes, 0)
    mapped = fit.map.set_index("marker").loc[population.genotypes.markers]
    return {
        "groups": mapped.group.nunique(),
        "map misordered": misordered(mapped.cM),
        "length / true": fit.summary["length"] / 300,
        "error at 5%": mapped.error[errors == 0.05].mean(),
        "error at 0": mapped.error[errors == 0].mean(),
    }


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--fits", type=int, default=5, help="replicates for the sampler; the graph gets 20")
    fits = arguments.parse_args().fits
    graphs, samplers, crosses = {}, {}, {}
    for name, shape in SHAPES.items():
        designs = {
            "1.5 cM": [(paper_population(seed, interference=shape), planted_errors()) for seed in range(20)],
            "15 cM": [sparse_population(seed, interference=shape) for seed in range(20)],
        }
        for spacing, cases in designs.items():
            graphs[spacing, name] = pd.DataFrame([graph_figures(*case) for case in cases]).mean()
            samplers[spacing, name] = pd.DataFrame([sampler_figures(*case) for case in cases[:fits]]).mean()
        barley = [barley_population(seed, interference=shape) for seed in range(20)]
        crosses[name] = pd.DataFrame([judged(find_translocation(scores_of(p.genotypes)), p) for p in barley]).sum()
    show("The graph", pd.DataFrame(graphs).T.sort_index(level=0, sort_remaining=False))
    show("The sampler", pd.DataFrame(samplers).T.sort_index(level=0, sort_remaining=False), 4)
    show("Translocations, of 20", pd.DataFrame(crosses).T)


if __name__ == "__main__":
    main()
