"""The kernel for a group's last marker, whose disagreement with the rest may be distance or may be miscoding.

Given the inherited states it can only be one of the two, so the other kernels take thousands of sweeps to cross over.
"""

from __future__ import annotations

from typing import Annotated

import jax.numpy as jnp
from jax import Array, lax

from jaxmap.genetics.miscoding import chance_of_wrong, miscoded
from jaxmap.sampler.beliefs import Belief, as_belief, certain, choose, stepped, updated
from jaxmap.sampler.miscoding import AT_RANDOM
from jaxmap.sampler.placement import pick, relative
from jaxmap.sampler.rates import prior_weights
from jaxmap.sampler.state import Group, Moved, State, either, noise, proneness, real, total

_REACH = 8  # loci


def _outwards(likelihood: Array, inherited: Array, transitions: Array) -> Annotated[Array, "loci individuals"]:
    """One marker's likelihoods at a locus with these states, and at each one beyond it."""

    def step(belief: Belief, transition: Array) -> tuple[Belief, Array]:
        return stepped(belief, transition), updated(belief, as_belief(likelihood))[1]

    return lax.scan(step, certain(inherited, len(likelihood)), transitions)[1]


def move_end(key: Array, state: State, group: Group, likelihood: Array, shared: bool = False) -> Moved:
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
    at_places = _outwards(likelihood[:, marker], inherited, transitions)
    if shared:  # beyond the anchor, what the loci show is summed out as well
        faithful = 1 - miscoded(0, state.shared.at[outwards(places)].get(mode="clip")[:, None], proneness(state))
        at_places = faithful * at_places + (1 - faithful) * likelihood[:, marker].mean(0)
        at_places = at_places.at[0].set(choose(likelihood[:, marker], state.shown[outwards(anchor)]))
    logs = jnp.log(miscoded(at_places[:, None], AT_RANDOM[:, None], proneness(state)))
    # Against an empty locus, one with k markers has 2k + 1 times the weight, but there this marker is 1 in k + 1.
    crowd = (others == anchor).sum()
    of_place = jnp.where(places == anchor, (2 * crowd + 1) / (crowd + 1), places < group.loci)
    scores = total(logs) + jnp.log(of_place)[:, None]
    weights = relative(scores.ravel()).reshape(scores.shape) * prior_weights(state.error_prior)
    place = pick(weights.sum(1), for_place)
    error = chance_of_wrong(jnp.asarray(AT_RANDOM)[pick(weights[place], for_rate)], group.genotypes[marker])
    moves = (anchor >= 0) & (along.max() < anchor + _REACH)
    new = state._replace(
        locus=state.locus.at[marker].set(outwards(anchor + place)), error=state.error.at[marker].set(error)
    )
    return either(moves, new, state), (moves & (anchor + place != along.max())).astype(jnp.float32)
