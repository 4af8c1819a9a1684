"""The figures of a group that the tables and the charts must agree on."""

from __future__ import annotations

import numpy as np

from jaxmap.crosses import MapFunction
from jaxmap.guidance.x_chromosome import junctions_per_crossover
from jaxmap.model.evidence import Evidence
from jaxmap.posterior import positions
from jaxmap.posterior.draws import Draw, evenly, junctions
from jaxmap.posterior.group import GroupPosterior
from jaxmap.posterior.parents import measured

_FEW_DRAWS = 8


def few_draws(posterior: GroupPosterior) -> list[Draw]:
    """Enough for a picture, or for a sum over many markers."""
    return evenly(posterior.draws, _FEW_DRAWS)


def miscoding_rates(posterior: GroupPosterior, evidence: Evidence) -> np.ndarray:
    """For each marker: what the sampler found, and what the evidence had allowed for already."""
    return posterior.error + evidence.explained_miscoding(posterior.markers)


def lengths(draws: list[Draw], posterior: GroupPosterior, evidence: Evidence, map_function: MapFunction) -> np.ndarray:
    """The group's cM in each of these draws."""
    return positions.lengths(measured(draws, posterior, evidence), evidence.cross, map_function)


def crossovers(posterior: GroupPosterior, evidence: Evidence, is_x: bool) -> np.ndarray:
    """The mean number in each used individual."""
    counts = junctions(few_draws(posterior), len(evidence.individuals))[1].mean(0)
    return counts / junctions_per_crossover(evidence) if is_x else counts
