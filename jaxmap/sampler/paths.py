"""The genotype kernel: forward filter, backward sample, for all individuals at once."""

from __future__ import annotations

from functools import reduce
from typing import Annotated

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.beliefs import UNROLLED, Belief, advance, choose, earlier_state
from jaxmap.sampler.state import ALWAYS, Moved, State

_FLOOR = -40.0  # with the smallest transition, this still keeps a step's total above float32's least normal number


def emissions(odds: Array, locus: Array, loci: int, power: Array | float = 1.0) -> Belief:
    """For each locus and individual, the likelihoods of all the calls there, scaled to a maximum of 1."""

    def scaled(log: Array, top: Array) -> Array:
        return jnp.exp(jnp.maximum(power * (log - top), _FLOOR))

    summed = jnp.zeros((loci, *odds.shape[1:]), odds.dtype).at[locus].add(odds, mode="promise_in_bounds")
    if odds.shape[1] >= UNROLLED:
        every = jnp.pad(summed.swapaxes(1, 2), ((0, 0), (0, 0), (1, 0)))
        return scaled(every, every.max(-1, keepdims=True))
    logs = [jnp.zeros_like(summed[:, 0]), *(summed[:, state] for state in range(odds.shape[1]))]
    return tuple(scaled(log, reduce(jnp.maximum, logs)) for log in logs)


def _path_by_steps(emission: Belief, uniforms: Array, transitions: Array, last: Array) -> Annotated[Array, "loci"]:
    """One individual's states, a locus at a time."""

    def forward(belief: Belief, locus: tuple[Array, Belief]) -> tuple[Belief, Belief]:
        belief, _ = advance(belief, *locus)
        return belief, belief

    def backward(following: Array, locus: tuple[Array, Belief, Array]) -> tuple[Array, Array]:
        state = earlier_state(following, *locus)
        return state, state

    # Every row of gap 0 is the start distribution, so it begins the filter and, rolled to the end, ends it.
    _, beliefs = lax.scan(forward, jax.tree.map(lambda part: jnp.ones_like(part[0]), emission), (transitions, emission))
    return lax.scan(backward, last, (jnp.roll(transitions, -1, 0), beliefs, uniforms), reverse=True)[1]


def _paths_by_doubling(emission: tuple[Array, ...], uniforms: Array, transitions: Array, last: Array) -> Array:
    """The same states for all individuals, from stretches of loci that are joined in pairs.

    Forwards, a stretch is a (states, states) matrix. Backwards, it is the first state that each following one leads to.
    """

    def product(earlier: Array, later: Array) -> Array:
        joined = (earlier[:, :, :, None] * later[:, None]).sum(2)
        return joined / joined.sum((1, 2), keepdims=True)

    def composed(later: Array, earlier: Array) -> Array:
        return choose(jnp.split(earlier, len(emission), 1), later)

    filtered = lax.associative_scan(product, transitions[..., None] * jnp.stack(emission, 1)[:, None])
    beliefs = tuple(jnp.split(filtered[:, 0], len(emission), 1))
    onward = jnp.moveaxis(jnp.roll(transitions, -1, 0), 0, -1)[..., None, None]
    leads_to = earlier_state(jnp.arange(len(emission), dtype=last.dtype)[:, None], onward, beliefs, uniforms[:, None])
    return lax.associative_scan(composed, leads_to, reverse=True)[:, 0]


def draw_paths(key: Array, state: State, emission: Belief, by_doubling: bool = False) -> Moved:
    """Draw every individual's states at all loci from their joint conditional.

    The loci then show those states; where errors are shared, `draw_shown` must follow.

    Doubling takes several times the arithmetic but only log(loci) steps. That suits an accelerator, where the host
    launches each step. Its cost grows with the cube of the states, so it is for the few that are unrolled.
    """
    rest = jax.random.uniform(key, state.paths.shape), state.transitions, jnp.zeros((), state.paths.dtype)
    if by_doubling and isinstance(emission, tuple):
        paths = _paths_by_doubling(emission, *rest)
    else:
        paths = jax.vmap(_path_by_steps, (1, 1, None, None), 1)(emission, *rest)
    return state._replace(paths=paths, shown=paths), ALWAYS
