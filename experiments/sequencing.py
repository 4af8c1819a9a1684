"""Maps from read counts and from outbred families, scored by the independent yardstick.

The parts are lowdepth, outbred, fish, maize, cranberry, manuka and intermated. Only the last runs without the folder of
third-party data. Each line gives the CPU seconds of the fit, compiling included where it was needed.
"""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import Yardstick, against_truth, parser, unconverged
from jaxmap.api.fit import Fit
from jaxmap.formats.evidence import calls_from_likelihoods, likelihoods_from_reads
from jaxmap.genetics.genotypes import Genotypes


def scored(yardstick: Yardstick, label: str, genotypes: Genotypes, cross: str, reference: pd.DataFrame) -> Fit:
    start = time.process_time()
    fit = jaxmap.fit(genotypes, 0, cross=cross)
    seconds, summary = time.process_time() - start, fit.summary
    figures = yardstick.score(fit.map, reference) | {"cM": summary["length"]}
    if cross == "cp":
        figures["female/male"] = round(summary["length_female"] / summary["length_male"], 2)
    figures["unconverged"] = unconverged(fit)
    print(f"{label}: {seconds:.0f} s", *(f"{name} {value}" for name, value in figures.items()), sep=", ", flush=True)
    return fit


def simulated(yardstick: Yardstick, name: str, seed: int) -> None:
    scenario, (genotypes, truth) = yardstick.scenarios[name], yardstick.population(name, seed)
    scored(yardstick, f"{name} {seed}", genotypes, scenario.cross, truth)
    if not scenario.biased:
        print("  oracle: misordered", yardstick.oracle(scenario, seed))


def crossovers_along_assembly(genotypes: Genotypes, rows: np.ndarray, window: int) -> float:
    """Mean crossovers in an individual with no model: the dose from pooled reads in running windows of sites."""
    assert genotypes.reads is not None and genotypes.positions is not None
    total = 0.0
    for sites in genotypes.positions.groupby("contig").indices.values():
        a, b = (pd.DataFrame(np.minimum(genotypes.reads[rows][:, sites, allele].T, 4)) for allele in (0, 1))
        a, b = (counts.rolling(window, center=True, min_periods=1).sum() for counts in (a, b))
        dose = (2 * b / (a + b)).round().rolling(window, center=True, min_periods=1).quantile(0.5, "nearest")
        total += dose.diff().abs().sum().mean()
    return total


def maize(yardstick: Yardstick, folder: Path) -> None:
    reference = pd.read_csv(folder / "reference.csv")
    genotypes = jaxmap.read(folder / "original.vcf.gz", cross="f2", parents=["HincII_B73", "HincII_CG"])
    assert genotypes.reads is not None
    fit = scored(yardstick, "maize from reads", genotypes, "f2", reference)
    print("  left out:", fit.individuals.query("~used")[["id", "note"]].to_numpy().tolist(), fit.summary["reads"])
    for window in (7, 11, 15, 21):
        count = crossovers_along_assembly(genotypes, fit.family.individuals, window)
        print(f"  crossovers along the assembly, in windows of {window} sites: {50 * count:.0f} cM")
    share = 2 / genotypes.reads.sum(-1).mean()
    reads = np.random.default_rng(0).binomial(genotypes.reads, share).astype(np.uint8)
    thinned = replace(genotypes, reads=reads, calls=calls_from_likelihoods(likelihoods_from_reads(reads)))
    scored(yardstick, "maize thinned to 2 reads", thinned, "f2", reference)
    scored(yardstick, "maize from hard calls", jaxmap.read(folder / "genotypes.csv.gz"), "f2", reference)


