"""How well `jaxmap.compare` finds planted faults in an assembly, and anchors the maize assembly cut into contigs.

The fit never sees physical positions, so each fit serves many assemblies.
"""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import parser

CM = 5.0
CHROMOSOMES = 5
DESIGNS = {
    "dh, 200 lines, 4 markers a cM, 1% miscoded": {"cross": "dh", "individuals": 200, "markers": 2000},
    "f2, 100 plants, 2 markers a cM, 3% miscoded, 20% missing": {
        "cross": "f2",
        "individuals": 100,
        "markers": 1000,
        "error": 0.03,
        "missing": 0.2,
    },
}


def cached(folder: Path | None, name: str, *arguments: object, **options: object) -> jaxmap.Fit:
    if folder and (folder / name).is_dir():
        return jaxmap.load(folder / name)
    fit = jaxmap.fit(*arguments, **options)
    if folder:
        fit.save(folder / name)
    return fit


def planted(truth: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, dict[str, set[str]]]:
    """An assembly at 1 Mb a cM with three faults of 5 cM, and the markers of each."""
    table = truth[["marker"]].assign(contig=truth["chrom"], bp=truth["cM"] * 1e6)
    inverted, donor, host, shuffled = 1 + rng.permutation(CHROMOSOMES)[:4]

    def stretch(chromosome: int) -> tuple[pd.Series, float]:
        start = rng.uniform(0, 100 - CM)
        return (truth["chrom"] == chromosome) & truth["cM"].between(start, start + CM), start

    def move(rows: pd.Series, start: float, contig: int, to: float) -> None:
        inside = table["bp"][rows] - start * 1e6
        table.loc[(table["contig"] == contig) & (table["bp"] > to * 1e6), "bp"] += CM * 1e6
        table.loc[rows, "contig"], table.loc[rows, "bp"] = contig, to * 1e6 + inside

    faults = {}
    faults["inversion"], start = stretch(inverted)
    table.loc[faults["inversion"], "bp"] = (2 * start + CM) * 1e6 - table["bp"][faults["inversion"]]
    faults["on another chromosome"], start = stretch(donor)
    move(faults["on another chromosome"], start, host, rng.uniform(0, 100))
    faults["on its own chromosome"], start = stretch(shuffled)
    move(faults["on its own chromosome"], start, shuffled, (start + rng.uniform(10 + CM, 90)) % 100)
    table["bp"] = table["bp"].round()
    return table, {name: set(truth["marker"][rows]) for name, rows in faults.items()}


