"""Following a cross's breeding scheme, one generation of meioses at a time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from jaxmap.genetics.crosses import Scheme, cross_named
from jaxmap.simulation.meiosis import Meiosis, Pair, founder, founder_at, stacked

_FEWEST_INTERMATED = 1000  # keeps drift small, as the models of intermated lines assume


def hybrids(count: int) -> Pair:
    return founder(0, count), founder(1, count)


def _identical(*homologues: np.ndarray) -> bool:
    return all(np.array_equal(homologues[0], other) for other in homologues[1:])


@dataclass(frozen=True)
class Breeder:
    rng: np.random.Generator
    female: Meiosis
    male: Meiosis

    def mated(self, mothers: Pair, fathers: Pair) -> Pair:
        return self.female.gametes(self.rng, mothers), self.male.gametes(self.rng, fathers)

    def progeny(self, cross: str, count: int) -> Pair:
        """The two homologues of each individual. In `cp`, each is a mosaic of its own parent's pair."""
        scheme = cross_named(cross).scheme
        size = max(count, _FEWEST_INTERMATED) if scheme.intermatings else count
        lines = hybrids(size)
        for _ in range(scheme.backcrosses):
            lines = self.female.gametes(self.rng, lines), founder(0, size)
        for _ in range(scheme.intermatings):
            mates = self.rng.permutation(size)
            lines = self.mated(lines, (lines[0][mates], lines[1][mates]))
        lines = lines[0][:count], lines[1][:count]
        for _ in range(scheme.selfings):
            lines = self.mated(lines, lines)
        return self._fixed(lines, scheme)

    def survivors(self, cross: str, count: int, loci: list[tuple[float, np.ndarray]]) -> Pair:
        """Progeny after selection. A locus is a place, and the chance to survive with 0, 1 or 2 copies of founder 1."""
        batches: list[Pair] = []
        while sum(len(first) for first, _ in batches) < count:
            first, second = self.progeny(cross, max(count, 100) if loci else count)
            alive = np.ones(len(first), bool)
            for place, survival in loci:
                alive &= self.rng.random(len(first)) < survival[founder_at(first, place) + founder_at(second, place)]
            batches.append((first[alive], second[alive]))
        return stacked([first for first, _ in batches])[:count], stacked([second for _, second in batches])[:count]

    def _fixed(self, lines: Pair, scheme: Scheme) -> Pair:
        match scheme.fixed_by:
            case "gametes" | "doubling":
                gametes = self.female.gametes(self.rng, lines)
                return gametes, gametes
            case "selfing":
                while not _identical(*lines):
                    lines = self.mated(lines, lines)
            case "sib-mating":
                brothers = lines
                while not _identical(*lines, *brothers):
                    lines, brothers = self.mated(lines, brothers), self.mated(lines, brothers)
        return lines