def cranberry(yardstick: Yardstick, folder: Path) -> None:
    genotypes, reference = jaxmap.read(folder / "genotypes.csv.gz"), pd.read_csv(folder / "reference.csv")
    fit = scored(yardstick, "cranberry", genotypes, "cp", reference)
    theirs = reference.merge(pd.read_csv(folder / "phase.csv"))
    table = theirs.merge(fit.map.dropna(subset="group"), on="marker", suffixes=("_theirs", ""))
    table["column"] = pd.Index(genotypes.markers).get_indexer(table["marker"])
    scores = fit.family.scores(table["column"].to_numpy()).values
    agree, steps, switches, verdicts = pd.Series(True, table.index), 0, 0, []
    smoothed = dict.fromkeys((3, 5, 9), 0.0)
    for parent, own_type in enumerate(("lmxll", "nnxnp")):
        for _, group in table[table["phase"].str[parent] != "-"].groupby(["chrom", "group"]):
            same = group["phase"].str[parent] == group["phase_theirs"].str[1 + parent]
            agree[group.index] &= same == (same.mean() > 0.5)
            # Between neighbours that show this parent alone, the sign of the correlation settles the phase.
            own = group[group["segregation"] == own_type]
            signed = scores[own.index] * np.where(own["phase"].str[parent] == "1", -1, 1)[:, None]
            switched = np.diff(same[own.index].to_numpy())
            steps, switches = steps + len(switched), switches + switched.sum()
            verdicts += (signed[1:] * signed[:-1]).mean(1)[switched].tolist()
            calls = pd.DataFrame(np.sign(signed)).replace(0, np.nan).ffill().bfill()
            for window in smoothed:
                majority = calls.rolling(window, center=True, min_periods=1).quantile(0.5, "nearest")
                smoothed[window] += 50 * (majority.diff().abs() > 0).sum().mean()
    print(f"  phases agree at {agree.mean():.1%} of markers, and between {1 - switches / steps:.1%} of neighbours")
    print(
        f"  at the {switches} switches, the calls correlate in jaxmap's phase by", np.sort(verdicts).round(2).tolist()
    )
    print("  cM in the authors' order, by majority of so many markers:", {k: round(v) for k, v in smoothed.items()})
    used = fit.individuals.query("used")
    print("  50 x crossovers, by quarter of miscoding:", end=" ")
    print((50 * used.groupby(pd.qcut(used["error"], 4), observed=True)["crossovers"].mean()).round().tolist())


def manuka(yardstick: Yardstick, folder: Path) -> None:
    genotypes = jaxmap.read(folder / "original.vcf.gz", cross="cp", parents=["P2_S1,P2_S2", "P1_S1,P1_S2"])
    table = scored(yardstick, "manuka", genotypes, "cp", pd.read_csv(folder / "reference.csv")).map
    main = table[table["group"] == "LG1"]
    rank = abs(main["cM"].corr(main["bp"].astype(float), method="spearman"))
    print(f"  LG1: {len(main) / len(table):.1%} of markers, {main['cM'].max():.0f} cM, rank correlation {rank:.3f}")


def intermated(seeds: list[int]) -> None:
    for cross in ("ail6", "iril6"):
        for seed in seeds:
            population = jaxmap.simulate(cross, 200, 600, 2, seed=seed)
            print(
                f"{cross} {seed}:", against_truth(jaxmap.fit(population.genotypes, 0).map, population.truth), flush=True
            )


REAL = {"maize": (maize, "maize_gbs_f2"), "cranberry": (cranberry, "cranberry_cp"), "manuka": (manuka, "manuka_gbs_cp")}


def main() -> None:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("parts", nargs="*", default=["lowdepth", "outbred", "fish", *REAL, "intermated"])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    options = arguments.parse_args()
    for part in options.parts:
        if part == "intermated":
            intermated(options.seeds)
        elif not Yardstick.is_in(options.shared):
            print(f"{part}: skipped, since {options.shared} has no yardstick")
        elif part in REAL:
            study, name = REAL[part]
            study(Yardstick(options.shared), options.shared / "data" / "real" / name)
        else:
            for seed in options.seeds:
                simulated(Yardstick(options.shared), part, seed)


if __name__ == "__main__":
    main()
