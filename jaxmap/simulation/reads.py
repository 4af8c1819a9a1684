"""Sequencing: read counts from genotypes, and the calls that a plain caller makes from them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from jaxmap.genetics.genotypes import AA, AB, BB, MISSING
from jaxmap.simulation.design import Design
from jaxmap.simulation.genome import chosen

_MOST_READS = 255


def unevenness(rng: np.random.Generator, variation: float, count: int) -> np.ndarray:
    """Gamma factors with mean 1 and the given coefficient of variation."""
    return rng.gamma(variation**-2, variation**2, count) if variation > 1e-6 else np.ones(count)


@dataclass(frozen=True, eq=False)
class Sequencer:
    """Each array has one entry for each marker."""

    design: Design
    coverage: np.ndarray
    balance: np.ndarray
    """The share of allele A in a heterozygote's reads."""
    collapsed: np.ndarray
    paralogue_is_a: np.ndarray

    @classmethod
    def drawn(cls, rng: np.random.Generator, design: Design) -> Sequencer:
        odds = design.allele_bias / (1 - design.allele_bias) * rng.lognormal(0, design.uneven_bias, design.markers)
        collapsed = chosen(rng, np.ones(design.markers, bool), design.collapsed)
        coverage = unevenness(rng, design.uneven_depth, design.markers) * (1 + collapsed)
        return cls(design, coverage, odds / (1 + odds), collapsed, rng.random(design.markers) < 0.5)

    def reads(self, rng: np.random.Generator, calls: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """uint8 (individuals, markers, 2), for each individual's mean depth. A missing call has no reads."""
        design = self.design
        total = np.minimum(rng.poisson(depths[:, None] * self.coverage), _MOST_READS) * (calls != MISSING)
        share = (calls == AA).astype(float)
        rows, columns = np.nonzero(calls == AB)
        balance = self.balance[columns]
        if design.overdispersion:
            concentration = 1 / design.overdispersion - 1
            balance = rng.beta(balance * concentration, (1 - balance) * concentration)
        share[rows, columns] = balance
        share[:, self.collapsed] = (share[:, self.collapsed] + self.paralogue_is_a[self.collapsed]) / 2
        first = rng.binomial(total, design.read_error + share * (1 - 2 * design.read_error))
        return np.stack([first, total - first], -1).astype(np.uint8)

    def calls(self, reads: np.ndarray) -> np.ndarray:
        return _likeliest(self.design.read_error)[reads[..., 0], reads[..., 1]]


@cache
def _likeliest(read_error: float) -> np.ndarray:
    """The call for each pair of counts, by the binomial likelihood."""
    first, second = np.indices((_MOST_READS + 1, _MOST_READS + 1))[..., None]
    share = np.clip([1 - read_error, 0.5, read_error], 1e-9, 1 - 1e-9)
    calls = np.array([AA, AB, BB], np.int8)[(first * np.log(share) + second * np.log1p(-share)).argmax(-1)]
    calls[0, 0] = MISSING
    return calls
