"""The kernels for errors that markers share, as those of one read do.

A locus *shows* its markers the inherited state or, at a rate of its own, a random one. So a clump of markers that are
wrong together need not pass for a double crossover.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.genetics.miscoding import miscoded
from jaxmap.sampler.beliefs import Belief, drawn_state, each_state, mean_of, planes_of, states_of
from jaxmap.sampler.miscoding import AT_RANDOM, error_log_likelihood, shown_likelihood
from jaxmap.sampler.permutations import reordered
from jaxmap.sampler.placement import WINDOW, marker_scores
from jaxmap.sampler.rates import PER_LINE, SHARED_LOG_MEAN, draw_rates
from jaxmap.sampler.state import ALWAYS, Group, Moved, State, accepted, noise, occupied, proneness

_SWAPS = 12  # rounds


def through_shared_errors(emission: Belief, state: State) -> Belief:
    """The emissions of the inherited states, from those of the states that the loci show."""

    def mixed(_: Array, part: Array, mean: Array, at_random: Array, times: Array) -> Array:
        return mean * miscoded(part / mean, at_random, times)

    return each_state(mixed, emission, mean_of(emission), state.shared[:, None], proneness(state))


def draw_shown(key: Array, state: State, emission: Belief) -> Moved:
    states = states_of(emission)

    def weight(number: Array, part: Array, inherited: Array, at_random: Array, times: Array) -> Array:
        return part * miscoded(states * (inherited == number), at_random, times)

    weights = each_state(weight, emission, state.paths, state.shared[:, None], proneness(state))
    shown = drawn_state(weights, jax.random.uniform(key, state.paths.shape), state.paths.dtype)
    return state._replace(shown=shown), ALWAYS


def draw_shared_rates(key: Array, state: State, group: Group, states: int) -> Moved:
    """What the empty loci show is summed out. It is stale afterwards, so `draw_shown` must come before a placement."""
    holds, level = occupied(state, group), state.level
    log_likelihood = error_log_likelihood(shown_likelihood(state, group, states), level, (0.0, 1.0, float(states)))
    uniforms = noise(key, (len(holds) + 2 * PER_LINE,))
    prior, index = draw_rates(uniforms, log_likelihood, holds, state.shared_prior, SHARED_LOG_MEAN)
    return state._replace(shared_prior=prior, shared=jnp.asarray(AT_RANDOM)[index]), ALWAYS


def swap_loci(key: Array, state: State, group: Group, emission: Belief) -> tuple[Moved, Array]:
    """Let pairs of loci within each window swap their markers and their rates, which moves a clump as one.

    `emission` is through the shared errors. What the loci show is summed out, so `draw_shown` must come next, and it
    is told each locus's old place.
    """
    loci, windows = len(state.paths), -(-len(state.paths) // WINDOW) + 1
    uniforms = noise(key, (_SWAPS, windows, WINDOW + 1))
    offset, own = (noise(jax.random.fold_in(key, 1), ()) * WINDOW).astype(jnp.int32), jnp.arange(WINDOW)
    places = jnp.arange(windows)[:, None] * WINDOW - offset + own
    is_real, inside = (places >= 0) & (places < group.loci), jnp.clip(places, 0, loci - 1)
    planes = planes_of(emission)
    scores = marker_scores(jnp.log(planes[1:] / planes[0]).swapaxes(0, 1)[inside], state.paths[inside])

    def attempt(order: Array, inputs: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        uniform, scores, is_real = inputs
        other = own ^ (WINDOW ** uniform[-1]).astype(jnp.int32)
        gain, tried = scores[order[other], own] - scores[order, own], is_real & is_real[other]
        accept = tried & accepted(uniform[jnp.minimum(own, other)], gain + gain[other])
        return jnp.where(accept, order[other], order), jnp.stack([accept, tried]).sum(1)

    def swapped(order: Array, uniform: Array) -> tuple[Array, Array]:
        return jax.vmap(attempt)(order, (uniform, scores, is_real))

    order, counts = lax.scan(swapped, jnp.tile(own, (windows, 1)), uniforms)
    order = lax.dynamic_slice_in_dim((places[:, :1] + order).ravel(), offset, loci)
    made, tried = counts.sum((0, 1))
    return (reordered(state, order), made / jnp.maximum(tried, 1)), order
