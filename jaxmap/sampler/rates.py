"""Recombination fractions and miscoding rates, drawn on a grid under a prior that is itself learned.

Both follow a gamma distribution of unknown mean and shape, mixed with a little mass over the whole grid, so that one
wide gap or one bad marker need not resemble the rest.
"""

from __future__ import annotations

from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmap.sampler.paths import choose
from jaxmap.sampler.placement import pick, relative
from jaxmap.sampler.state import HIGHEST, Group, Inheritance, State, miscoded, noise, real, real_gaps, strand_states


def _grid(size: int = 48, smallest: float = 2e-6, largest: float = 0.49) -> np.ndarray:
    """Geometric among small rates and even in the square root among large ones, as a count's precision is."""
    knee = 0.1
    low, high = np.log(np.expm1(np.sqrt([smallest, largest]) / knee))
    return (knee * np.log1p(np.exp(np.linspace(low, high, size)))) ** 2


GRID = _grid()
OUTLIERS = 0.01
LOG_MEAN_RANGE = (np.log(1e-5), np.log(0.3))
# Centre and sd of the normal log mean, cut off at that range. A few markers cannot tell miscoding from distance, and
# then the map rests on this: miscoding is mostly between 0.03% and 10%, while gaps can be of any size.
GAP_LOG_MEAN, ERROR_LOG_MEAN = (np.log(0.02), 5.0), (np.log(0.005), 1.5)
LOG_SHAPE_SD = 1.0  # the log shape is normal around 0
_CANDIDATES = 8
_PER_LINE = 5  # uniforms
_GAP_LINES = 5  # in each sweep: a dense group's length mixes only as fast as the prior of its gaps


def prior_weights(prior: Array) -> Array:
    """(..., 2) log mean and log shape → (..., grid) probabilities."""
    mean, shape = jnp.exp(prior[..., :1]), jnp.exp(prior[..., 1:])
    log_grid, log_width = np.log(GRID).astype(np.float32), np.log(np.gradient(GRID)).astype(np.float32)
    gamma = relative((shape - 1) * log_grid - shape * GRID.astype(np.float32) / mean + log_width)
    return (1 - OUTLIERS) * gamma / gamma.sum(-1, keepdims=True) + OUTLIERS / len(GRID)


def _draw_rates(
    uniforms: Array, log_likelihood: Array, counted: Array, prior: Array, log_mean: tuple[float, float]
) -> tuple[Array, Array]:
    """Draw the prior with the rates summed out, then each rate's place on the grid.

    The prior is chosen among evenly spaced candidates on a random line through its present value, which is a Gibbs
    step because that value is equally likely to be any one of them.
    """
    likelihood = relative(log_likelihood)

    def step(prior: Array, line: Array) -> tuple[Array, None]:
        size, mean_part, shape_part, own, choice = line
        stride = 0.03 * 30**size * jnp.stack([2 * mean_part - 1, 4 * shape_part - 2])
        candidates = prior + (jnp.arange(_CANDIDATES) - jnp.floor(own * _CANDIDATES))[:, None] * stride
        marginals = jnp.log(jnp.matmul(likelihood, prior_weights(candidates).T, precision=HIGHEST))
        log_posterior = jnp.matmul(counted.astype(jnp.float32), marginals, precision=HIGHEST)
        log_posterior -= (
            ((candidates[:, 0] - log_mean[0]) / log_mean[1]) ** 2 + (candidates[:, 1] / LOG_SHAPE_SD) ** 2
        ) / 2
        allowed = (candidates[:, 0] >= LOG_MEAN_RANGE[0]) & (candidates[:, 0] <= LOG_MEAN_RANGE[1])
        return candidates[pick(relative(jnp.where(allowed, log_posterior, -1e30)), choice)], None

    lines, own = uniforms[: -len(likelihood)].reshape(-1, _PER_LINE), uniforms[-len(likelihood) :]
    prior, _ = jax.lax.scan(step, prior, lines)
    return prior, pick(likelihood * prior_weights(prior), own)


def pair_counts(left: Array, right: Array, group: Group, states: int) -> Array:
    """(..., individuals) states of one strand at two loci → (..., states * states) numbers of individuals."""
    pairs = left * states + right
    matches = pairs[..., None, :] == jnp.arange(states**2, dtype=pairs.dtype)[:, None]
    counted = real(group.individuals, left.shape[-1]).astype(jnp.float32)
    return jnp.matmul(matches.astype(jnp.float32), counted)