def cut(table: pd.DataFrame, mean_bp: float, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Contigs of random length, name and direction: the markers on them, and where each came from."""
    parts = []
    for chromosome, rows in table.groupby("contig"):
        end = rows["bp"].max() + 1
        edges = np.r_[0, np.sort(rng.uniform(0, end, rng.poisson(end / mean_bp))), end]
        parts.append(pd.DataFrame({"chromosome": chromosome, "from": edges[:-1], "to": edges[1:]}))
    contigs = pd.concat(parts, ignore_index=True)
    contigs["contig"] = [f"ctg{number}" for number in rng.permutation(len(contigs))]
    contigs["turned"] = rng.random(len(contigs)) < 0.5
    markers = table.rename(columns={"contig": "chromosome"}).astype({"bp": float}).sort_values("bp")
    markers = pd.merge_asof(markers, contigs.sort_values("from"), left_on="bp", right_on="from", by="chromosome")
    bp = np.where(markers["turned"], markers["to"] - markers["bp"], markers["bp"] - markers["from"])
    return markers[["marker", "contig"]].assign(bp=bp.round()), contigs


def reported(conflicts: pd.DataFrame, assembly: pd.DataFrame) -> list[tuple[str, set[str]]]:
    contigs = assembly["contig"].astype(str)
    return [
        (row.kind, set(assembly["marker"][(contigs == row.contig) & assembly["bp"].between(row.start, row.end)]))
        for row in conflicts.itertuples()
    ]


def run_planted(options: argparse.Namespace) -> None:
    """A fault is found by a conflict of its kind that lies mostly inside it. One that touches no fault is false."""
    for title, design in DESIGNS.items():
        counts: Counter[str] = Counter()
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            population = jaxmap.simulate(**design, chromosomes=CHROMOSOMES, seed=seed)
            fit = cached(options.cache, f"{design['cross']}-{seed}", population.genotypes, seed)
            rng, truth = np.random.default_rng(seed), population.truth
            correct = truth[["marker"]].assign(contig=truth["chrom"], bp=(truth["cM"] * 1e6).round())
            for _ in range(options.assemblies):
                assembly, faults = planted(truth, rng)
                found = reported(jaxmap.compare(fit, assembly).conflicts, assembly)
                for name, markers in faults.items():
                    kinds = ("inversion",) if name == "inversion" else ("misplaced", "chimeric", "bridge")
                    counts[name] += any(kind in kinds and 2 * len(own & markers) > len(own) for kind, own in found)
                everything = set().union(*faults.values())
                counts["false conflicts"] += sum(not own & everything for _, own in found)
                counts["false, in correct contigs of 5 cM"] += len(
                    jaxmap.compare(fit, cut(correct, 5e6, rng)[0]).conflicts
                )
        total = options.seeds * options.assemblies
        print(f"{title}; for each of {total} assemblies of {options.seeds} populations:")
        for name, count in counts.items():
            print(f"  {name}: {count / total:.2f}")


def run_maize(options: argparse.Namespace) -> None:
    """Shares of all the base pairs. A group's chromosome and direction are those of most of its markers."""
    folder = options.shared / "data" / "real" / "maize_gbs_f2"
    if options.calls:
        reference = pd.read_csv(folder / "reference.csv").rename(columns={"chrom": "contig"})
        fit = cached(options.cache, "maize", jaxmap.read(folder / "genotypes.csv.gz"), 0, cross="f2")
    else:
        genotypes = jaxmap.read(folder / "original.vcf.gz", parents=("HincII_B73", "HincII_CG"))
        reference = genotypes.positions.assign(marker=genotypes.markers).astype({"bp": int})
        fit = cached(options.cache, "maize-reads", genotypes, 0, cross="f2")
    reference = reference[["marker", "contig", "bp"]]
    whole = jaxmap.compare(fit, reference)
    print(f"{len(fit.groups)} groups, {fit.summary['length']:,.0f} cM. Against the whole assembly: {whole}")
    placed = fit.map.dropna(subset="group")[["marker", "group", "cM"]].merge(reference)
    chromosome = placed.groupby("group")["contig"].agg(lambda contigs: contigs.mode()[0])
    placed = placed[placed["contig"] == placed["group"].map(chromosome)]
    rising = pd.Series({name: rows["cM"].corr(rows["bp"]) > 0 for name, rows in placed.groupby("group")})
    print("| mean contig | contigs | anchored rightly | wrongly | oriented rightly | wrongly | conflicts |")
    for megabases in (10, 2, 0.5):
        assembly, contigs = cut(reference, megabases * 1e6, np.random.default_rng(0))
        found = jaxmap.compare(fit, assembly)
        table = contigs.merge(found.contigs, "left", "contig")
        share = (table["to"] - table["from"]) / (table["to"] - table["from"]).sum()
        anchored, right = table["group"].notna(), table["group"].map(chromosome) == table["chromosome"]
        oriented = table["orientation"].isin(["+", "-"])
        true = right & ((table["orientation"] == "+") == (table["group"].map(rising) != table["turned"]))
        shares = (f"{share[rows].sum():.1%}" for rows in (right, anchored & ~right, oriented & true, oriented & ~true))
        print(f"| {megabases} Mb | {len(contigs):,} | {' | '.join(shares)} | {len(found.conflicts)} |")


def main() -> None:
    arguments = parser(__doc__, shared=True)
    arguments.add_argument("study", choices=("planted", "maize"))
    arguments.add_argument("--seeds", type=int, default=4)
    arguments.add_argument("--first-seed", type=int, default=1)
    arguments.add_argument("--assemblies", type=int, default=25)
    arguments.add_argument("--calls", action="store_true", help="map the maize from hard calls, not from its reads")
    arguments.add_argument("--cache", type=Path, help="a folder that keeps the fits between runs")
    options = arguments.parse_args()
    {"planted": run_planted, "maize": run_maize}[options.study](options)


if __name__ == "__main__":
    main()
