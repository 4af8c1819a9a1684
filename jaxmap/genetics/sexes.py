"""What a file declares about sex: the X chromosome, and each individual's sex and cross direction."""

from __future__ import annotations

import numpy as np
import pandas as pd

from jaxmap.genetics.genotypes import Genotypes

FEMALE, MALE, UNKNOWN = 0, 1, -1
_SEXES = {"0": FEMALE, "f": FEMALE, "female": FEMALE, "1": MALE, "m": MALE, "male": MALE}


def named_x(chromosomes: pd.Series) -> np.ndarray:
    """Where the name is X. Beside a chromosome IX, that is the Roman ten."""
    return chromosomes.isin(["X", "x"]).to_numpy() & ~chromosomes.isin(["IX", "ix"]).any()


def declared_x(genotypes: Genotypes) -> np.ndarray:
    """The markers that the source puts on the X chromosome."""
    positions = genotypes.positions
    if positions is None or "chrom" not in positions:
        return np.zeros(len(genotypes.markers), bool)
    return named_x(positions["chrom"])


def _coded(genotypes: Genotypes, name: str, meanings: dict[str, int]) -> np.ndarray:
    table = genotypes.phenotypes
    label = None if table is None else next((label for label in table if str(label).lower() == name), None)
    if table is None or label is None:
        return np.full(len(genotypes.individuals), UNKNOWN)
    values = [str(value).strip().lower().removesuffix(".0") for value in table[label]]
    if "2" in values:  # of 1 and 2, either may be the male
        return np.full(len(values), UNKNOWN)
    return np.array([meanings.get(value, UNKNOWN) for value in values])


def sexes(genotypes: Genotypes) -> np.ndarray:
    """`FEMALE`, `MALE` or `UNKNOWN` for each individual, from the phenotype `sex`."""
    return _coded(genotypes, "sex", _SEXES)


def directions(genotypes: Genotypes) -> np.ndarray:
    """The phenotype `pgm`: 0 where the founding mother is A, 1 where she is B, or `UNKNOWN`."""
    return _coded(genotypes, "pgm", {"0": 0, "1": 1})
