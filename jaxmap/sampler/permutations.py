"""Metropolis–Hastings moves on the order of the loci, which carry their markers with them."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.beliefs import Belief, advance, certain, choose, states_of
from jaxmap.sampler.state import Group, Moved, State, accepted, noise, real

BLOCK = 12  # loci


def propose(uniforms: Array, low: Array, high: Array, size: int) -> tuple[Array, Array]:
    """A symmetric proposal among places `low` to `high - 1` of `size`: reverse a run, swap its ends, or rotate it.

    Returns, for each place, the old place of its locus and of the gap before it. A rotation moves a locus or a block
    past its neighbours. `uniforms` is (4, ...), and the results are (..., size).
    """
    one, other, kind, amount = uniforms[..., None]
    low, span = low[..., None], jnp.maximum(high - low, 1)[..., None]
    one = (one * span).astype(jnp.int32)
    other = (one + 1 + (other * (span - 1)).astype(jnp.int32)) % span
    first, last = low + jnp.minimum(one, other), low + jnp.maximum(one, other)
    place = jnp.arange(size)
    mirrored = first + last - place
    turn = 1 + (amount * (last - first)).astype(jnp.int32)
    rotated = first + (place - first + turn) % (last - first + 1)
    kind = (kind * 3).astype(jnp.int32)
    loci = choose([mirrored, jnp.where((place == first) | (place == last), mirrored, place), rotated], kind)
    # In a rotation each locus keeps the gap before it, and the gap at the cut becomes the one at the new join.
    turned = jnp.where(rotated == first, first + turn, rotated)
    gaps = choose([mirrored + 1, jnp.broadcast_to(place, loci.shape), turned], kind)
    inside = (place >= first) & (place <= last)
    return jnp.where(inside, loci, place), jnp.where(inside & (place > first), gaps, place)


def reordered(state: State, order: Array) -> State:
    """Move the markers so that place s holds those of old locus `order[s]`."""
    new_place = jnp.zeros_like(order).at[order].set(jnp.arange(len(order)), mode="promise_in_bounds")
    return state._replace(locus=new_place[state.locus], shared=state.shared[order])


def shuffle_blocks(key: Array, state: State, group: Group, emission: Belief, rounds: int) -> tuple[Moved, Array]:
    """Propose new orders inside every block of loci at once, with the inherited states there summed out.

    Blocks are independent given the states at the loci between them. The states inside are stale afterwards, so
    `draw_paths` must come next; it is told each locus's old place.
    """
    loci, states = len(state.paths), states_of(emission)
    blocks = -(-loci // BLOCK) + 1
    uniforms = noise(key, (rounds + 1, 5, blocks))
    edges = jnp.arange(blocks) * BLOCK - 1 - (uniforms[0, 0, 0] * BLOCK).astype(jnp.int32)
    places = edges[:, None] + 1 + jnp.arange(BLOCK)  # the last place of a block is its fixed right edge
    low, high = jnp.maximum(-1 - edges, 0), jnp.minimum(group.loci - 1 - edges, BLOCK - 1)
    individuals = real(group.individuals, state.paths.shape[1])

    def on_row(index: Array) -> Array:
        return (index >= 0) & (index < loci)

    @jax.vmap
    def log_likelihood(edge: Array, order: Array, gaps: Array) -> Array:
        left, right = (certain(state.paths[jnp.clip(side, 0, loci - 1)], states) for side in (edge, edge + BLOCK))

        def step(carry: tuple[Belief, Array], place: tuple[Array, Array, Array]) -> tuple[tuple[Belief, Array], None]:
            (belief, log), (locus, gap, is_edge) = carry, place

            def seen(part: Array, at_edge: Array) -> Array:
                return jnp.where(is_edge, at_edge, jnp.where(on_row(locus), part[jnp.clip(locus, 0, loci - 1)], 1))

            transition = state.transitions[jnp.where(on_row(gap), gap, 0)]
            belief, total = advance(belief, transition, jax.tree.map(seen, emission, right))
            return (belief, log + jnp.log(total)), None

        start = left, jnp.zeros(len(individuals))
        (_, log), _ = lax.scan(step, start, (order, gaps, jnp.arange(BLOCK) == BLOCK - 1))
        return jnp.where(individuals, log, 0).sum()

    def attempt(carry: tuple[Array, ...], inputs: tuple[Array, Array]) -> tuple[tuple[Array, ...], Array]:
        (order, gaps, current), (uniform, is_first) = carry, inputs
        # The first round proposes no change, and so finds the present likelihood without a second compiled filter.
        moved, moved_gaps = propose(uniform[1:], low, jnp.where(is_first, low, high), BLOCK)
        new_order, new_gaps = jnp.take_along_axis(order, moved, 1), jnp.take_along_axis(gaps, moved_gaps, 1)
        proposed = log_likelihood(edges, new_order, new_gaps)
        accept = is_first | accepted(uniform[0], proposed - current)
        order, gaps = jnp.where(accept[:, None], new_order, order), jnp.where(accept[:, None], new_gaps, gaps)
        return (order, gaps, jnp.where(accept, proposed, current)), accept

    start: tuple[Array, ...] = places, places, jnp.zeros(blocks)
    (order, gaps, _), accepts = lax.scan(attempt, start, (uniforms, jnp.arange(rounds + 1) == 0))
    order, gaps = (lax.dynamic_slice_in_dim(index.ravel(), -places[0, 0], loci) for index in (order, gaps))
    state = reordered(state, order)._replace(fraction=state.fraction[:, gaps], transitions=state.transitions[gaps])
    tried = (high - low > 1).astype(jnp.float32)
    share = (accepts[1:] * tried).sum() / jnp.maximum(rounds * tried.sum(), 1)
    return (state, share), order
