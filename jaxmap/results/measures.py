"""The figures of a group that the tables and the charts must agree on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from jaxmap.genetics.crosses import MapFunction
from jaxmap.genetics.family import Family
from jaxmap.inference import positions
from jaxmap.inference.draws import Draw, evenly, junctions
from jaxmap.inference.parents import measured
from jaxmap.inference.posterior import GroupPosterior

_FEW_DRAWS = 8


def with_few_draws(posterior: GroupPosterior) -> GroupPosterior:
    """Enough for a picture, or for a sum over many markers."""
    return replace(posterior, draws=evenly(posterior.draws, _FEW_DRAWS))


def miscoding_rates(posterior: GroupPosterior, family: Family) -> np.ndarray:
    """For each marker: what the sampler found, and what the likelihoods had allowed for already."""
    return posterior.error + family.explained_miscoding(posterior.markers)


def lengths(draws: list[Draw], posterior: GroupPosterior, family: Family, map_function: MapFunction) -> np.ndarray:
    """The group's cM in each of these draws."""
    return positions.lengths(measured(draws, posterior, family), map_function)


def crossovers(posterior: GroupPosterior) -> np.ndarray:
    """The mean number in each used individual."""
    return junctions(with_few_draws(posterior).draws)[1].mean(0)
