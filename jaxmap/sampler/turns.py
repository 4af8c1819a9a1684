"""The kernel that reverses short stretches of the row, wherever they are cut.

Where hundreds of markers lie between a few crossovers, as round a centromere, blocks of them fit in several orders.
No gap there is wide enough for `move_runs` to cut, and no single marker can leave its block.
"""

from __future__ import annotations

from typing import Annotated

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.gaps import join_marginals
from jaxmap.sampler.permutations import reordered
from jaxmap.sampler.placement import pick
from jaxmap.sampler.state import Group, Inheritance, Moved, State, accepted, noise

REACH = 64  # loci of a window, whose two outermost stay in place
_TURNS = 48  # in each window


def _turned(
    uniforms: Annotated[Array, "turns 3"], joins: Annotated[Array, "reach reach"], places: Array, loci: Array
) -> tuple[Array, Array]:
    """A window's new order, and the turns made and tried. Cut c lies between its places c and c + 1."""
    own = jnp.arange(len(places))
    cuts, after = own[:-1], places[1:]
    on_row, at_end = (after >= 0) & (after <= loci), (after == 0) | (after == loci)

    def weights(order: Array, cut: Array) -> Array:
        """Barker's, for the other cut. The same one again is staying put."""
        left, right = order[:-1], order[1:]
        held = joins[left, right]
        gain = joins[left[cut], left] + joins[right[cut], right] - held - held[cut]
        # Turning the whole row round changes nothing but the orientation.
        return jnp.where(cuts == cut, 0.5, jnp.where(on_row & ~(at_end & at_end[cut]), jax.nn.sigmoid(gain), 0))

    def attempt(order: Array, uniform: Array) -> tuple[Array, Array]:
        cut = on_row.argmax() + (uniform[0] * on_row.sum()).astype(jnp.int32)
        forth = weights(order, cut)
        other = pick(forth, uniform[1])
        first, last = jnp.minimum(cut, other) + 1, jnp.maximum(cut, other)
        proposed = order[jnp.where((own >= first) & (own <= last), first + last - own, own)]
        tried = on_row[cut] & (first < last)
        accept = tried & accepted(uniform[2], jnp.log(forth.sum() / weights(proposed, cut).sum()))
        return jnp.where(accept, proposed, order), jnp.stack([accept, tried])

    order, counts = lax.scan(attempt, own, uniforms)
    return order, counts.sum(0)


def turn_stretches(key: Array, state: State, group: Group, inheritance: Inheritance) -> Moved:
    """Within each window, cut at a random gap and at another chosen by its merit, and reverse the loci between.

    They take their states with them. The gaps are summed out and are stale afterwards, so their kernel must come next.
    """
    loci, inner = len(state.paths), REACH - 2
    windows = -(-loci // (inner + 1)) + 1
    uniforms = noise(key, (windows, _TURNS + 1, 3))
    offset = (uniforms[0, 0, 0] * (inner + 1)).astype(jnp.int32)
    places = jnp.arange(windows)[:, None] * (inner + 1) - 1 - offset + jnp.arange(REACH)
    is_real = (places >= 0) & (places < group.loci)
    joins = join_marginals(state.paths[jnp.clip(places, 0, loci - 1)], state, group, inheritance)
    joins = jnp.where(is_real[:, :, None] & is_real[:, None], joins, 0)
    order, counts = jax.vmap(_turned, (0, 0, 0, None))(uniforms[:, 1:], joins, places, group.loci)
    order = lax.dynamic_slice_in_dim((places[:, :1] + order[:, 1:]).ravel(), offset, loci)
    made, tried = counts.sum(0)
    new = reordered(state, order)._replace(paths=state.paths[order], shown=state.shown[order])
    return new, made / jnp.maximum(tried, 1)
