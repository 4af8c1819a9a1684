"""The kernel for a group's last marker, whose disagreement with the rest may be distance or may be miscoding.

Given the inherited states it can only be one of the two, so the other kernels take thousands of sweeps to cross over.
"""

from __future__ import annotations

import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.paths import Belief, advance
from jaxmap.sampler.placement import pick, relative
from jaxmap.sampler.rates import GRID, prior_weights
from jaxmap.sampler.state import HIGHEST, Group, State, miscoded, noise, real

_REACH = 8  # loci


def _shares_outwards(evidence: Array, inherited: Array, transitions: Array) -> Array:
    """(loci, individuals) shares of one marker's evidence, at a locus with these states and at each one beyond it."""

    def step(belief: Belief, transition: Array) -> tuple[Belief, Array]:
        share = sum(part * plane for part, plane in zip(belief, evidence, strict=True))
        return advance(belief, transition, (jnp.float32(1),) * len(belief))[0], jnp.asarray(share)

    return lax.scan(step, tuple((inherited == k).astype(jnp.float32) for k in range(len(evidence))), transitions)[1]


def move_end(key: Array, state: State, group: Group) -> State:
    """Draw the locus and the miscoding rate of the outermost marker at one end, which stays outermost.

    The inherited states past the next marker are summed out. They are stale afterwards, so `draw_paths` must come next.
    """
    side, tie, for_place, for_rate = noise(key, (4,))

    def outwards(locus: Array) -> Array:
        return jnp.where(side < 0.5, locus, group.loci - 1 - locus)

    along = jnp.where(real(group.markers, len(state.locus)), outwards(state.locus), -1)
    marker = pick((along == along.max()).astype(jnp.float32), tie)
    others = jnp.where(jnp.arange(len(along)) == marker, -1, along)
    anchor = others.max()
    places = anchor + jnp.arange(_REACH)
    gaps = jnp.maximum(outwards(places), outwards(places + 1))
    inherited, transitions = state.paths[outwards(anchor)], state.transitions.at[gaps].get(mode="clip")
    share = _shares_outwards(group.evidence[:, marker], inherited, transitions)
    rates = jnp.asarray(GRID, jnp.float32)
    logs = jnp.log(miscoded(share[:, None], rates[:, None], group.classes[marker]))
    # Against an empty locus, one with k markers has 2k + 1 times the weight, but there this marker is 1 in k + 1.
    crowd = (others == anchor).sum()
    of_place = jnp.where(places == anchor, (2 * crowd + 1) / (crowd + 1), places < group.loci)
    scores = jnp.matmul(logs, jnp.ones(len(inherited)), precision=HIGHEST) + jnp.log(of_place)[:, None]
    weights = relative(scores.ravel()).reshape(scores.shape) * prior_weights(state.error_prior)
    place = pick(weights.sum(1), for_place)
    moves = (jnp.arange(len(along)) == marker) & (anchor >= 0) & (along.max() < anchor + _REACH)
    return state._replace(
        locus=jnp.where(moves, outwards(anchor + place), state.locus),
        error=jnp.where(moves, rates[pick(weights[place], for_rate)], state.error),
    )
