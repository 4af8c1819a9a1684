"""The default model as a list of kernels, and the scans that run it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.ends import move_end
from jaxmap.sampler.paths import Belief, draw_paths, emissions
from jaxmap.sampler.permutations import reverse_run, shuffle_blocks
from jaxmap.sampler.placement import WINDOW, place_markers
from jaxmap.sampler.rates import draw_errors, draw_gaps, gap_marginal
from jaxmap.sampler.state import Group, Inheritance, State, log_odds

T = TypeVar("T")
_PERMUTE_EVERY = 4  # sweeps: those kernels cost as much as all the others, and miscoding mixes more slowly than order


class Heat(NamedTuple):
    """Tempering, for warm-up alone. The defaults give the posterior."""

    paths: Array | float = 1.0
    """The power on the evidence that the inherited states see."""
    placement: Array | float = 1.0
    """The power on the evidence that places a marker."""
    learn: Array | bool = True
    """Whether gaps and the order of loci may change. Learning them from tempered states folds the map."""


@dataclass(frozen=True)
class Plan:
    """The static choices that select a compiled sweep."""

    knots: tuple[float, ...]
    """Every value that hard calls' evidence takes, or points that span soft evidence."""
    shuffles: int = 0
    """Rounds of proposals on the order of loci. Where markers are dense, placing them does that work."""
    place: bool = True
    """Whether markers may change locus. With neither this nor shuffles, their order is fixed."""
    window: int = WINDOW
    """The loci that a marker chooses among in one sweep."""
    by_doubling: bool = False
    """How inherited states are drawn; see `draw_paths`."""


def _only_if(condition: Array | bool, new: T, old: T) -> T:
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), new, old)


def sweep(
    key: Array,
    state: State,
    group: Group,
    inheritance: Inheritance,
    plan: Plan,
    heat: Heat,
    number: Array | int = 0,
) -> State:
    """One pass of the default model's kernels. Those that only sparse groups need take turns, by `number`."""
    keys = jax.random.split(key, 7)
    permute = number % _PERMUTE_EVERY == 0

    def with_end_moved(state: State) -> State:
        return _only_if(heat.learn, move_end(keys[6], state, group), state)

    # `number` is the same for a whole batch of chains, so the branches stay branches under `vmap`.
    if plan.shuffles:
        state = lax.cond(number % 2 == 1, with_end_moved, lambda same: same, state)
    odds = log_odds(group, state.error)
    emission = emissions(odds, state.locus, len(state.paths), heat.paths)

    def shuffled(state: State, emission: Belief) -> tuple[State, Belief]:
        return _only_if(heat.learn, shuffle_blocks(keys[0], state, group, emission, plan.shuffles), (state, emission))

    def turned(state: State) -> State:
        gap_score = partial(gap_marginal, state=state, group=group, inheritance=inheritance)
        return _only_if(heat.learn, reverse_run(keys[2], state, group, gap_score), state)

    if plan.shuffles:
        state, emission = lax.cond(permute, shuffled, lambda *same: same, state, emission)
    state = draw_paths(keys[1], state, emission, plan.by_doubling)
    if plan.shuffles:
        state = lax.cond(permute, turned, lambda same: same, state)
    state = _only_if(heat.learn, draw_gaps(keys[3], state, group, inheritance), state)
    if plan.place:
        state = place_markers(keys[4], state, group, odds, heat.placement, plan.window)
    return draw_errors(keys[5], state, group, plan.knots)


def run_sweeps(
    key: Array, state: State, group: Group, inheritance: Inheritance, heat: Heat, thin: Array, plan: Plan
) -> tuple[State, State]:
    """For each entry of `heat`, make `thin` sweeps and keep the state. Returns the last state, and all those kept."""

    def stretch(state: State, inputs: tuple[Array, Heat]) -> tuple[State, State]:
        def step(index: Array, state: State) -> State:
            return sweep(jax.random.fold_in(inputs[0], index), state, group, inheritance, plan, inputs[1], index)

        state = lax.fori_loop(0, thin, step, state)
        return state, state

    return lax.scan(stretch, state, (jax.random.split(key, jnp.shape(heat.paths)), heat))


def follow_paths(key: Array, state: State, group: Group, paths: Array, plan: Plan) -> tuple[Array, Array]:
    """Place markers that the chain did not see against its (draws, loci, individuals) inherited states.

    Returns their (draws, markers) loci and miscoding rates.
    """

    def step(state: State, inputs: tuple[Array, Array]) -> tuple[State, tuple[Array, Array]]:
        place_key, error_key = jax.random.split(inputs[0])
        odds = log_odds(group, state.error)
        state = place_markers(place_key, state._replace(paths=inputs[1]), group, odds, window=plan.window)
        state = draw_errors(error_key, state, group, plan.knots)
        return state, (state.locus, state.error)

    return lax.scan(step, state, (jax.random.split(key, len(paths)), paths))[1]
