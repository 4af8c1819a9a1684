"""The steps of the forward filter and the backward sampler, for one individual and any number of states.

Up to four states are a tuple of scalars, so that under `vmap` the individuals lie along the SIMD axis. More are a
vector, and each strand's transition is applied in turn, so that the program does not grow with their number.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import Annotated, Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxmap.sampler.state import HIGHEST

UNROLLED = 4  # states
Belief = tuple[Array, ...] | Annotated[Array, "... states"]


def as_belief(planes: Annotated[Array, "states ..."]) -> Belief:
    return tuple(planes) if len(planes) <= UNROLLED else jnp.moveaxis(planes, 0, -1)


def planes_of(belief: Belief) -> Annotated[Array, "states ..."]:
    return jnp.stack(belief) if isinstance(belief, tuple) else jnp.moveaxis(belief, -1, 0)


def each_state(function: Callable[..., Array], belief: Belief, *values: Array) -> Belief:
    """`function` of each state's number, its part of the belief, and values that hold for all states."""
    if isinstance(belief, tuple):
        return tuple(function(number, part, *values) for number, part in enumerate(belief))
    return function(jnp.arange(belief.shape[-1]), belief, *(value[..., None] for value in values))


def mean_of(belief: Belief) -> Array:
    return reduce(jnp.add, belief) / len(belief) if isinstance(belief, tuple) else belief.mean(-1)


def certain(state: Array, states: int) -> Belief:
    return as_belief(jnp.moveaxis(jax.nn.one_hot(state, states, dtype=jnp.float32), -1, 0))


def states_of(belief: Belief) -> int:
    return len(belief) if isinstance(belief, tuple) else belief.shape[-1]


def combined(transitions: Annotated[Any, "strands loci strand_states strand_states"]) -> Any:
    """As `advance` takes them: (loci, states, states) if those are unrolled, and else with each strand's apart."""
    strands, loci, size, _ = transitions.shape
    if size**strands > UNROLLED:
        return transitions.swapaxes(0, 1)
    joint, *others = transitions
    for other in others:
        joint = (joint[:, :, None, :, None] * other[:, None, :, None, :]).reshape(loci, size * len(joint[0]), -1)
    return joint


def stepped(belief: Belief, transition: Array) -> Belief:
    """The belief across one gap."""
    if isinstance(belief, tuple):
        states = range(len(belief))
        return tuple(reduce(jnp.add, [belief[at] * transition[at, to] for at in states]) for to in states)
    shape, size = belief.shape, transition.shape[-1]
    for strand in transition:  # each takes the leading digit and leaves it last
        belief = jnp.einsum("...ar,ab->...rb", belief.reshape(*shape[:-1], size, -1), strand, precision=HIGHEST)
    return belief.reshape(shape)


def updated(belief: Belief, emission: Belief) -> tuple[Belief, Array]:
    """The belief given a locus's calls, and their probability."""
    joint = jax.tree.map(jnp.multiply, belief, emission)
    if isinstance(joint, tuple):
        total = reduce(jnp.add, joint)
        return tuple(part / total for part in joint), total
    return joint / joint.sum(-1, keepdims=True), joint.sum(-1)


def advance(belief: Belief, transition: Array, emission: Belief) -> tuple[Belief, Array]:
    """One step of the forward filter."""
    return updated(stepped(belief, transition), emission)


def choose(options: Any, index: Array) -> Array:
    """`options[index]`, elementwise. A few options need no gather."""
    if len(options) > UNROLLED:
        return jnp.take_along_axis(options, index[None].astype(jnp.int32), 0, mode="promise_in_bounds")[0]
    chosen = options[0]
    for number in range(1, len(options)):
        chosen = jnp.where(index == number, options[number], chosen)
    return chosen


def drawn_state(weights: Belief, uniform: Array, dtype: Any) -> Array:
    if isinstance(weights, tuple):
        *bounds, total = accumulate(weights)
        return reduce(jnp.add, [(bound <= uniform * total).astype(dtype) for bound in bounds])
    running = weights.cumsum(-1)
    return (running < (1 - uniform[..., None]) * running[..., -1:]).sum(-1, dtype=dtype)


def earlier_state(following: Array, transition: Array, belief: Belief, uniform: Array) -> Array:
    """One step of the backward sampler: the state at a locus, given that at the next."""
    if isinstance(belief, tuple):
        states = range(len(belief))
        belief = tuple(belief[at] * choose([transition[at, to] for to in states], following) for at in states)
    else:
        digits = jnp.unravel_index(following.astype(jnp.int32), (transition.shape[-1],) * len(transition))
        belief *= reduce(jnp.kron, [strand[:, to] for strand, to in zip(transition, digits, strict=True)])
    return drawn_state(belief, uniform, following.dtype)
