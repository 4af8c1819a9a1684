"""The parents' alleles, as tables: what they may be at a marker, and what each inherited state then shows.

A marker shows one of a few *classes* of genotype. Its *coding* is one way for the parents to carry its alleles, that
is, a segregation type with a phase, and says which class each state shows. Its *kind* is the type that its file states.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated

import numpy as np

from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.genotypes import SWAPPED

_FLIPPED_MARKERS = 0.02  # that are counted in each phase before any is seen


@dataclass(frozen=True, eq=False)
class ParentalAlleles:
    cross: Cross
    classes: Annotated[np.ndarray, "codings states"]
    of_calls: Annotated[np.ndarray, "classes kinds calls"]
    """The likelihood of each hard call. Markers of kind 0 have the doses of `doses` as their first classes."""
    genotypes: Annotated[np.ndarray, "kinds"]
    """How many a marker can show."""
    doses: np.ndarray
    informative: Annotated[np.ndarray, "kinds codings maps"]
    """Whether the marker shows anything of the meioses that make a map."""
    flipped: Annotated[np.ndarray, "codings"]
    """Whether A and B are exchanged."""
    hemizygous: Annotated[np.ndarray, "codings maps"]
    """Whether a homologue of that parent lacks the site."""
    state_calls: Annotated[np.ndarray, "reported_states"]
    """Each state that results report, as a phased call."""
    shown: Annotated[np.ndarray, "classes rows"] | None = None
    """Where individuals differ, as the sexes do on X: what each entry of `classes` is in each, in `of_calls`."""
    reported: Annotated[np.ndarray, "states reported_states rows"] | None = None
    """Where the chain's states are not those of the stated cross: what each counts as."""

    @cached_property
    def first_alike(self) -> Annotated[np.ndarray, "kinds codings"]:
        """The first coding that no call of that kind can tell from this one."""
        if self.shown is not None:
            return np.arange(len(self.classes))[None]
        patterns = np.moveaxis(self.of_calls[self.classes], 2, 0)
        count = self.classes.max(1)  # which keeps a stated type from passing for a biallelic marker
        return ((patterns[:, :, None] == patterns[:, None]).all((3, 4)) & (count[:, None] == count)).argmax(2)

    @cached_property
    def exchanges(self) -> tuple[Annotated[np.ndarray, "exchanges states"], Annotated[np.ndarray, "exchanges codings"]]:
        """States and codings once a strand's two homologues have changed names, if that changes no probability."""
        cross, joint = self.cross, self.cross.joint(np.array(0.1))
        states = np.arange(cross.states).reshape((len(cross.doses),) * cross.strands)
        renamed = np.array([np.flip(states, strand).ravel() for strand in range(cross.strands)])
        matches = np.array([(self.classes[:, None, names] == self.classes).all(2) for names in renamed])
        holds = np.all(matches.any(2), 1) & np.allclose(joint, joint[::-1, ::-1])
        return renamed[holds], matches.argmax(2)[holds]

    def log_prior(
        self, kinds: np.ndarray, parents: Annotated[np.ndarray, "classes markers 2"] | None, coding: np.ndarray | None
    ) -> Annotated[np.ndarray, "markers codings"]:
        """Given the likelihoods of the parents' own calls, and a first `coding` of these markers, if there are any."""
        flipped = np.zeros(0) if coding is None else self.flipped[coding]
        share = (flipped.sum() + _FLIPPED_MARKERS) / (len(flipped) + 2 * _FLIPPED_MARKERS)
        return np.tile(np.log(np.where(self.flipped, share, 1 - share), dtype=np.float32), (len(kinds), 1))

    def phased(
        self, calls: Annotated[np.ndarray, "markers individuals"], kinds: np.ndarray, coding: np.ndarray
    ) -> np.ndarray:
        """The observed calls in the terms of `state_calls`."""
        swap = SWAPPED if self.doses[-1] == 2 else np.array([0, 2, 1, 3], np.int8)
        return np.where(self.flipped[coding, None], swap[calls], calls)

    def columns(self, kinds: np.ndarray, coding: np.ndarray) -> dict[str, np.ndarray]:
        """What `map.csv` says of the codings, besides `flipped`."""
        return {}

    def haplotypes(self, kinds: np.ndarray, coding: np.ndarray) -> dict[str, np.ndarray]:
        """The allele on each homologue, where the parents' names do not say it."""
        return {}


def call_likelihoods(allowed: Annotated[np.ndarray, "genotypes calls"]) -> np.ndarray:
    """From the genotypes that each call allows. One that allows none is missing."""
    allowed = np.where(allowed.any(0), allowed, 1)
    return (allowed / allowed.mean(0)).astype(np.float32)


@cache
def inbred_alleles(cross: Cross, is_soft: bool = False) -> ParentalAlleles:
    """Coding 0 is a marker as given, and coding 1 has its alleles swapped. Reads can show all three doses."""
    doses = np.array((0, 1, 2) if is_soft else cross.doses)
    given, allowed = np.searchsorted(doses, cross.doses), np.arange(16) >> doses[:, None] & 1
    return ParentalAlleles(
        cross,
        classes=np.stack([given, len(doses) - 1 - given]),
        of_calls=call_likelihoods(allowed)[:, None],
        genotypes=np.array([len(doses)]),
        doses=doses,
        informative=np.ones((1, 2, 1), bool),
        flipped=np.array([False, True]),
        hemizygous=np.zeros((2, 1), bool),
        state_calls=1 << np.array(cross.doses, np.int8),
    )
