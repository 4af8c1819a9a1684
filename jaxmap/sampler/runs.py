"""The kernel that reverses and moves whole runs of loci, which moving one marker at a time never can.

The row is cut at a few *intervals*, each of which is all the gaps between two occupied loci. The runs between
them change places, and so do the intervals, whose empty loci have their inherited states summed out.
"""

from __future__ import annotations

from typing import Annotated

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.permutations import reordered
from jaxmap.sampler.state import (
    HIGHEST,
    Group,
    Inheritance,
    Moved,
    State,
    accepted,
    noise,
    occupied,
    real,
    real_gaps,
    strand_states,
)

_CUTS = 11
_PROPOSALS = 64


def _cuts(
    uniforms: Array, state: State, group: Group, holds: Array
) -> tuple[Annotated[Array, "runs"], Annotated[Array, "runs"], Array]:
    """The first and last locus of each run, and the number of cuts. Wide intervals are favoured, wherever they lie."""
    loci, place = len(holds), jnp.arange(len(holds))
    before = jnp.append(-1, lax.cummax(jnp.where(holds, place, -1))[:-1])
    along = jnp.where(real_gaps(group, loci), state.fraction.sum(0), 0).cumsum()
    is_interval = holds & (before >= 0)
    merit = jnp.where(is_interval, (along - along[before] + 1e-4) ** 3 / -jnp.log(uniforms), -1)
    chosen = lax.top_k(merit, min(_CUTS, loci - 1))[1]
    after = jnp.sort(jnp.where(is_interval[chosen], chosen, loci))
    last = jnp.where(holds, place, 0).max()
    ends = jnp.append(jnp.where(after < loci, before.at[after].get(mode="clip"), last), last)
    return jnp.append(holds.argmax(), jnp.minimum(after, last)), ends, (after < loci).sum()


def _joins(
    firsts: Array, lasts: Array, state: State, group: Group, inheritance: Inheritance
) -> Annotated[Array, "cuts ends ends"]:
    """The log-likelihood of each interval between any two ends. Those of run r are 2r and 2r + 1."""
    ends = state.paths[jnp.stack([firsts, lasts], 1).ravel()]
    is_joint = state.transitions.ndim == 3
    steps = state.transitions[:, None] if is_joint else state.transitions
    size, gaps = steps.shape[-1], firsts[1:] - lasts[:-1]

    def onward(number: Array, across: Array) -> Array:
        step = steps.at[lasts[:-1] + 1 + number].get(mode="clip")
        return jnp.where(
            (number < gaps)[:, None, None, None], (across[..., None] * step[..., None, :, :]).sum(-2), across
        )

    across = lax.fori_loop(1, gaps.max(), onward, steps.at[lasts[:-1] + 1].get(mode="clip"))
    states = jax.nn.one_hot(ends[None] if is_joint else strand_states(ends, inheritance), size, axis=2)
    counted = states * real(group.individuals, ends.shape[1])
    counts = jnp.einsum("suai,svbi->uvsab", counted, states, precision=HIGHEST)
    # Every row of gap 0 is the start distribution, without which a run is as likely in either direction.
    return jnp.einsum("ksab,uvsab->kuv", jnp.log(across / steps[0] + 1e-30), counts, precision=HIGHEST)


def _rearranged(uniforms: Array, joins: Array, cuts: Array) -> tuple[Annotated[Array, "2 runs"], Array]:
    """The end by which the row enters each of its runs, and the interval after it; and the share accepted."""
    place = jnp.arange(len(joins) + 1)
    one, other, kind, amount, decision = uniforms[..., None]
    one, other = ((side * (cuts + 1)).astype(jnp.int32) for side in (one, other))
    first, last, turns = jnp.minimum(one, other), jnp.maximum(one, other), kind < 0.6
    shift = 1 + (amount * (last - first)).astype(jnp.int32)
    rotated = first + (place - first + shift) % (last - first + 1)
    # Turning the whole row round changes nothing but the orientation, which the summaries would have to undo.
    inside = (place >= first) & (place <= last) & jnp.where(turns, last - first < cuts, first < last)
    runs = jnp.where(turns, first + last - place, rotated)
    # In a rotation each run keeps the interval after it, and the one at the cut goes to the new join.
    intervals = jnp.where(turns, runs - 1, jnp.where(rotated == last, first + shift - 1, rotated))
    sources = jnp.where(jnp.stack([inside, inside & (place < last)], 1), jnp.stack([runs, intervals], 1), place)

    def score(row: Array) -> Array:
        return jnp.where(place[:-1] < cuts, joins[row[1, :-1], row[0, :-1] ^ 1, row[0, 1:]], 0).sum()

    def attempt(row: Array, inputs: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        source, flips, uniform = inputs
        proposed = jnp.take_along_axis(row, source, 1) ^ jnp.stack([flips, jnp.zeros_like(flips)])
        accept = accepted(uniform, score(proposed) - score(row))
        return jnp.where(accept, proposed, row), accept

    row, accepts = lax.scan(attempt, jnp.stack([2 * place, place]), (sources, inside & turns, decision[:, 0]))
    return row, (accepts & inside.any(1)).sum(dtype=jnp.float32) / jnp.maximum(inside.any(1).sum(), 1)


def move_runs(key: Array, state: State, group: Group, inheritance: Inheritance) -> Moved:
    """The inherited states are stale afterwards, so `draw_paths` must come next."""
    loci, place = len(state.paths), jnp.arange(len(state.paths))
    uniforms = noise(key, (loci + 5 * _PROPOSALS,))
    firsts, lasts, cuts = _cuts(uniforms[:loci], state, group, occupied(state, group))
    joins = _joins(firsts, lasts, state, group, inheritance)
    (entries, interval), share = _rearranged(uniforms[loci:].reshape(5, -1), joins, cuts)

    number, run, is_turned = jnp.arange(len(firsts)), entries // 2, entries % 2 == 1
    length = jnp.where(number <= cuts, (lasts - firsts + 1)[run], 0)
    with_interval = length + jnp.where(number < cuts, (jnp.roll(firsts, -1) - lasts - 1)[interval], 0)
    begins = firsts[0] + with_interval.cumsum() - with_interval
    at = jnp.minimum((place[:, None] >= begins[1:]).sum(1), cuts)
    offset, length, is_turned = place - begins[at], length[at], is_turned[at]
    in_run = jnp.where(is_turned, lasts[run[at]] - offset, firsts[run[at]] + offset)
    order = jnp.where(offset < 0, place, jnp.where(offset < length, in_run, lasts[interval[at]] + 1 + offset - length))
    leading = firsts[jnp.append(0, interval[:-1] + 1)]
    gaps = jnp.where(offset == 0, leading[at], order + (is_turned & (offset > 0) & (offset < length)))
    return reordered(state, order)._replace(
        fraction=state.fraction[:, gaps], transitions=state.transitions[gaps]
    ), share
