"""Calls, reads and likelihoods in the one form that the model sees, expanded a tile of markers at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jaxmap.genetics import codings, reads
from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.genotypes import MISSING, Genotypes
from jaxmap.genetics.linkage import Scores, standardised

_SOFT_KNOTS = (0.0, 0.001, 0.004, 0.016, 0.064, 0.16, 0.25, 1 / 3, 0.5, 1.0)
_TILE_CELLS = 2**20


def tiles(markers: np.ndarray, individuals: int) -> Iterator[np.ndarray]:
    size = max(_TILE_CELLS // individuals, 64)
    return (markers[first : first + size] for first in range(0, len(markers), size))


def is_telling(shares: np.ndarray) -> np.ndarray:
    """Whether each cell of (classes, markers, individuals) shares favours some class."""
    return np.ptp(shares, axis=0) > 0.01


class Dropout(NamedTuple):
    """The logit of the chance that a heterozygote is called homozygous is a marker's part plus an individual's."""

    by_marker: np.ndarray
    by_individual: np.ndarray

    def rates(self, markers: np.ndarray, individuals: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-self.by_marker[markers])[:, None] * np.exp(-self.by_individual[individuals]))


@dataclass(frozen=True, eq=False)
class Evidence:
    """A marker shows one of a few *classes* of genotype, and its *coding* says which class each state implies.

    In a cross of inbred parents coding 0 is the marker as given, and coding 1 has its alleles swapped. Those of
    an outbred family are in `jaxmap.genetics.codings`.
    """

    genotypes: Genotypes
    cross: Cross
    individuals: np.ndarray
    """The rows in use."""
    read_model: reads.ReadModel | None = None
    """Over all markers. Until one is learned, reads are binomial and unbiased."""
    extra_miscoding: np.ndarray | None = None
    """For every row, what the individual adds to each marker's rate. `by_state` allows for it."""
    dropout: Dropout | None = None
    """Over all markers and rows, where hard calls show it. `shares` allows for it."""
    right_or_wrong: bool = False
    """Whether each wrong hard call has the whole miscoding rate, as with two classes, and not a share of it."""

    @property
    def is_outbred(self) -> bool:
        return self.cross.strands == 2

    @property
    def is_soft(self) -> bool:
        return self.genotypes.reads is not None or self.genotypes.likelihoods is not None

    @cached_property
    def doses(self) -> np.ndarray:
        """Copies of allele B in each class."""
        return np.array((0, 1, 2) if self.is_soft or self.is_outbred else self.cross.doses)

    @cached_property
    def codings(self) -> np.ndarray:
        """(codings, states) classes."""
        if self.is_outbred:
            return codings.CLASSES
        given = np.searchsorted(self.doses, self.cross.doses)
        return np.stack([given, len(self.doses) - 1 - given])

    @property
    def knots(self) -> tuple[float, ...]:
        """The values of `shares` at which the sampler tabulates miscoding."""
        most = 4 if self.is_outbred else len(self.doses)
        if self.is_soft or self.extra_miscoding is not None or self.dropout is not None:
            return _SOFT_KNOTS
        return (0.0, *(1 / allowed for allowed in range(most, 0, -1)))

    def explained_miscoding(self, markers: np.ndarray) -> np.ndarray:
        """The share of each marker's calls that the evidence already expects to be wrong, unseen by the sampler."""
        rate = np.zeros(len(markers))
        if self.extra_miscoding is not None:
            rate += self.extra_miscoding[self.individuals].mean()
        if self.dropout is not None:
            parts = [
                self.dropout.rates(tile, self.individuals).mean(1) for tile in tiles(markers, len(self.individuals))
            ]
            rate += self.cross.start[1] * np.concatenate([np.zeros(0), *parts])
        return rate

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each marker's stated segregation type, as its place in `codings.TYPES`."""
        kinds = np.zeros(len(self.genotypes.markers), np.int8)
        if self.genotypes.segregation is not None:
            for kind, name in enumerate(codings.TYPES):
                kinds[self.genotypes.segregation == name] = kind
        return kinds

    def classes(self, markers: np.ndarray) -> np.ndarray:
        if self.is_outbred:
            return codings.CLASS_COUNTS[self.kinds[markers]]
        return np.full(len(markers), 2 if self.right_or_wrong else len(self.doses))

    def _cells(self, array: np.ndarray, markers: np.ndarray) -> np.ndarray:
        if len(markers) > 1 and (np.diff(markers) == 1).all():  # a slice needs no gathering
            return np.ascontiguousarray(array[self.individuals, markers[0] : markers[-1] + 1].swapaxes(0, 1))
        if not array.flags.c_contiguous:  # `take` would copy all of it
            return array.swapaxes(0, 1)[markers].take(self.individuals, 1)
        return np.ascontiguousarray(array.take(markers, 1)[self.individuals].swapaxes(0, 1))

    def calls(self, markers: np.ndarray) -> np.ndarray:
        """int8 (markers, individuals)."""
        return self._cells(self.genotypes.calls, markers)

    def has_call(self, markers: np.ndarray) -> np.ndarray:
        """bool (markers, individuals)."""
        return self.calls(markers) != MISSING

    @cached_property
    def _call_shares(self) -> np.ndarray:
        allowed = (np.arange(8) >> self.doses[:, None] & 1).astype(np.float32)
        if self.right_or_wrong:
            return np.where(allowed.any(0), allowed, np.float32(0.5))
        allowed[:, ~allowed.any(0)] = 1
        return allowed / allowed.sum(0)

    def reads(self, markers: np.ndarray) -> np.ndarray:
        """uint8 (markers, individuals, 2)."""
        assert self.genotypes.reads is not None
        return self._cells(self.genotypes.reads, markers)

    def _soft_shares(self, markers: np.ndarray) -> np.ndarray:
        if self.genotypes.likelihoods is not None and self.genotypes.reads is None:
            cells = np.moveaxis(self._cells(self.genotypes.likelihoods, markers), -1, 0)
            likelihoods = cells.astype(np.float32, order="C") + 1e-12
            return likelihoods / likelihoods.sum(0)
        if (model := self.read_model) is None:
            return reads.shares(self.reads(markers), reads.PLAIN[:, None], 0.0)
        return reads.shares(self.reads(markers), model.share_of_b[:, markers], model.overdispersion)

    def shares(self, markers: np.ndarray) -> np.ndarray:
        """float32 (classes, markers, individuals): each cell's likelihoods, scaled to sum to 1 over its classes.

        In an outbred family there are four rows: the three doses and a blank, or for a stated type AC to BD.
        """
        if not self.is_outbred:
            if self.is_soft:
                return self._soft_shares(markers)
            shares = self._call_shares.take(self.calls(markers), 1)
            if self.dropout is not None:
                shares[1] += self.dropout.rates(markers, self.individuals) * (shares[::2].mean(0) - shares[1])
                shares /= shares.sum(0)
            return shares
        shares = np.zeros((4, len(markers), len(self.individuals)), np.float32)
        called = (self.kinds[markers] > 0) | (not self.is_soft)
        entries = 16 * self.kinds[markers[called], None] + self.calls(markers[called])
        shares[:, called] = codings.CALL_SHARES.reshape(4, -1).take(entries, 1)
        if self.is_soft:
            shares[:3, ~called] = self._soft_shares(markers[~called])
        return shares

    def by_state(self, markers: np.ndarray, coding: np.ndarray) -> np.ndarray:
        """(states, markers, individuals): the share of the class that each state implies."""
        shares = self.shares(markers)[self.codings[coding].T, np.arange(len(markers))]
        if self.extra_miscoding is not None:
            classes = self.classes(markers).astype(np.float32)[:, None]
            shares += self.extra_miscoding[self.individuals] * (1 - classes * shares) / (classes - 1)
        return shares

    def expected_doses(self, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(markers, individuals) mean states under the cross's frequencies in either phase, and where calls exist."""
        if self.is_outbred:  # as if both parents were heterozygous, with a homozygote of B as 1
            shares = self.shares(markers)
            biallelic = self.kinds[markers] == 0
            shares[:, biallelic] = shares[:, biallelic][[0, 1, 1, 2]]
            return 0.5 + (shares[3] - shares[0]) / (2 * shares.sum(0)), is_telling(shares)
        prior = np.bincount(self.codings.ravel(), np.tile(self.cross.start, 2)).astype(np.float32)
        states = np.arange(len(prior), dtype=np.float32) / np.float32(self.codings[0, 1] - self.codings[0, 0])

        def mean(shares: np.ndarray) -> np.ndarray:
            return np.tensordot(prior * states, shares, 1) / np.tensordot(prior, shares, 1)

        if self.is_soft:
            shares = self.shares(markers)
            return mean(shares), is_telling(shares)
        calls = self.calls(markers)
        return mean(self._call_shares).take(calls), calls != MISSING

    @cached_property
    def twins(self) -> np.ndarray:
        """A number for each marker, shared by those with the same evidence. It does not depend on their order."""
        genotypes = self.genotypes
        cells = next(
            array for array in (genotypes.reads, genotypes.likelihoods, genotypes.calls[..., None]) if array is not None
        )
        digest = np.zeros(cells.shape[1], np.uint64)
        factors = np.random.default_rng(0).integers(2**64, size=(len(cells), cells.shape[2]), dtype=np.uint64)
        for row in self.individuals:
            for part, factor in zip(cells[row].view(f"u{cells.itemsize}").T, factors[row], strict=True):
                digest += part * factor
            if self.is_soft and genotypes.segregation is not None:  # a marker of stated type has calls alone
                digest += (genotypes.calls[row] * (self.kinds > 0)).view(np.uint8) * factors[row, 0]
        return np.unique(digest, return_inverse=True)[1]

    def scores(self, markers: np.ndarray) -> Scores:
        scores = standardised(*self.expected_doses(markers), np.sqrt(self.cross.variance))
        return scores._replace(graded=self.cross.has_many_heterozygotes)
