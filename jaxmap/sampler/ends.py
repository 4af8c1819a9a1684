"""The kernels for a group's last marker, whose disagreement with the rest may be distance or may be miscoding.

Given the inherited states it can only be one of the two, so the other kernels take thousands of sweeps to cross over.
"""

from __future__ import annotations

from functools import partial
from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmap.genetics.miscoding import chance_of_random, chance_of_wrong, miscoded
from jaxmap.sampler.beliefs import Belief, as_belief, certain, choose, combined, stepped, updated
from jaxmap.sampler.miscoding import AT_RANDOM
from jaxmap.sampler.placement import pick, relative
from jaxmap.sampler.rates import grid, prior_weights
from jaxmap.sampler.state import (
    HIGHEST,
    Group,
    Inheritance,
    Moved,
    State,
    either,
    noise,
    proneness,
    real,
    total,
    with_miscoding,
)

_REACH = 8  # loci
_LATTICE = 16  # points of a grid, whose size is a multiple of it


def _from_end(side: Array, group: Group, locus: Array) -> Array:
    """Numbers that rise towards the end which the uniform `side` chooses. It is its own inverse."""
    return jnp.where(side < 0.5, locus, group.loci - 1 - locus)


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
    outwards = partial(_from_end, side, group)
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


def _lattice(value: Array, grid: np.ndarray) -> Array:
    """Every few points of the grid, among them the nearest to `value`."""
    stride = len(grid) // _LATTICE
    return abs(jnp.log(value / grid.astype(np.float32))).argmin() % stride + stride * jnp.arange(_LATTICE)


def stretch_end(
    key: Array, state: State, group: Group, inheritance: Inheritance, likelihood: Array, shared: bool = False
) -> Moved:
    """Draw together the gap before the outermost occupied locus, in one map, and the rate at which that locus errs.

    That is its shared rate or, without any, the rate of a marker that is alone there. The inherited states past the
    next occupied locus are summed out. They are stale afterwards, so `draw_paths` must come next.
    """
    side, of_map, for_gap, for_rate = noise(key, (4,))
    outwards = partial(_from_end, side, group)
    along = jnp.where(real(group.markers, len(state.locus)), outwards(state.locus), -1)
    last, marker = along.max(), along.argmax()
    anchor, locus = jnp.where(along < last, along, -1).max(), outwards(last)
    if shared:
        logs = jnp.einsum(
            "m,smi->si", along == last, jnp.log(with_miscoding(likelihood, state, group)), precision=HIGHEST
        )
        seen, rate, prior = len(logs) * jax.nn.softmax(logs, 0), state.shared[locus], state.shared_prior
    else:
        seen, prior = likelihood[:, marker], state.error_prior
        rate = chance_of_random(state.error[marker], group.genotypes[marker])

    def gap_after(place: Array) -> Array:
        return jnp.maximum(outwards(place), outwards(place + 1))

    inner = certain(state.paths[outwards(anchor)], len(seen))
    before = lax.fori_loop(
        anchor, last - 1, lambda at, belief: stepped(belief, state.transitions[gap_after(at)]), inner
    )
    gap, fractions = gap_after(last - 1), grid(len(inheritance.transitions))
    maps = jnp.arange(len(state.fraction))
    which, rates = (of_map * len(maps)).astype(jnp.int32), _lattice(rate, AT_RANDOM)
    held = abs(jnp.log(state.fraction[:, gap, None] / fractions.astype(np.float32))).argmin(1)
    widths = _lattice(state.fraction[which, gap], fractions)
    index = jnp.where((maps == which)[:, None], widths, held[:, None])
    transitions = combined(inheritance.transitions[index[inheritance.follows.argmax(1)]])
    across = jax.vmap(lambda transition: updated(stepped(before, transition), as_belief(seen))[1])(transitions)
    scores = total(jnp.log(miscoded(across[:, None], jnp.asarray(AT_RANDOM)[rates, None], proneness(state))))
    weights = relative(scores.ravel()).reshape(scores.shape) * prior_weights(prior)[rates]
    weights *= prior_weights(state.gap_prior[which], len(fractions))[widths, None]

    width = pick(weights.sum(1), for_gap)
    rate = jnp.asarray(AT_RANDOM)[rates[pick(weights[width], for_rate)]]
    new = state._replace(
        fraction=state.fraction.at[:, gap].set(jnp.asarray(fractions, jnp.float32)[index[:, width]]),
        transitions=state.transitions.at[gap].set(transitions[width]),
    )
    if shared:
        new = new._replace(shared=state.shared.at[locus].set(rate))
    else:
        new = new._replace(error=state.error.at[marker].set(chance_of_wrong(rate, group.genotypes[marker])))
    moves = (anchor >= 0) & (shared | ((along == last).sum() == 1))
    return either(moves, new, state), (moves & (widths[width] != held[which])).astype(jnp.float32)
