"""Where the markers lie, and which parental homologues each individual inherits at them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from jaxmap.genetics.crosses import cross_named
from jaxmap.simulation.breeding import Breeder, hybrids
from jaxmap.simulation.design import Design
from jaxmap.simulation.meiosis import BEFORE_START, Meiosis, founder_at, founders_at

JUNK = 0  # the chromosome of a marker that is linked to nothing
_BP_PER_CM = 500_000
_CENTROMERE = np.array([0, 0.49, 0.51, 1])  # as shares of a chromosome's map


def chosen(rng: np.random.Generator, among: np.ndarray, share: float) -> np.ndarray:
    """A mask of the given share of the entries of the mask `among`, rounded to a whole number."""
    mask = np.zeros(len(among), bool)
    mask[rng.choice(np.flatnonzero(among), round(share * among.sum()), replace=False)] = True
    return mask


@dataclass(frozen=True, eq=False)
class Genome:
    design: Design
    places: list[np.ndarray]
    """Each chromosome's markers in cM, sorted."""
    lengths: np.ndarray
    breakpoints: tuple[float, float] | None
    selected: pd.DataFrame
    """The loci under selection: chrom, cM, and the founder (0 or 1) that is `favoured`."""

    @classmethod
    def drawn(
        cls,
        rng: np.random.Generator,
        design: Design,
        places: list[np.ndarray] | None,
        breakpoints: tuple[float, float] | None,
    ) -> Genome:
        if places is None:
            lengths = np.full(design.chromosomes, float(design.length))
            counts = np.bincount(np.arange(design.markers) % design.chromosomes)
            knots = _physical_knots(design), design.length * _CENTROMERE
            places = [np.interp(np.sort(rng.random(count)), *knots) for count in counts]
        else:
            lengths = np.array([chromosome[-1] for chromosome in places])
        if design.translocation and breakpoints is None:
            first, second = lengths[:2] * rng.uniform(0.35, 0.65, 2)
            breakpoints = float(first), float(second)
        under = np.sort(rng.choice(design.chromosomes, design.distorted, replace=False))
        selected = {"chrom": under + 1, "cM": lengths[under] * rng.random(len(under))}
        favoured = rng.integers(2, size=len(under))
        return cls(design, places, lengths, breakpoints, pd.DataFrame({**selected, "favoured": favoured}))

    def markers(self) -> pd.DataFrame:
        """One row for each marker, in map order."""
        design = self.design
        chrom = np.repeat(np.arange(1, design.chromosomes + 1), [len(places) for places in self.places])
        place = np.concatenate(self.places)
        table = pd.DataFrame({"chrom": chrom, "cM": place})
        if design.outbred:
            for column, side in ("cM_female", 0), ("cM_male", 1):
                meioses = [self._meioses([index])[side] for index in range(design.chromosomes)]
                table[column] = np.concatenate(
                    [m.rate * np.maximum(at - m.recombines_from, 0) for m, at in zip(meioses, self.places, strict=True)]
                )
            table["cM"] = (table.cM_female + table.cM_male) / 2
        if design.sex:
            table["sex_linked"] = (chrom == design.chromosomes) & (place <= design.sex_linked * self.lengths[-1])
        if self.breakpoints:
            arms = np.array(["1L", "1R", "2L", "2R", ""], object)
            table["breakpoint"] = np.where(chrom <= 2, np.where(chrom == 1, *self.breakpoints), np.nan)
            right = place >= table.breakpoint.to_numpy()
            table["arm"] = arms[np.where(chrom <= 2, 2 * (chrom - 1) + right, 4)]
        if design.physical:
            table["contig"] = np.array([f"chr{number}" for number in range(design.chromosomes + 1)], object)[chrom]
            table["bp"] = np.concatenate([self._base_pairs(index) for index in range(design.chromosomes)])
        return table

    def inheritance(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray | None]:
        """The states of progeny and then selfs, as uint8 (individuals, markers), and who has a Y or W.

        A state is 4 × one homologue + the other. Homologues 0 and 1 are the mother's and 2 and 3 the father's; with
        inbred parents, the even ones are A and the odd ones B.
        """
        design = self.design
        states = np.zeros((design.individuals + design.selfs, design.markers), np.uint8)
        edges = np.cumsum([0, *map(len, self.places)])
        units = [[index] for index in range(design.chromosomes)]
        if self.breakpoints:
            units[:2] = [[0, 1]]
        for unit in units:
            female, male = self._meioses(unit)
            starts = {index: start for index, (start, _) in zip(unit, female.spans, strict=True)}
            places = np.concatenate([self.places[index] + start for index, start in starts.items()])
            columns = slice(edges[unit[0]], edges[unit[-1] + 1])
            pair = Breeder(rng, female, male).survivors(design.cross, design.individuals, self._selection(starts))
            states[: design.individuals, columns] = 4 * founders_at(pair[0], places) + founders_at(pair[1], places) + 2
            if design.outbred and design.selfs:
                first, second = Breeder(rng, female, female).mated(hybrids(design.selfs), hybrids(design.selfs))
                states[design.individuals :, columns] = 4 * founders_at(first, places) + founders_at(second, places)
        if not design.sex:
            return states, None
        # The last pair is the sex chromosomes, and the second homologue of the heterogametic parent is its Y or W.
        return states, founder_at(pair[1] if design.sex == "XY" else pair[0], 0.0) == 1

    def _meioses(self, unit: list[int]) -> tuple[Meiosis, Meiosis]:
        design = self.design
        spans, start = [], 0.0
        for index in unit:
            spans.append((start, start + self.lengths[index]))
            start += self.lengths[index] - 2 * BEFORE_START
        male_rate = 2 / (1 + design.female_to_male)
        female, male = (Meiosis(tuple(spans), design.interference, rate) for rate in (2 - male_rate, male_rate))
        if self.breakpoints and len(unit) == 2:
            female = replace(female, breakpoints=(self.breakpoints[0], spans[1][0] + self.breakpoints[1]))
            male = male if design.outbred else female
        if unit == [design.chromosomes - 1]:
            boundary = design.sex_linked * self.lengths[-1]
            female = replace(female, recombines_from=boundary * (design.sex == "ZW"))
            male = replace(male, recombines_from=boundary * (design.sex == "XY"))
        return female, male

    def _selection(self, starts: dict[int, float]) -> list[tuple[float, np.ndarray]]:
        share = np.arange(3) / (2 if self.design.outbred else max(cross_named(self.design.cross).doses))
        return [
            (starts[chrom - 1] + place, 1 - self.design.selection * abs(share - favoured))
            for chrom, place, favoured in self.selected.itertuples(index=False)
            if chrom - 1 in starts
        ]

    def _base_pairs(self, index: int) -> np.ndarray:
        places, length = self.places[index], self.lengths[index]
        physical = np.interp(places, length * _CENTROMERE, length * _physical_knots(self.design))
        return (physical * _BP_PER_CM).astype(np.int64) + np.arange(1, len(places) + 1)  # never two at one base


def _physical_knots(design: Design) -> np.ndarray:
    """Markers are uniform along the sequence, so they cluster on the map where much sequence seldom recombines."""
    arm = _CENTROMERE[1] * (1 - design.clustered)
    return np.array([0, arm, 1 - arm, 1])
