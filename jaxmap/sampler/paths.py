"""The genotype kernel: forward filter, backward sample, for all individuals at once.

States are tuples of scalars, not vectors, so that under `vmap` the individuals lie along the SIMD axis.
"""

from __future__ import annotations

from functools import reduce
from itertools import accumulate

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.state import State

Belief = tuple[Array, ...]
_FLOOR = -40.0  # with the smallest transition, this still keeps a step's total above float32's least normal number


def emissions(odds: Array, locus: Array, loci: int, power: Array | float = 1.0) -> Belief:
    """For each state, (loci, individuals) likelihoods of all the calls at a locus, scaled to a maximum of 1."""
    summed = jnp.zeros((loci, *odds.shape[1:]), odds.dtype).at[locus].add(odds, mode="promise_in_bounds")
    logs = [jnp.zeros_like(summed[:, 0]), *(summed[:, state] for state in range(odds.shape[1]))]
    top = reduce(jnp.maximum, logs)
    return tuple(jnp.exp(jnp.maximum(power * (log - top), _FLOOR)) for log in logs)


def advance(belief: Belief, transition: Array, emission: Belief) -> tuple[Belief, Array]:
    """One step of the forward filter: the new belief, and the probability of this locus's calls given the earlier."""
    states = range(len(belief))
    joint = [emission[to] * reduce(jnp.add, [belief[at] * transition[at, to] for at in states]) for to in states]
    total = reduce(jnp.add, joint)
    return tuple(part / total for part in joint), total


def choose(options: list[Array], index: Array) -> Array:
    """`options[index]`, elementwise, without a gather."""
    chosen = options[0]
    for number, option in enumerate(options[1:], 1):
        chosen = jnp.where(index == number, option, chosen)
    return chosen


def _earlier_state(following: Array, transition: Array, belief: Belief, uniform: Array) -> Array:
    """One step of the backward sampler: the state at a locus, given that at the next."""
    states = range(len(belief))
    weights = [belief[at] * choose([transition[at, to] for to in states], following) for at in states]
    *bounds, total = accumulate(weights)
    return reduce(jnp.add, [(bound <= uniform * total).astype(jnp.int8) for bound in bounds])


def _path_by_steps(emission: Belief, uniforms: Array, transitions: Array) -> Array:
    """One individual's (loci,) states, a locus at a time."""

    def forward(belief: Belief, locus: tuple[Array, Belief]) -> tuple[Belief, Belief]:
        belief, _ = advance(belief, *locus)
        return belief, belief

    def backward(following: Array, locus: tuple[Array, Belief, Array]) -> tuple[Array, Array]:
        state = _earlier_state(following, *locus)
        return state, state

    # Every row of gap 0 is the start distribution, so it begins the filter and, rolled to the end, ends it.
    _, beliefs = lax.scan(forward, tuple(jnp.float32(1) for _ in emission), (transitions, emission))
    return lax.scan(backward, jnp.int8(0), (jnp.roll(transitions, -1, 0), beliefs, uniforms), reverse=True)[1]


def _paths_by_doubling(emission: Belief, uniforms: Array, transitions: Array) -> Array:
    """The same (loci, individuals) states, from stretches of loci that are joined in pairs.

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
    leads_to = _earlier_state(jnp.arange(len(emission))[:, None], onward, beliefs, uniforms[:, None])
    return lax.associative_scan(composed, leads_to, reverse=True)[:, 0]


def draw_paths(key: Array, state: State, emission: Belief, by_doubling: bool = False) -> State:
    """Draw every individual's states at all loci from their joint conditional.

    Doubling takes several times the arithmetic but only log(loci) steps. That suits an accelerator, where the host
    launches each step.
    """
    arguments = emission, jax.random.uniform(key, state.paths.shape), state.transitions
    sample = _paths_by_doubling if by_doubling else jax.vmap(_path_by_steps, (1, 1, None), 1)
    return state._replace(paths=sample(*arguments))
