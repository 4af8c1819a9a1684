"""The figures of a group that the tables and the charts must agree on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jaxmap.genetics.crosses import MapFunction
from jaxmap.genetics.family import Family
from jaxmap.grouping.draft import SAMPLED_MARKERS
from jaxmap.inference import positions
from jaxmap.inference.draws import Draw, evenly, junctions
from jaxmap.inference.parents import measured
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.results.calls import miscall_probabilities

_FEW_DRAWS = 8


def with_few_draws(posterior: GroupPosterior) -> GroupPosterior:
    """Enough for a picture, or for a sum over many markers."""
    return replace(posterior, draws=evenly(posterior.draws, _FEW_DRAWS))


def some_miscalls(posterior: GroupPosterior, family: Family) -> np.ndarray:
    """Rough `miscall_probabilities` of the markers that the chains can sample, which come first."""
    return miscall_probabilities(with_few_draws(posterior).only(slice(SAMPLED_MARKERS)), family)


def miscoding_rates(posterior: GroupPosterior, family: Family) -> np.ndarray:
    """For each marker: what the sampler found, and what the likelihoods had allowed for already."""
    return posterior.error + family.explained_miscoding(posterior.markers)


def lengths(draws: list[Draw], posterior: GroupPosterior, family: Family, map_function: MapFunction) -> np.ndarray:
    """The group's cM in each of these draws."""
    return positions.lengths(measured(draws, posterior, family), map_function)


def crossovers(posterior: GroupPosterior) -> np.ndarray:
    """The mean number in each used individual."""
    return junctions(with_few_draws(posterior).draws)[1].mean(0)
