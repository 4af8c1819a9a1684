"""The one genotype type that every reader yields and every analysis takes."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

# A call is the set of genotypes that it allows, one bit each.
MISSING = 0
AA, AB, BB = 1, 2, 4
NOT_BB, NOT_AA = AA | AB, AB | BB
LETTERS = {MISSING: "-", AA: "A", AB: "H", BB: "B", NOT_AA: "C", NOT_BB: "D"}
SWAPPED = np.array([MISSING, BB, AB, NOT_AA, AA, AA | BB, NOT_BB, AA | AB | BB], np.int8)  # A and B exchanged

# At an outbred marker of stated segregation, the bits are the mother's allele (A or B) with the father's (C or D).
AC, AD, BC, BD = 1, 2, 4, 8
ANY_OUTBRED = AC | AD | BC | BD
OUTBRED_CALLS = {
    "abxcd": {"ac": AC, "ad": AD, "bc": BC, "bd": BD},
    "efxeg": {"ee": AC, "eg": AD, "ef": BC, "fg": BD},
    "hkxhk": {"hh": AC, "hk": AD | BC, "kk": BD, "h-": AC | AD | BC, "k-": AD | BC | BD},
    "lmxll": {"ll": AC | AD, "lm": BC | BD},
    "nnxnp": {"nn": AC | BC, "np": AD | BD},
}
FOUR_WAY_CALLS = (  # R/qtl's codes 1 to 14
    *(AC, BC, AD, BD),
    *(AC | AD, BC | BD, AC | BC, AD | BD, AC | BD, AD | BC),
    *(ANY_OUTBRED ^ call for call in (AC, BC, AD, BD)),
)


@dataclass(frozen=True, eq=False)
class Genotypes:
    """Calls of one family, individuals in rows and markers in columns, with whatever else the source held."""

    calls: np.ndarray
    """int8 (individuals, markers): bit sets of AA, AB and BB, or of AC to BD where `segregation` names a type."""
    markers: np.ndarray
    """Unique names: an object array of str."""
    individuals: np.ndarray
    """Unique names: an object array of str."""
    cross: str | None = None
    """The cross, if the source states it."""
    reads: np.ndarray | None = None
    """uint8 (individuals, markers, 2): reads of allele A and of allele B. They replace the call as evidence."""
    likelihoods: np.ndarray | None = None
    """float16 (individuals, markers, 3): relative likelihoods of AA, AB and BB. They replace the call as evidence."""
    segregation: np.ndarray | None = None
    """For each marker, a key of `OUTBRED_CALLS`, or "" where its calls are AA, AB and BB."""
    parents: Genotypes | None = None
    """Two rows over the same markers, each pooled over that parent's samples. The first gives allele A."""
    positions: pd.DataFrame | None = None
    """One row for each marker, with any of the columns `contig`, `bp` (physical) and `chrom`, `cM` (a given map)."""
    phenotypes: pd.DataFrame | None = None
    """One row for each individual, as text."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Markers of the source that are not among `markers`, each with the reason."""
    notes: tuple[str, ...] = ()
    """What the reader decided or recoded, for the user to see."""
    source: str = "the genotypes"
    """How messages name the input."""
    pedigree: pd.DataFrame | None = None
    """As the source lists it, parents included: `id`, `mother`, `father` and `sex` as text, empty where unknown."""

    @property
    def missing(self) -> np.ndarray:
        """bool (individuals, markers)."""
        return self.calls == MISSING

    def exchange_alleles(self, markers: np.ndarray) -> None:
        """A for B at the markers of a mask, in the parents too. In place and row by row, to need no second copy."""
        columns = np.flatnonzero(markers)
        for row in self.calls:
            row[columns] = SWAPPED[row[columns]]
        for evidence in (self.reads, self.likelihoods):
            for row in () if evidence is None else evidence:
                row[columns] = row[columns, ::-1]
        if self.parents is not None:
            self.parents.exchange_alleles(markers)

    def select(
        self, individuals: np.ndarray | slice = slice(None), markers: np.ndarray | slice = slice(None)
    ) -> Genotypes:
        """The given rows and columns, as indices, masks or slices."""

        def cells(array: np.ndarray | None) -> np.ndarray | None:
            return None if array is None else array[individuals][:, markers]

        def rows(table: pd.DataFrame | None, which: np.ndarray | slice) -> pd.DataFrame | None:
            return None if table is None else table.iloc[which].reset_index(drop=True)

        return replace(
            self,
            calls=self.calls[individuals][:, markers],
            markers=self.markers[markers],
            individuals=self.individuals[individuals],
            reads=cells(self.reads),
            likelihoods=cells(self.likelihoods),
            segregation=None if self.segregation is None else self.segregation[markers],
            parents=None if self.parents is None else self.parents.select(markers=markers),
            positions=rows(self.positions, markers),
            phenotypes=rows(self.phenotypes, individuals),
        )
