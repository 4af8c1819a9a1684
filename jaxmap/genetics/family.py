"""A family as data: its genotypes, how they are inherited, and how their calls err.

Calls, reads and likelihoods all become one likelihood for each class, a tile of markers at a time.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

import numpy as np

from jaxmap.genetics import outbred, reads
from jaxmap.genetics.alleles import ParentalAlleles, inbred_alleles
from jaxmap.genetics.crosses import Cross, nearly_fixed, selfed_generation
from jaxmap.genetics.genotypes import AB, MISSING, Genotypes
from jaxmap.genetics.linkage import Scores, standardised
from jaxmap.genetics.miscoding import ErrorModel, chance_of_random, chance_of_wrong, miscoded
from jaxmap.genetics.tags import tags_of
from jaxmap.genetics.x_chromosome import on_x, x_alleles

_SOFT_KNOTS = (0.0, 0.003, 0.012, 0.05, 0.2, 0.5, 1.0, 1.5, 2.0, 4.0)
_TILE_CELLS = 2**20
ByClass = Annotated[np.ndarray, "classes markers individuals"]
ByState = Annotated[np.ndarray, "states markers individuals"]


def tiles(markers: np.ndarray, individuals: int) -> Iterator[np.ndarray]:
    size = max(_TILE_CELLS // individuals, 64)
    return (markers[first : first + size] for first in range(0, len(markers), size))


def is_telling(likelihood: ByClass) -> np.ndarray:
    """Whether each call favours some class."""
    return np.ptp(likelihood, axis=0) > 0.03


def _is_soft(genotypes: Genotypes) -> bool:
    return genotypes.reads is not None or genotypes.likelihoods is not None


def _as_called(cross: Cross, genotypes: Genotypes) -> Cross:
    """Inbred lines whose calls hold heterozygotes get a state for them. Where it begins and ends orders the markers."""
    if not cross.is_inbred_by_descent or _is_soft(genotypes):
        return cross
    heterozygous = sum(np.count_nonzero(row == AB) for row in genotypes.calls)
    if not heterozygous:
        return cross
    return nearly_fixed(cross, selfed_generation(float(heterozygous / np.count_nonzero(genotypes.calls))))


def family_of(genotypes: Genotypes, cross: Cross, individuals: np.ndarray | None = None) -> Family:
    """By default with all the individuals."""
    alleles: ParentalAlleles = outbred.OUTBRED
    if not cross.is_outbred:
        alleles = inbred_alleles(_as_called(cross, genotypes), _is_soft(genotypes))
    elif _is_soft(genotypes) and genotypes.parents is None:  # the reader had to guess which parent is which
        alleles = replace(outbred.OUTBRED, wrong_way_round=1)
    return Family(genotypes, alleles, np.arange(len(genotypes.individuals)) if individuals is None else individuals)


@dataclass(frozen=True, eq=False)
class Family:
    genotypes: Genotypes
    alleles: ParentalAlleles
    individuals: np.ndarray
    """The rows in use."""
    errors: ErrorModel = field(default_factory=ErrorModel)

    @property
    def cross(self) -> Cross:
        return self.alleles.cross

    @property
    def is_soft(self) -> bool:
        return _is_soft(self.genotypes)

    @cached_property
    def on_x(self) -> Annotated[np.ndarray, "markers"]:
        return on_x(self.genotypes)

    @cached_property
    def tags(self) -> Annotated[np.ndarray, "markers"]:
        return tags_of(self.genotypes)

    def at(self, markers: np.ndarray) -> Family:
        """The family as it inherits these markers of one group: itself, unless they are on the X."""
        return self._x if self.alleles.shown is None and self.on_x[markers[:1]].any() else self

    @cached_property
    def _x(self) -> Family:
        return replace(self, alleles=x_alleles(self.genotypes, self.alleles))

    def with_errors(self, **learned: object) -> Family:
        changed = replace(self, errors=replace(self.errors, **learned))  # type: ignore[arg-type]
        # These do not depend on the errors, and take a pass over all the markers.
        vars(changed).update({name: vars(self)[name] for name in ("kinds", "on_x") if name in vars(self)})
        return changed

    @property
    def knots(self) -> tuple[float, ...]:
        """The likelihoods at which the sampler tabulates miscoding."""
        if self.is_soft or self.errors.extra_miscoding is not None or self.errors.dropout is not None:
            return _SOFT_KNOTS
        return (0.0, 1.0, 2.0) if self.errors.right_or_wrong else tuple(np.unique(self.alleles.of_calls).tolist())

    def explained_miscoding(self, markers: np.ndarray) -> np.ndarray:
        """The share of each marker's calls that the likelihoods already expect to be wrong, unseen by the sampler."""
        rate, (extra, dropout) = np.zeros(len(markers)), (self.errors.extra_miscoding, self.errors.dropout)
        for failure in self.errors.failures:  # its calls are as good as random
            share = np.isin(self.individuals, failure.individuals).mean() * np.isin(markers, failure.markers)
            rate += chance_of_wrong(share, self.genotype_counts(markers))
        if extra is not None:
            rate += extra[self.individuals].mean()
        if dropout is not None:
            parts = [dropout.rates(tile, self.individuals).mean(1) for tile in tiles(markers, len(self.individuals))]
            rate += self.cross.start[1] * np.concatenate([np.zeros(0), *parts])
        return rate

    @cached_property
    def kinds(self) -> Annotated[np.ndarray, "markers"]:
        """Each marker's stated segregation type, as its place in `outbred.TYPES`."""
        kinds = np.zeros(len(self.genotypes.markers), np.int8)
        if self.genotypes.segregation is not None:
            for kind, name in enumerate(outbred.TYPES):
                kinds[self.genotypes.segregation == name] = kind
        return kinds

    def genotype_counts(self, markers: np.ndarray) -> np.ndarray:
        """How many genotypes each marker can show."""
        return np.full(len(markers), 2) if self.errors.right_or_wrong else self.alleles.genotypes[self.kinds[markers]]

    def informative(self, markers: np.ndarray, coding: np.ndarray) -> Annotated[np.ndarray, "markers maps"]:
        return self.alleles.informative[self.kinds[markers], coding]

    def reveals(self, markers: np.ndarray, coding: np.ndarray) -> Annotated[np.ndarray, "markers maps"]:
        """Like `informative`, counting a parent's null allele too."""
        return self.informative(markers, coding) | self.alleles.hemizygous[coding]

    def _cells(self, array: np.ndarray, markers: np.ndarray) -> np.ndarray:
        """Zero is a missing call, no reads, or likelihoods that say nothing."""
        if len(markers) > 1 and (np.diff(markers) == 1).all():  # a slice needs no gathering
            cells = np.ascontiguousarray(array[self.individuals, markers[0] : markers[-1] + 1].swapaxes(0, 1))
        elif not array.flags.c_contiguous:  # `take` would copy all of it
            cells = array.swapaxes(0, 1)[markers].take(self.individuals, 1)
        else:
            cells = np.ascontiguousarray(array.take(markers, 1)[self.individuals].swapaxes(0, 1))
        if self.errors.failures:
            cells[self.errors.failed(markers, self.individuals)] = 0
        return cells

    def calls(self, markers: np.ndarray) -> Annotated[np.ndarray, "markers individuals"]:
        return self._cells(self.genotypes.calls, markers)

    def has_call(self, markers: np.ndarray) -> Annotated[np.ndarray, "markers individuals"]:
        return self.calls(markers) != MISSING

    def reads(self, markers: np.ndarray) -> Annotated[np.ndarray, "markers individuals 2"]:
        assert self.genotypes.reads is not None
        return self._cells(self.genotypes.reads, markers)

    def _of_doses(self, markers: np.ndarray) -> ByClass:
        """From reads or likelihoods."""
        if self.genotypes.likelihoods is not None and self.genotypes.reads is None:
            cells = np.moveaxis(self._cells(self.genotypes.likelihoods, markers), -1, 0)
            likelihoods = cells.astype(np.float32, order="C") + 1e-12
            return likelihoods / likelihoods.mean(0)
        if (model := self.errors.read_model) is None:
            return 3 * reads.shares(self.reads(markers), reads.PLAIN[:, None], 0.0)
        return 3 * reads.shares(self.reads(markers), model.share_of_b[:, markers], model.overdispersion)

    def observed(self, markers: np.ndarray) -> ByClass:
        """The likelihood of each call for each class of `ParentalAlleles.of_calls`."""
        table, kinds = self.alleles.of_calls, self.kinds[markers]
        if self.errors.right_or_wrong:
            table = np.where(table.all(0), table, 2 * np.sign(table))
        likelihood = table.reshape(len(table), -1).take(16 * kinds[:, None] + self.calls(markers), 1)
        if self.is_soft:  # a marker of stated type has calls alone
            likelihood[:3, kinds == 0] = self._of_doses(markers[kinds == 0])
        if (dropout := self.errors.dropout) is not None:
            likelihood[1] += dropout.rates(markers, self.individuals) * (likelihood[::2].mean(0) - likelihood[1])
            likelihood /= likelihood.mean(0)
        if (extra := self.errors.extra_miscoding) is not None:
            counts = self.genotype_counts(markers).astype(np.float32)[:, None]
            likelihood = miscoded(likelihood, chance_of_random(extra[self.individuals], counts))
        return likelihood

    def likelihood(self, markers: np.ndarray) -> ByClass:
        """For each entry of `ParentalAlleles.classes`."""
        observed, shown = self.observed(markers), self.alleles.shown
        if shown is None:
            return observed
        return np.take_along_axis(
            np.vstack([observed, np.ones_like(observed[:1])]), shown[:, None, self.individuals], 0
        )

    def by_state(self, markers: np.ndarray, coding: np.ndarray) -> ByState:
        return self.likelihood(markers)[self.alleles.classes[coding].T, np.arange(len(markers))]

    def allele_prior(
        self, markers: np.ndarray, coding: np.ndarray | None = None
    ) -> Annotated[np.ndarray, "markers codings"]:
        """Log weights. A first `coding` shows how common flipped markers are."""
        parents, model = self.genotypes.parents, self.errors.read_model
        calls = (
            None
            if parents is None
            else Family(parents, self.alleles, np.arange(2), ErrorModel(model)).observed(markers)
        )
        prior = self.alleles.log_prior(self.kinds[markers], calls, coding)
        if model is not None:  # a null allele would add a class to stand in for a collapsed site's heterozygote
            prior[np.ix_(model.collapsed[markers], self.alleles.hemizygous.any(1))] = -np.inf
        return prior

    def expected_doses(self, markers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(markers, individuals) mean states under the cross's frequencies in either phase, and where calls exist."""
        if self.cross.is_outbred:  # as if both parents were heterozygous, with a homozygote of B as 1
            shares = self.observed(markers)
            biallelic = self.kinds[markers] == 0
            shares[:, biallelic] = shares[:, biallelic][[0, 1, 1, 2]]
            return 0.5 + (shares[3] - shares[0]) / (2 * shares.sum(0)), is_telling(shares)
        if (shown := self.alleles.shown) is not None:
            shares, shown = self.observed(markers), shown[:2, self.individuals]
            doses = np.tensordot(np.arange(len(shares), dtype=np.float32), shares, 1) / shares.sum(0)
            called = self.has_call(markers) & (shown[0] != shown[1])
            # Each sex and direction has a mean of its own, which says nothing of linkage.
            for stratum in (shown == pair[:, None] for pair in np.unique(shown, axis=1).T):
                own = called & stratum.all(0)
                doses -= own * ((doses * own).sum(1) / np.maximum(own.sum(1), 1))[:, None]
            return doses / np.maximum(abs(shown[1] - shown[0]), 1).astype(np.float32) + np.float32(0.5), called
        codings = self.alleles.classes
        prior = np.bincount(codings.ravel(), np.tile(self.cross.start, 2)).astype(np.float32)
        states = np.arange(len(prior), dtype=np.float32) / np.float32(codings[0, 1] - codings[0, 0])

        def mean(shares: np.ndarray) -> np.ndarray:
            return np.tensordot(prior * states, shares, 1) / np.tensordot(prior, shares, 1)

        if self.is_soft:
            shares = self.observed(markers)
            return mean(shares), is_telling(shares)
        calls = self.calls(markers)
        return mean(self.alleles.of_calls[:, 0]).take(calls), calls != MISSING

    @cached_property
    def twins(self) -> Annotated[np.ndarray, "markers"]:
        """A number for each marker, shared by those with the same calls. It does not depend on their order."""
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
