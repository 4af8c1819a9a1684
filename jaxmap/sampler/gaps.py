"""The kernel for the recombination fractions."""

from __future__ import annotations

from functools import partial, reduce
from typing import Annotated

import jax
import jax.numpy as jnp
from jax import Array

from jaxmap.sampler.beliefs import UNROLLED, combined
from jaxmap.sampler.rates import GAP_LOG_MEAN, PER_LINE, draw_rates, grid, prior_weights
from jaxmap.sampler.state import (
    ALWAYS,
    HIGHEST,
    Group,
    Inheritance,
    Moved,
    State,
    noise,
    real,
    real_gaps,
    strand_states,
)

_LINES = 5  # in each sweep: a dense group's length mixes only as fast as the prior of its gaps


def _pair_counts(left: Array, right: Array, group: Group, states: int) -> Annotated[Array, "... states*states"]:
    """How many individuals have each two states of a strand, from (..., individuals) states at two loci."""
    counted = real(group.individuals, left.shape[-1]).astype(jnp.float32)
    if states > UNROLLED:
        one, other = (jax.nn.one_hot(side, states, dtype=jnp.float32) for side in (left, right))
        counts = jnp.einsum("...ia,...ib->...ab", one * counted[:, None], other)
        return counts.reshape(*counts.shape[:-2], -1)
    pairs = left * states + right
    matches = pairs[..., None, :] == jnp.arange(states**2, dtype=pairs.dtype)[:, None]
    return jnp.matmul(matches.astype(jnp.float32), counted)


def _counts(left: Array, right: Array, group: Group, inheritance: Inheritance) -> Annotated[Array, "strands ... pairs"]:
    left, right = (strand_states(side, inheritance) for side in (left, right))
    return _pair_counts(left, right, group, len(inheritance.start))


def _log_likelihood(counts: Array, inheritance: Inheritance) -> Annotated[Array, "maps ... grid"]:
    """Of gaps, from their `_counts`.

    The far side's start distribution turns each transition into a term that is the same in both directions.
    """
    table = jnp.log(inheritance.transitions / inheritance.start).reshape(len(inheritance.transitions), -1)
    if len(counts) > 1:
        counts = jnp.tensordot(inheritance.follows, counts, (0, 0), precision=HIGHEST)
    return jnp.matmul(counts, table.T, precision=HIGHEST)


def _marginal(counts: Array, state: State, inheritance: Inheritance) -> Array:
    log_likelihood = _log_likelihood(counts.reshape(len(counts), -1, counts.shape[-1]), inheritance)
    priors = jnp.log(prior_weights(state.gap_prior, log_likelihood.shape[-1]))
    by_map = [jax.nn.logsumexp(own + prior, -1) for own, prior in zip(log_likelihood, priors, strict=True)]
    return reduce(jnp.add, by_map).reshape(counts.shape[1:-1])


def gap_marginal(left: Array, right: Array, state: State, group: Group, inheritance: Inheritance) -> Array:
    """The log-likelihood of gaps between (..., individuals) arrays of states, with their fractions summed out."""
    return _marginal(_counts(left, right, group, inheritance), state, inheritance)


def join_marginals(
    paths: Annotated[Array, "windows loci individuals"], state: State, group: Group, inheritance: Inheritance
) -> Annotated[Array, "windows loci loci"]:
    """Likewise for a gap between every two loci of each window."""
    states = jax.nn.one_hot(strand_states(paths, inheritance), len(inheritance.start), dtype=jnp.float32, axis=-2)
    counts = jnp.einsum("swuai,swvbi->swuvab", states * real(group.individuals, paths.shape[-1]), states)
    return _marginal(counts.reshape(*counts.shape[:-2], -1), state, inheritance)


def with_gaps(state: State, index: Annotated[Array, "maps loci"], group: Group, inheritance: Inheritance) -> State:
    """Set each gap from its place on the grid."""
    linked, by_strand = real_gaps(group, index.shape[1]), index[inheritance.follows.argmax(1)]
    return state._replace(
        fraction=jnp.where(linked, jnp.asarray(grid(len(inheritance.transitions)), jnp.float32)[index], 0.5),
        transitions=combined(jnp.where(linked[:, None, None], inheritance.transitions[by_strand], inheritance.start)),
    )


def draw_gaps(key: Array, state: State, group: Group, inheritance: Inheritance) -> Moved:
    maps, loci = state.fraction.shape
    log_likelihood = _log_likelihood(_counts(jnp.roll(state.paths, 1, 0), state.paths, group, inheritance), inheritance)
    uniforms = noise(key, (maps, loci + _LINES * PER_LINE))
    prior, index = jax.vmap(partial(draw_rates, log_mean=GAP_LOG_MEAN), (0, 0, None, 0))(
        uniforms, log_likelihood, real_gaps(group, loci), state.gap_prior
    )
    return with_gaps(state._replace(gap_prior=prior), index, group, inheritance), ALWAYS
