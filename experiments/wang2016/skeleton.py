"""`jaxmap.pc_stable` against causal-learn: the same skeleton on 50 data sets, and the time. Needs the `peers` extra."""

import time

import numpy as np
import pandas as pd
from causallearn.utils.cit import CIT
from causallearn.utils.PCUtils.SkeletonDiscovery import skeleton_discovery

import jaxmap
from experiments.common import parser, show
from experiments.wang2016.common import paper_population, scores_of
from jaxmap.graph.correlation import first_copies


def causal_learn(data, alpha=0.05):
    return skeleton_discovery(data, alpha, CIT(data, "fisherz"), stable=True, show_progress=False).G.graph != 0


def table_of(population):
    """(individuals, markers) without duplicates, which causal-learn refuses."""
    scores = scores_of(population.genotypes).astype(float)
    return scores[np.unique(first_copies(np.corrcoef(scores)))].T


def data_sets():
    for seed in range(5):
        rng, options = np.random.default_rng(seed), {"seed": seed, "missing": 0}
        yield "dh, 1.5 cM", table_of(paper_population(seed, 22))
        yield "dh, r = 0.99", table_of(jaxmap.simulate("dh", 2000, positions=np.arange(18) / 2, error=0, **options))
        yield "noisy dh", table_of(jaxmap.simulate("dh", 300, 18, 1, length=30, error=0.02, swapped=0.5, **options))
        yield "f2, three groups", table_of(jaxmap.simulate("f2", 150, 27, 3, **options))
        yield "translocation", table_of(jaxmap.simulate("dh", 231, 20, 2, translocation=True, **options))
        yield "more markers than lines", table_of(jaxmap.simulate("f2", 24, 40, 4, length=200, error=0.05, **options))
        yield "Gaussian chain, r = 0.99", rng.normal(size=(500, 1)) + 0.14 * rng.normal(size=(500, 18)).cumsum(1)
        yield "one factor, r = 0.99", rng.normal(size=(600, 1)) + 0.1 * rng.normal(size=(600, 10))
        for name, m, density in (("sparse network", 25, 0.1), ("dense network", 13, 0.45)):
            weights = np.triu(rng.uniform(-1, 1, (m, m)) * (rng.random((m, m)) < density), 1)
            yield name, rng.normal(size=(800, m)) @ np.linalg.inv(np.eye(m) - weights)


def agreement():
    rows = []
    for index, (kind, data) in enumerate(data_sets()):
        alpha = (0.05, 0.01, 0.2)[index % 3]
        order = np.random.default_rng(index).permutation(data.shape[1])
        correlation = np.corrcoef(data.T).astype(np.float32)
        ours = jaxmap.pc_stable(correlation, len(data), alpha)
        shuffled = jaxmap.pc_stable(correlation[np.ix_(order, order)], len(data), alpha)
        changes = (shuffled != ours[np.ix_(order, order)]).sum() // 2
        rows.append((kind, 1, ours.sum() // 2, (ours != causal_learn(data, alpha)).sum() // 2, changes))
    table = pd.DataFrame(rows, columns=["kind", "sets", "edges", "differing", "changed by shuffling"])
    table = table.groupby("kind", sort=False).sum()
    table.loc["all"] = table.sum()
    show("Against causal-learn", table)


def timed(function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    return result, {"wall s": time.perf_counter() - wall, "CPU s": time.process_time() - cpu}


def ours(data):
    return jaxmap.pc_stable(np.corrcoef(data.T), len(data))


def speed():
    data, rows = table_of(paper_population(0, 100)), {}
    graph, rows["jaxmap, first call"] = timed(ours, data)
    rows["jaxmap, compiled (median of 9)"] = pd.DataFrame([timed(ours, data)[1] for _ in range(9)]).median()
    theirs, rows["causal-learn"] = timed(causal_learn, data)
    table = pd.DataFrame(rows).T
    table.loc["ratio"] = table.iloc[2] / table.iloc[1]
    show(f"{data.shape[1]} markers; {(graph != theirs).sum() // 2} edges differ", table, 4)


def scale():
    designs = {
        "on 2,000 cM": {"length": 2000},
        "on 300 cM": {"length": 300},
        "on 300 cM, all with 1% miscoding": {"length": 300, "error": 0.01},
    }
    tables = {name: scores_of(paper_population(0, 2000, **design).genotypes).T for name, design in designs.items()}
    show("2,000 markers × 300 lines, with compiling", pd.DataFrame({k: timed(ours, v)[1] for k, v in tables.items()}).T)


def main():
    parts = {"agreement": agreement, "speed": speed, "scale": scale}
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=parts)
    parts[arguments.parse_args().part]()


if __name__ == "__main__":
    main()
