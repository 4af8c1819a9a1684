"""What each marker shows for each inherited state, and how the laboratory gets it wrong."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from jaxmap.errors import InputError
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, NOT_AA, NOT_BB, OUTBRED_CALLS
from jaxmap.simulation.design import Design
from jaxmap.simulation.genome import JUNK, chosen

# States, as `Genome.inheritance` numbers them.
MOTHER, FATHER = 4 * 0 + 1, 4 * 2 + 3
PROGENY = np.array([4 * mother + father for mother in (0, 1) for father in (2, 3)], np.uint8)
INBRED = np.array([4 * 0 + 2, 4 * 1 + 2, 4 * 1 + 3], np.uint8)  # by dose of B
_BY_DOSE = np.array([AA, AB, BB], np.int8)
_SNP_SHARES = {"lmxll": 0.4, "nnxnp": 0.4, "hkxhk": 0.2}
_CODED_SHARES = {"lmxll": 0.3, "nnxnp": 0.3, "hkxhk": 0.2, "efxeg": 0.1, "abxcd": 0.1}
_TYPES = np.array(list(OUTBRED_CALLS), object)
_HETEROZYGOUS = np.array([(name[0] != name[1], name[3] != name[4]) for name in _TYPES])


@dataclass(frozen=True, eq=False)
class Assay:
    """Tables with one row for each marker."""

    shown: np.ndarray
    """(markers, 16): the codominant call of each state."""
    classes: np.ndarray
    """(markers, 4): the distinct codominant calls that progeny can have, padded with MISSING."""
    scored: np.ndarray
    """(markers, 16): the call that is written for each codominant call."""
    truth: dict[str, np.ndarray]

    def miscoded(self, rng: np.random.Generator, calls: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Each wrong call is one of the marker's other classes, with equal chances."""
        rows, columns = np.nonzero(rng.random(calls.shape, np.float32) < rates)
        classes = self.classes[columns]
        right = (classes == calls[rows, columns, None]).argmax(1)
        count = np.count_nonzero(classes, axis=1)
        wrong = (right + rng.integers(1, np.maximum(count, 2))) % count
        calls = calls.copy()
        calls[rows, columns] = classes[np.arange(len(rows)), wrong]
        return calls


def looked_up(table: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Each cell's entry in its marker's row."""
    return table.ravel()[cells + np.arange(0, table.size, table.shape[1])]


def _snp_calls(alleles: np.ndarray) -> np.ndarray:
    """The allele of each of the four homologues, with -1 for no copy → the call of each state."""
    first, second = np.repeat(alleles, 4, axis=1), np.tile(alleles, 4)
    dose = np.where(first < 0, second, first) + np.where(second < 0, first, second)
    return np.where(dose < 0, MISSING, _BY_DOSE[dose]).astype(np.int8)


def _distinct(calls: np.ndarray) -> np.ndarray:
    calls = np.sort(calls, axis=1)
    calls[:, 1:][calls[:, 1:] == calls[:, :-1]] = MISSING
    return -np.sort(-calls, axis=1)


def _unchanged(markers: int) -> np.ndarray:
    return np.tile(np.arange(16, dtype=np.int8), (markers, 1))


def inbred_assay(rng: np.random.Generator, design: Design) -> Assay:
    doses = cross_named(design.cross).doses
    if design.dominant and len(doses) < 3:
        raise InputError(
            f"Cannot simulate: dominant needs a cross with three genotypes, such as f2, not {design.cross}."
        )
    everywhere = np.ones(design.markers, bool)
    flipped = chosen(rng, everywhere, design.swapped)
    alleles = np.array([0, 1, 0, 1], np.int8) ^ flipped[:, None]
    shown, classes = _snp_calls(alleles), _BY_DOSE[np.where(flipped[:, None], 2 - np.array(doses), doses)]
    scored = _unchanged(design.markers)
    if doses == (0, 1) and design.depth is None:
        # A table of backcross calls has two codes, so a swap exchanges A with H.
        scored[flipped, BB], scored[flipped, AB] = AB, AA
    dominant = chosen(rng, everywhere, design.dominant)
    hides_a = chosen(rng, dominant, 0.5)
    scored[hides_a, AB] = scored[hides_a, BB] = NOT_AA
    scored[dominant & ~hides_a, AA] = scored[dominant & ~hides_a, AB] = NOT_BB
    return Assay(shown, classes, scored, {"flipped": flipped, **({"dominant": dominant} if design.dominant else {})})


def _type_shares(design: Design, shares: Mapping[str, float] | None) -> np.ndarray:
    allowed = _CODED_SHARES if design.coded else _SNP_SHARES
    problem = InputError(
        f"Cannot simulate with segregation={shares!r}. Give a positive weight to one or more of {', '.join(allowed)}."
    )
    shares = allowed if shares is None else shares
    if not isinstance(shares, Mapping) or not set(shares) <= set(allowed):
        raise problem
    weights = pd.to_numeric(pd.Series([shares.get(name, 0) for name in _TYPES]), errors="coerce").to_numpy(float)
    if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
        raise problem
    return weights / weights.sum()


def _coded_calls() -> np.ndarray:
    """(type, mother's phase, father's phase, state). A genotype that the type has no code for is missing."""
    table = np.zeros((len(_TYPES), 2, 2, 16), np.int8)
    for (kind, name), mother, father in product(enumerate(_TYPES), (0, 1), (0, 1)):
        letters = name[mother] + name[1 - mother] + name[3 + father] + name[4 - father]
        table[kind, mother, father] = [
            OUTBRED_CALLS[name].get("".join(sorted(pair)), MISSING) for pair in product(letters, letters)
        ]
    return table


def outbred_assay(
    rng: np.random.Generator, design: Design, markers: pd.DataFrame, shares: Mapping[str, float] | None
) -> Assay:
    kind = rng.choice(len(_TYPES), design.markers, p=_type_shares(design, shares))
    phase = rng.integers(2, size=(design.markers, 2), dtype=np.int8)
    scored, truth = _unchanged(design.markers), {}
    if design.coded:
        shown = _coded_calls()[kind, phase[:, 0], phase[:, 1]]
    else:
        hemizygous = np.zeros(design.markers, bool)
        if design.sex:
            among = (markers.sex_linked & (markers.chrom != JUNK)).to_numpy()
            truth["hemizygous"] = hemizygous = chosen(rng, among, design.hemizygous)
            kind[hemizygous] = list(_TYPES).index("lmxll" if design.sex == "XY" else "nnxnp")
        alleles = np.stack([phase, phase ^ _HETEROZYGOUS[kind]], -1).reshape(-1, 4)
        alleles[hemizygous, 3 if design.sex == "XY" else 1] = -1
        shown = _snp_calls(alleles)
    if design.dominant:
        truth["dominant"] = dominant = chosen(rng, _TYPES[kind] == "hkxhk", design.dominant)
        codes = OUTBRED_CALLS["hkxhk"]
        hidden, merged = ([codes["hh"], codes["hk"]], codes["h-"]) if design.coded else ([AA, AB], NOT_BB)
        scored[np.ix_(dominant, np.array(hidden))] = merged
    spellings = np.array([[f"{{{mother}{father}}}" for father in "01-"] for mother in "01-"], object)
    mother, father = np.where(_HETEROZYGOUS[kind], phase, 2).T
    common = {
        "flipped": np.zeros(design.markers, bool),
        "segregation": _TYPES[kind],
        "phase": spellings[mother, father],
    }
    return Assay(shown, _distinct(shown[:, PROGENY]), scored, common | truth)
