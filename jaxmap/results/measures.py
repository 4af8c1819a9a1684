"""The figures of a group that the tables and the charts must agree on."""

from __future__ import annotations

import numpy as np

from jaxmap.genetics.crosses import MapFunction
from jaxmap.genetics.evidence import Evidence
from jaxmap.inference import positions
from jaxmap.inference.draws import Draw, evenly, junctions
from jaxmap.inference.parents import measured
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.inference.x_chromosome import junctions_per_crossover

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
