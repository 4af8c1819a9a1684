"""The translocation check on stand-ins for the barley data, on ordinary populations and on the real chromosomes."""

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import parser, show
from experiments.wang2016.common import barley_population, scores_of
from jaxmap.graph.correlation import centred
from jaxmap.graph.translocation import Translocation, find_translocation


def judged(found, population):
    """Whether the cross was found, with its centre among the two markers on either side of a breakpoint."""
    if found is None:
        return {"found": False, "breakpoint within two markers": False, "four arms, all pure": False}
    truth = population.truth
    offset = truth.cM - np.array(population.breakpoints)[truth.chrom - 1]
    arm = 2 * truth.chrom + (offset > 0)
    steps_out = abs(offset).groupby(arm).rank()
    return {
        "found": True,
        "breakpoint within two markers": steps_out[found.centre[0]] <= 2,
        "four arms, all pure": all(arm[nodes].nunique() == 1 for nodes in found.arms),
    }


def power():
    designs = {
        "barley size, even spacing": barley_population,
        "barley size, random spacing": lambda seed: barley_population(seed, even=False),
        "100 lines × 30 markers": lambda seed: jaxmap.simulate("dh", 100, 30, 2, translocation=True, seed=seed),
        "100 lines × 150 markers": lambda seed: jaxmap.simulate("dh", 100, 150, 2, translocation=True, seed=seed),
        "F2, 200 × 150 markers": lambda seed: jaxmap.simulate("f2", 200, 150, 2, translocation=True, seed=seed),
    }
    rows = {}
    for name, design in designs.items():
        populations = map(design, range(100))
        results = pd.DataFrame([judged(find_translocation(scores_of(p.genotypes)), p) for p in populations])
        rows[f"{name}, of 20"], rows[f"{name}, of 100"] = results[:20].sum(), results.sum()
    show("Simulated translocations", pd.DataFrame(rows).T)


def through_fit():
    """The whole of `fit`, whose nodes and groups are its own."""

    def arms(population):
        fit = jaxmap.fit(population.genotypes, 0)
        markers = pd.Index(population.genotypes.markers)
        labelled = [group["name"] for group in fit.summary["groups"] if "translocation" in group["note"]]
        return [markers.get_indexer(fit.map.marker[fit.map.group == name]) for name in labelled]

    def drafted(population):
        """The first arm begins at the breakpoint."""
        found = arms(population)
        return Translocation((found[0][1:], *found[1:]), found[0][:1], np.nan) if found else None

    results = pd.DataFrame([judged(drafted(p), p) for p in map(barley_population, range(20))])
    show("Barley size, through fit, of 20", results.iloc[:, :2].sum().rename("populations"))


def ordinary_population(seed):
    rng = np.random.default_rng(seed)
    cross, lines, each = rng.choice(["dh", "bc", "f2", "ril"]), rng.choice([80, 231, 500]), rng.choice([15, 40, 150])
    noise = {"error": rng.choice([0.005, 0.03]), "missing": rng.choice([0.02, 0.2]), "uneven_error": 1.5}
    biology = {"length": 150, "distorted": 2, "interference": rng.choice([1, 2.6]), "swapped": 0.5}
    return jaxmap.simulate(str(cross), int(lines), 7 * int(each), 7, seed=seed, **noise, **biology)


def false_alarms():
    alarms = 0
    for population in map(ordinary_population, range(100)):
        scores, chromosome = scores_of(population.genotypes), population.truth.chrom.to_numpy()
        alarms += any(find_translocation(scores[chromosome == c]) for c in range(1, 8))
    print(f"\nOrdinary populations of seven chromosomes with a false alarm: {alarms} of 100")


def real_chromosomes(folder):
    """Each reference chromosome as up to 150 single markers, and as up to 60 averages of neighbouring markers."""
    pairs = {"arabidopsis_cvicol_ril": ("1", "3"), "brassica_genome_dh": ("N7", "N16")}
    rows, rng = {}, np.random.default_rng(0)
    tables = sorted(file.parent for file in folder.glob("*/genotypes.csv.gz") if not file.parent.name.endswith("_cp"))
    for data in (table for table in tables if (table / "reference.csv").exists()):
        calls = pd.read_csv(data / "genotypes.csv.gz", index_col=0, dtype=str)
        calls = calls[(calls == "B").mean(axis=1) < 0.9]  # selfs of a parent, which `fit` leaves out too
        reference = pd.read_csv(data / "reference.csv", dtype=str).dropna(subset="chrom")
        reference = reference[reference.marker.isin(calls.columns)]
        letters = calls[reference.marker].to_numpy("U1").T
        scores = centred(np.select([letters == "A", letters == "H", letters == "B"], [0, 1, 2], np.nan))
        row = rows[data.name] = {"chromosomes": 0, "alarms, single": 0, "alarms, averaged": 0, "linked pair": ""}
        for own in (scores[reference.chrom == name] for name in reference.chrom.unique()):
            averages = np.array([part.mean(0) for part in np.array_split(own, min(len(own), 60))])
            row["chromosomes"] += 1
            row["alarms, single"] += find_translocation(rng.permutation(own)[:150]) is not None
            row["alarms, averaged"] += find_translocation(averages) is not None
        if pair := pairs.get(data.name):
            found = find_translocation(scores[reference.chrom.isin(pair)])
            row["linked pair"] = f"{' with '.join(pair)}: {'a cross' if found else 'no cross'}"
    show("Real chromosomes", pd.DataFrame(rows).T)


def main():
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("--fit", action="store_true", help="also run the barley stand-ins through `jaxmap.fit`")
    options = arguments.parse_args()
    power()
    false_alarms()
    if (real := options.shared / "data" / "real").is_dir():
        real_chromosomes(real)
    else:
        print(f"\nReal chromosomes: skipped, since {real} is absent")
    if options.fit:
        through_fit()


if __name__ == "__main__":
    main()
