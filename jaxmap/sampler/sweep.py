"""The default model as a list of kernels, and the scans that run it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.alleles import draw_alleles, exchange_homologues
from jaxmap.sampler.beliefs import Belief
from jaxmap.sampler.clumps import draw_shared_rates, draw_shown, swap_loci, through_shared_errors
from jaxmap.sampler.ends import move_end, stretch_end
from jaxmap.sampler.gaps import draw_gaps
from jaxmap.sampler.miscoding import draw_errors, draw_levels
from jaxmap.sampler.paths import draw_paths, emissions
from jaxmap.sampler.permutations import shuffle_blocks
from jaxmap.sampler.placement import WINDOW, place_markers
from jaxmap.sampler.runs import move_runs
from jaxmap.sampler.state import Group, Inheritance, Moved, State, by_state, either, log_odds
from jaxmap.sampler.turns import turn_stretches

KERNELS = (
    "alleles",
    "levels",
    "end",
    "stretch",
    "runs",
    "shuffle",
    "paths",
    "swap",
    "shared",
    "shown",
    "exchange",
    "gaps",
    "placement",
    "errors",
    "turns",
)
CYCLE = 4  # sweeps, in which each kernel runs at least once: the costly ones take turns
_NOT_RUN = jnp.nan


class Heat(NamedTuple):
    """Tempering, for warm-up alone. The defaults give the posterior."""

    paths: Array | float = 1.0
    """The power on the evidence that the inherited states see."""
    placement: Array | float = 1.0
    """The power on the evidence that places a marker."""
    learn: Array | bool = True
    """Whether gaps, phases and the order of loci may change. Learning them from tempered states folds the map."""


@dataclass(frozen=True)
class Plan:
    """The static choices that select a compiled sweep."""

    knots: tuple[float, ...]
    """Every value that hard calls' likelihoods take, or points that span those of soft evidence."""
    shuffles: int = 0
    """Rounds of proposals on the order of loci. Where markers are dense, placing them does that work."""
    place: bool = True
    """Whether markers may change locus. With neither this nor shuffles, their order is fixed."""
    window: int = WINDOW
    """The loci that a marker chooses among in one sweep."""
    jumps: bool = True
    """Whether end markers and whole runs of loci may move too, if markers may."""
    phase: bool = True
    """Whether the parents' alleles may change."""
    levels: bool = True
    """Whether individuals may differ in miscoding."""
    shared: bool = True
    """Whether the markers of a locus may share errors."""
    by_doubling: bool = False
    """How inherited states are drawn; see `draw_paths`."""


