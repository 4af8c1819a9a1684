"""PC-stable against the likelihood as the judge of a significant link between two pieces: is it linkage?"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

import jaxmap
from experiments.common import parser, show
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, BB, Genotypes
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.judging import Judge, Ruling
from jaxmap.grouping.pieces import piece_of

PLACES = np.linspace(0, 80, 41)


def bred(size: int, seed: int, positions: list[np.ndarray], **options: object) -> Genotypes:
    return jaxmap.simulate("dh", size, positions=positions, shuffle=False, seed=seed, **options).genotypes


def gap(size: int, seed: int) -> Genotypes:
    return bred(size, seed, [np.r_[PLACES, PLACES + 110]])


def selection(inside: int) -> Callable[[int, int], Genotypes]:
    def population(size: int, seed: int) -> Genotypes:
        genotypes = bred(2 * size, seed, [PLACES, PLACES])
        dies = (genotypes.calls[:, 40 - inside // 2] == AA) & (genotypes.calls[:, 41 + inside // 2] == BB)
        return genotypes.select(individuals=np.flatnonzero(~dies)[:size])

    return population


def paralogues(size: int, seed: int) -> Genotypes:
    """The second piece reads the first and another chromosome, and shows the lesser dose."""
    genotypes = bred(size, seed, [PLACES, PLACES])
    first, second = np.hsplit(genotypes.calls, 2)
    return replace(genotypes, calls=np.hstack([first, np.minimum(first, second)]))


def translocation(size: int, seed: int) -> Genotypes:
    return bred(size, seed, [PLACES, PLACES], translocation=True)


def verdicts(genotypes: Genotypes) -> dict[str, bool]:
    """Whether each judge takes the link for linkage. None knows how long a chromosome should be."""
    family, markers = family_of(genotypes, cross_named("dh")), np.arange(2 * len(PLACES)).reshape(2, -1)
    pieces = [piece_of(family, DraftGroup(own, np.zeros(len(own), int), PLACES / 50)) for own in markers]
    judge = Judge(family, pieces, None)
    join = judge.proposal(0, 1)
    found = {"significance alone": join.chi_square > judge.level()}
    found["likelihood"] = join.ruling in (Ruling.JOINED, Ruling.GIANT)
    for name, step in (("PC, loci 4 cM apart", 1), ("8 cM", 2), ("16 cM", 4)):
        first, second = (np.arange(*judge.starts[number : number + 2], step) for number in range(2))
        rows = np.r_[first, second]
        edges = jaxmap.pc_stable(np.corrcoef(judge.loci.strands[0].values[rows]), len(family.individuals), 0.01)
        between = edges[: len(first), len(first) :]
        found[name] = found["significance alone"] and not (between[1:-1].any() or between[:, 1:-1].any())
    return found


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--populations", type=int, default=40)
    count = arguments.parse_args().populations
    designs = {"a gap of 30 cM": gap} | {f"selection {cm} cM from the ends": selection(cm) for cm in (0, 8, 16, 40)}
    designs |= {"paralogues": paralogues, "a translocation": translocation}
    rows = {
        f"{name}, {size} lines": pd.DataFrame([verdicts(design(size, seed)) for seed in range(count)]).sum()
        for name, design in designs.items()
        for size in (100, 300)
    }
    show(f"Links taken for linkage, of {count}", pd.DataFrame(rows).T)


if __name__ == "__main__":
    main()
