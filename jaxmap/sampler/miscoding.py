"""The kernels for the miscoding rate of each marker, and for the level by which an individual multiplies its odds."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmap.genetics.miscoding import LEVELS, chance_of_random, chance_of_wrong, miscoded
from jaxmap.sampler.beliefs import choose
from jaxmap.sampler.placement import pick, relative
from jaxmap.sampler.rates import GRID, PER_LINE, draw_rates
from jaxmap.sampler.state import (
    ALWAYS,
    HIGHEST,
    Group,
    Moved,
    State,
    accepted,
    noise,
    occupied,
    real,
)

AT_RANDOM = chance_of_random(GRID, 2).astype(np.float32)
"""The grid is that of a marker with two genotypes. With more, as many calls are random, and more of those wrong."""


def error_log_likelihood(
    likelihood: Annotated[Array, "rows individuals"], level: Annotated[Array, "individuals"], knots: tuple[float, ...]
) -> Annotated[Array, "rows grid"]:
    """From each call's likelihood for what its locus shows.

    Its log is interpolated between `knots`, so the cost does not grow with the grid. Hard calls fall on the knots,
    and are exact. A small rate changes it in proportion to 1 / likelihood, so that is the scale of the interpolation:
    on the likelihood's own scale, shallow reads would overstate miscoding.
    """
    points, member = np.array(knots, np.float32), jax.nn.one_hot(level, len(LEVELS), dtype=jnp.float32)
    inverse, ends = (1 / (values + np.float32(0.003)) for values in (likelihood, points))
    below = [
        jnp.matmul(jnp.clip((inverse - end) * (1 / (start - end)), 0, 1), member, precision=HIGHEST)
        for start, end in pairwise(ends)
    ]
    at_knots = np.log(miscoded(points[:, None, None], AT_RANDOM, LEVELS[:, None]))
    shortfall = jnp.matmul(jnp.hstack(below), np.diff(at_knots, axis=0).reshape(-1, len(GRID)), precision=HIGHEST)
    return jnp.matmul(member.sum(0), at_knots[-1], precision=HIGHEST) - shortfall


def draw_errors(key: Array, state: State, group: Group, likelihood: Array, knots: tuple[float, ...]) -> Moved:
    """`likelihood` is that of `by_state`."""
    markers = len(state.error)
    log_likelihood = error_log_likelihood(choose(likelihood, state.shown[state.locus]), state.level, knots)
    uniforms = noise(key, (markers + PER_LINE,))
    prior, index = draw_rates(
        uniforms, log_likelihood, real(group.markers, markers), state.error_prior, group.error_belief
    )
    error = chance_of_wrong(jnp.asarray(AT_RANDOM)[index], group.genotypes)
    return state._replace(error_prior=prior, error=error), ALWAYS


def shown_likelihood(state: State, group: Group, states: int) -> Annotated[Array, "loci individuals"]:
    """What the loci show, as if it were calls. That of an empty locus, or of padding, is missing."""
    counted = occupied(state, group)[:, None] & real(group.individuals, len(state.level))
    return jnp.where(counted, states * (state.shown == state.paths), 1).astype(jnp.float32)


def draw_levels(key: Array, state: State, group: Group, likelihood: Array, shared: bool) -> Moved:
    """Propose each individual's level from its prior, and then a step up or down."""
    proposal, decision, kind = noise(key, (3, len(state.level)))
    from_prior = kind < 0.5
    stepped = jnp.clip(state.level + jnp.where(proposal < 0.5, -1, 1), 0, len(LEVELS) - 1)
    levels = jnp.stack([state.level, jnp.where(from_prior, pick(relative(group.level_prior), proposal), stepped)])
    old, new = jnp.asarray(LEVELS)[levels]

    def log_ratio(likelihood: Array, at_random: Array) -> Array:
        ratio = miscoded(likelihood, at_random[:, None], new) / miscoded(likelihood, at_random[:, None], old)
        return jnp.matmul(jnp.ones(len(ratio)), jnp.log(ratio), precision=HIGHEST)

    priors = jnp.take_along_axis(group.level_prior, levels.T, 1)
    at_random = chance_of_random(state.error, group.genotypes)
    gain = jnp.where(from_prior, 0, priors[:, 1] - priors[:, 0])
    gain += log_ratio(choose(likelihood, state.shown[state.locus]), at_random)
    if shared:
        gain += log_ratio(shown_likelihood(state, group, len(likelihood)), state.shared)
    accept = accepted(decision, gain)
    share = (accept & real(group.individuals, len(accept))).sum(dtype=jnp.float32) / group.individuals
    return state._replace(level=jnp.where(accept, levels[1], levels[0])), share
