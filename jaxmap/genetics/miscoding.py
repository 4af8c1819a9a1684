"""How calls err: the one formula of miscoding, and what is learned of an assay before sampling.

A call's *likelihood* for a genotype is scaled so that its mean over the genotypes that the marker can show is 1. A
miscoded call is then one that was drawn at random, and has a likelihood of 1 whatever was inherited.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np

from jaxmap.genetics.reads import PLAIN, ReadModel

LEVELS = 2 ** (0.75 * np.arange(-3, 9, dtype=np.float32))
"""What an individual may multiply the odds of miscoding by."""
TYPICAL = 3  # the level that leaves them as they are
POOR = 0.05  # the share of the individuals that may have any level
_ORDINARY = np.exp(-((np.log(LEVELS) / 0.6) ** 2) / 2)  # most are within a factor of three of the typical
LEVEL_PRIOR = np.log((1 - POOR) * _ORDINARY / _ORDINARY.sum() + POOR / len(LEVELS))


def miscoded(likelihood: Any, at_random: Any, times: Any = 1) -> Any:
    """The likelihood once this share of the calls is random, at so many `times` those odds. It serves JAX too."""
    random = at_random * times
    return (random + (1 - at_random) * likelihood) / (random + 1 - at_random)


def chance_of_random(error: Any, genotypes: Any) -> Any:
    """The share of random calls that makes `error` of them wrong, among so many genotypes."""
    return error * genotypes / (genotypes - 1)


def chance_of_wrong(at_random: Any, genotypes: Any) -> Any:
    """The inverse of `chance_of_random`."""
    return at_random * (genotypes - 1) / genotypes


def wrong_in_all(
    error: Annotated[Any, "... markers"],
    shared: Annotated[Any, "... markers"],
    genotypes: Annotated[Any, "markers"],
    calls_at_level: Annotated[Any, "... levels"],
) -> Annotated[Any, "... markers"]:
    """The share of each marker's calls that is wrong, on its own or with those of its locus. It serves JAX too."""
    own, with_locus = (miscoded(0, rate[..., None], LEVELS) for rate in (chance_of_random(error, genotypes), shared))
    weights = (calls_at_level / calls_at_level.sum(-1, keepdims=True))[..., None, :]
    return chance_of_wrong(((own + with_locus - own * with_locus) * weights).sum(-1), genotypes)


class Dropout(NamedTuple):
    """The logit of the chance that a heterozygote is called homozygous is a marker's part plus an individual's."""

    by_marker: Annotated[np.ndarray, "markers"]
    by_individual: Annotated[np.ndarray, "individuals"]

    def rates(self, markers: np.ndarray, individuals: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-self.by_marker[markers])[:, None] * np.exp(-self.by_individual[individuals]))


class Failure(NamedTuple):
    """In these individuals, these markers give one call whatever was inherited. Those calls count as missing."""

    markers: np.ndarray
    individuals: np.ndarray
    """Rows of the genotypes."""


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """Arrays run over all the markers and individuals of the genotypes."""

    read_model: ReadModel | None = None
    """Until one is learned, reads are binomial and unbiased."""
    dropout: Dropout | None = None
    extra_miscoding: Annotated[np.ndarray, "individuals"] | None = None
    """What the individual adds to each marker's rate."""
    failures: tuple[Failure, ...] = ()
    right_or_wrong: bool = False
    """Whether each wrong hard call has the whole rate, as if there were two genotypes, and not a share of it."""

    def failed(self, markers: np.ndarray, individuals: np.ndarray) -> Annotated[np.ndarray, "markers individuals"]:
        failed = np.zeros((len(markers), len(individuals)), bool)
        for failure in self.failures:
            failed[np.ix_(np.isin(markers, failure.markers), np.isin(individuals, failure.individuals))] = True
        return failed

    def failures_among(self, markers: np.ndarray) -> ErrorModel:
        """The failures alone, over these markers."""
        return ErrorModel(
            failures=tuple(
                each._replace(markers=np.flatnonzero(np.isin(markers, each.markers))) for each in self.failures
            )
        )

    def widened(self, markers: np.ndarray, total: int) -> ErrorModel:
        """Over `total` markers, among which its own are `markers`. The others are taken to be typical."""

        def spread(values: np.ndarray, typical: np.ndarray) -> np.ndarray:
            result = np.repeat(np.asarray(typical, values.dtype)[..., None], total, -1)
            result[..., markers] = values
            return result

        reads, dropout = self.read_model, self.dropout
        return replace(
            self,
            read_model=reads and reads._replace(share_of_b=spread(reads.share_of_b, PLAIN)),
            dropout=dropout and dropout._replace(by_marker=spread(dropout.by_marker, np.median(dropout.by_marker))),
            failures=tuple(failure._replace(markers=markers[failure.markers]) for failure in self.failures),
        )
