"""Figure 1 and Table 4: which markers the graph, the spanning tree, stress and the sampler pick out."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import jaxmap
from experiments.common import parser, show
from experiments.wang2016.common import PLANTED, paper_population, scores_of
from jaxmap.graph.stress import neighbour_stress


def verdicts(population):
    """One row for each marker, in true order, with what each method says of it."""
    names = population.genotypes.markers
    fit = jaxmap.fit(population.genotypes, 0)
    graph = jaxmap.graph_markers(fit)
    tree = nx.from_pandas_edgelist(graph.tree, "a", "b")
    markers, mapped = graph.markers.set_index("marker").loc[names], fit.map.set_index("marker").loc[names]
    ends = markers.represented_by.iloc[[0, -1]]
    trunk = nx.shortest_path(tree, *ends) if nx.has_path(tree, *ends) else tree.nodes
    order = np.argsort(mapped.cM.to_numpy(), kind="stable")
    stress = neighbour_stress(np.corrcoef(scores_of(population.genotypes)[order])).stress[order.argsort()]
    table = pd.DataFrame(
        {
            "planted": [PLANTED.get(number + 1, 0) for number in range(len(names))],
            "PGM": markers.aside,
            "MST": ~markers.represented_by.isin(trunk),
            "stress": stress,
            "flank_correlation": markers.flank_correlation,
            "error": mapped.error,
            "cM": mapped.cM,
        }
    )
    for column in ("stress", "error"):
        table[f"{column} rank"] = table[column].rank(ascending=False, na_option="bottom")
        table[f"{column}, top six"] = table[f"{column} rank"] <= len(PLANTED)
    return table, graph


def side_by_side(table, path):
    figure = Figure(figsize=(10, 6), layout="constrained")
    panels = {"PGM": "off the string", "MST": "off the trunk", "stress": "cM", "error": "sampler's rate"}
    colours, numbers = np.where(table.planted > 0, "#D55E00", "#0072B2"), np.arange(len(table)) + 1
    for axes, (column, label) in zip(figure.subplots(len(panels), sharex=True), panels.items(), strict=True):
        axes.scatter(numbers, table[column], c=colours, s=np.where(table.planted > 0, 30, 6))
        axes.set(ylabel=f"{column}\n{label}", ymargin=0.2, **({"yticks": [0, 1]} if column.isupper() else {}))
    axes.set_xlabel("marker, in true order; the six with planted errors are orange")
    figure.savefig(path, dpi=110)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--replicates", type=int, default=20)
    arguments.add_argument("--out", type=Path, help="a folder for the first replicate's graph and pictures")
    options = arguments.parse_args()
    tables, graphs = zip(*(verdicts(paper_population(seed)) for seed in range(options.replicates)), strict=True)
    columns = ["planted", "cM", "stress", "flank_correlation", "error", "PGM", "MST"]
    show("Table 4: the six most stressed markers of the first replicate", tables[0].nlargest(6, "stress")[columns])
    by_rate = pd.concat(tables).groupby("planted")
    flagged = by_rate[["PGM", "MST", "stress, top six", "error, top six"]].sum().assign(of=by_rate.size())
    show("Markers picked out, by planted rate", flagged)
    show("Medians", by_rate[["stress", "stress rank", "error", "error rank"]].median(), 4)
    if options.out:
        graphs[0].save(options.out)
        side_by_side(tables[0], options.out / "methods.png")


if __name__ == "__main__":
    main()
