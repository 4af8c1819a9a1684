"""The kernel for the markers' miscoding rates."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmap.genetics.miscoding import chance_of_random, chance_of_wrong, miscoded
from jaxmap.sampler.beliefs import choose
from jaxmap.sampler.rates import ERROR_LOG_MEAN, GRID, PER_LINE, draw_rates
from jaxmap.sampler.state import ALWAYS, HIGHEST, Group, Moved, State, noise, real, total

AT_RANDOM = chance_of_random(GRID, 2).astype(np.float32)
"""The grid is that of a marker with two genotypes. With more, as many calls are random, and more of those wrong."""


def error_log_likelihood(
    likelihood: Annotated[Array, "markers individuals"], knots: tuple[float, ...]
) -> Annotated[Array, "markers grid"]:
    """From each call's likelihood for what was inherited.

    Its log is interpolated between `knots`, so the cost does not grow with the grid. Hard calls fall on the knots,
    and are exact. A small rate changes it in proportion to 1 / likelihood, so that is the scale of the interpolation:
    on the likelihood's own scale, shallow reads would overstate miscoding.
    """
    points = np.array(knots, np.float32)
    inverse, ends = (1 / (values + np.float32(0.003)) for values in (likelihood, points))
    below = [total(jnp.clip((inverse - end) * (1 / (start - end)), 0, 1)) for start, end in pairwise(ends)]
    at_knots = np.log(miscoded(points[:, None], AT_RANDOM))
    shortfall = jnp.matmul(jnp.stack(below, 1), np.diff(at_knots, axis=0), precision=HIGHEST)
    return likelihood.shape[-1] * at_knots[-1] - shortfall


def draw_errors(key: Array, state: State, group: Group, likelihood: Array, knots: tuple[float, ...]) -> Moved:
    """`likelihood` is that of `by_state`."""
    markers = len(state.error)
    log_likelihood = error_log_likelihood(choose(likelihood, state.paths[state.locus]), knots)
    uniforms = noise(key, (markers + PER_LINE,))
    prior, index = draw_rates(uniforms, log_likelihood, real(group.markers, markers), state.error_prior, ERROR_LOG_MEAN)
    error = chance_of_wrong(jnp.asarray(AT_RANDOM)[index], group.genotypes)
    return state._replace(error_prior=prior, error=error), ALWAYS