def sweep(
    key: Array, state: State, group: Group, inheritance: Inheritance, plan: Plan, heat: Heat, number: Array
) -> tuple[State, Annotated[Array, "kernels"]]:
    """The kernels of this sweep's turn, and what each of `KERNELS` accepted: NaN for one that did not run."""
    keys, turn = dict(zip(KERNELS, jax.random.split(key, len(KERNELS)), strict=True)), number % CYCLE
    shares: dict[str, Array | float] = dict.fromkeys(KERNELS, _NOT_RUN)

    def learning(name: str, kernel: Callable[..., Moved], is_due: Array, state: State, *arguments: object) -> State:
        def run(state: State) -> Moved:
            new, share = kernel(keys[name], state, *arguments)
            return either(heat.learn, new, state), jnp.float32(share)

        # The turn is the same for a whole batch of chains, so the branches stay branches under `vmap`.
        state, shares[name] = lax.cond(is_due, run, lambda same: (same, jnp.float32(_NOT_RUN)), state)
        return state

    def reordering(
        name: str, kernel: Callable[..., tuple[Moved, Array]], is_due: Array, state: State, *emissions: Belief
    ) -> tuple[State, tuple[Belief, ...]]:
        def run(state: State, emissions: tuple[Belief, ...]) -> tuple[Moved, tuple[Belief, ...]]:
            (new, share), order = kernel(keys[name], state, group, emissions[0])
            state, order = either(heat.learn, (new, order), (state, jnp.arange(len(order))))
            return (state, jnp.float32(share)), jax.tree.map(lambda part: part[order], emissions)

        (state, shares[name]), emissions = lax.cond(
            is_due, run, lambda state, same: ((state, jnp.float32(_NOT_RUN)), same), state, emissions
        )
        return state, emissions

    if plan.phase:
        state = learning("alleles", draw_alleles, turn == 2, state, group, inheritance)
    likelihood = by_state(state, group, inheritance)
    if plan.levels:
        state = learning("levels", draw_levels, turn == 0, state, group, likelihood, plan.shared)
    if plan.place and plan.jumps:
        state = learning("end", move_end, turn == 1, state, group, likelihood, plan.shared)
        state = learning("stretch", stretch_end, turn == 3, state, group, inheritance, likelihood, plan.shared)
        state = learning("runs", move_runs, turn == 2, state, group, inheritance)
    odds = log_odds(likelihood, state, group)
    own = emissions(odds, state.locus, len(state.paths), heat.paths)
    both: tuple[Belief, ...] = (through_shared_errors(own, state), own) if plan.shared else (own,)
    if plan.shuffles:
        state, both = reordering("shuffle", partial(shuffle_blocks, rounds=plan.shuffles), turn == 0, state, *both)
    state, shares["paths"] = draw_paths(keys["paths"], state, both[0], plan.by_doubling)
    if plan.shared:
        if plan.place:
            state, both = reordering("swap", swap_loci, turn == 3, state, *both)
        state, shares["shown"] = draw_shown(keys["shown"], state, both[1])
    if plan.place:
        state, shares["placement"] = place_markers(keys["placement"], state, group, odds, heat.placement, plan.window)
    state, shares["errors"] = draw_errors(keys["errors"], state, group, likelihood, plan.knots)
    if plan.shared:
        state = learning("shared", draw_shared_rates, turn % 2 == 1, state, group, len(likelihood))
    if plan.phase and len(inheritance.exchanged_states):
        state = learning("exchange", exchange_homologues, turn == 2, state, group, inheritance)
    if plan.place and plan.jumps and not plan.shuffles:
        state = learning("turns", turn_stretches, turn == 0, state, group, inheritance)
    new, shares["gaps"] = draw_gaps(keys["gaps"], state, group, inheritance)
    return either(heat.learn, new, state), jnp.array(list(shares.values()), jnp.float32)


def run_sweeps(
    key: Array, state: State, group: Group, inheritance: Inheritance, heat: Heat, thin: Array, plan: Plan
) -> tuple[State, tuple[State, Annotated[Array, "2 kernels"]]]:
    """For each entry of `heat`, make `thin` sweeps and keep the state.

    Returns the last state; then all those kept, and for each kernel the sum of what it accepted and how often it ran.
    """

    def stretch(carry: tuple[State, Array], inputs: tuple[Array, Heat]) -> tuple[tuple[State, Array], State]:
        def step(number: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
            state, shares = sweep(
                jax.random.fold_in(key, number), carry[0], group, inheritance, plan, inputs[1], number
            )
            ran = ~jnp.isnan(shares)
            return state, carry[1] + jnp.stack([jnp.where(ran, shares, 0), ran])

        carry = lax.fori_loop(inputs[0], inputs[0] + thin, step, carry)
        return carry, carry[0]

    starts = thin * jnp.arange(jnp.size(heat.paths))
    (state, sums), states = lax.scan(stretch, (state, jnp.zeros((2, len(KERNELS)))), (starts, heat))
    return state, (states, sums)


def place_on_paths(
    key: Array, state: State, group: Group, inheritance: Inheritance, paths: Array, plan: Plan
) -> tuple[Annotated[Array, "draws markers"], Annotated[Array, "draws markers"]]:
    """The loci and miscoding rates of markers that a chain did not see, against its draws of the paths."""
    likelihood = by_state(state, group, inheritance)

    def step(state: State, inputs: tuple[Array, Array]) -> tuple[State, tuple[Array, Array]]:
        place_key, error_key = jax.random.split(inputs[0])
        odds = log_odds(likelihood, state, group)
        state, _ = place_markers(place_key, state._replace(shown=inputs[1]), group, odds, window=plan.window)
        state, _ = draw_errors(error_key, state, group, likelihood, plan.knots)
        return state, (state.locus, state.error)

    return lax.scan(step, state, (jax.random.split(key, len(paths)), paths))[1]