def gap_log_likelihood(left: Array, right: Array, group: Group, inheritance: Inheritance, strands: int) -> Array:
    """(strands, ..., grid) for the gaps between two arrays of states."""
    table = jnp.log(inheritance.transitions).reshape(len(GRID), -1)
    states = inheritance.transitions.shape[-1]
    counts = pair_counts(strand_states(left, strands), strand_states(right, strands), group, states)
    return jnp.matmul(counts, table.T, precision=HIGHEST)


def gap_marginal(left: Array, right: Array, state: State, group: Group, inheritance: Inheritance) -> Array:
    """The log-likelihood of gaps between (..., individuals) arrays of states, with their fractions summed out."""
    log_likelihood = gap_log_likelihood(left, right, group, inheritance, len(state.fraction))
    log_weights = jnp.log(prior_weights(state.gap_prior))
    # The start distribution of the far side turns a transition into a joint term that is the same in both directions.
    arrival = jnp.where(real(group.individuals, right.shape[-1]), jnp.log(inheritance.start)[right], 0).sum(-1)
    return jax.nn.logsumexp(jnp.moveaxis(log_likelihood, 0, -2) + log_weights, -1).sum(-1) - arrival


def with_gaps(state: State, index: Array, group: Group, inheritance: Inheritance) -> State:
    """Set each gap from its (strands, loci) place on the grid."""
    joint, *others = inheritance.transitions[index]
    for other in others:
        joint = (joint[:, :, None, :, None] * other[:, None, :, None, :]).reshape(state.transitions.shape)
    linked = real_gaps(group, len(joint))
    return state._replace(
        fraction=jnp.where(linked, jnp.asarray(GRID, jnp.float32)[index], 0.5),
        transitions=jnp.where(linked[:, None, None], joint, inheritance.start),
    )


def draw_gaps(key: Array, state: State, group: Group, inheritance: Inheritance) -> State:
    strands, loci = state.fraction.shape
    log_likelihood = gap_log_likelihood(jnp.roll(state.paths, 1, 0), state.paths, group, inheritance, strands)
    uniforms = noise(key, (strands, loci + _GAP_LINES * _PER_LINE))
    prior, index = jax.vmap(partial(_draw_rates, log_mean=GAP_LOG_MEAN), (0, 0, None, 0))(
        uniforms, log_likelihood, real_gaps(group, loci), state.gap_prior
    )
    return with_gaps(state._replace(gap_prior=prior), index, group, inheritance)


def error_log_likelihood(evidence: Array, classes: Array, inherited: Array, knots: tuple[float, ...]) -> Array:
    """(markers, grid), given the (markers, individuals) states at each marker's locus.

    A call's log-likelihood is interpolated between `knots` of its evidence, so the cost does not grow with the grid.
    Hard calls fall on the knots, and are exact. A small rate changes it in proportion to 1 / share, so that is the
    scale of the interpolation: on the share's own scale, shallow reads would overstate miscoding.
    """
    share = choose(list(evidence), inherited)
    inverse, ends = (1 / (values + np.float32(0.001)) for values in (share, np.array(knots, np.float32)))
    below = [jnp.clip((inverse - end) * (1 / (start - end)), 0, 1) for start, end in pairwise(ends)]
    shortfall = jnp.stack([jnp.matmul(part, jnp.ones(share.shape[-1]), precision=HIGHEST) for part in below], 1)
    at_knots = jnp.log(
        miscoded(jnp.asarray(knots, jnp.float32)[:, None], jnp.asarray(GRID, jnp.float32), classes[:, None, None])
    )
    return share.shape[-1] * at_knots[:, -1] - (shortfall[..., None] * jnp.diff(at_knots, axis=1)).sum(1)


def draw_errors(key: Array, state: State, group: Group, knots: tuple[float, ...]) -> State:
    markers = len(state.error)
    log_likelihood = error_log_likelihood(group.evidence, group.classes, state.paths[state.locus], knots)
    uniforms = noise(key, (markers + _PER_LINE,))
    prior, index = _draw_rates(
        uniforms, log_likelihood, real(group.markers, markers), state.error_prior, ERROR_LOG_MEAN
    )
    return state._replace(error_prior=prior, error=jnp.asarray(GRID, jnp.float32)[index])
