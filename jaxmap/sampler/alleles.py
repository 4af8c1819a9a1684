"""The kernels for the parents' alleles: each marker's segregation type and phase."""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmap.sampler.gaps import gap_marginal
from jaxmap.sampler.placement import pick, relative
from jaxmap.sampler.state import (
    HIGHEST,
    Group,
    Inheritance,
    Moved,
    State,
    accepted,
    classes_of,
    either,
    noise,
    real,
    real_gaps,
    share_of_markers,
    with_miscoding,
)


def draw_alleles(key: Array, state: State, group: Group, inheritance: Inheritance) -> Moved:
    """Draw every marker's alleles, a block at a time, given the inherited states at its locus."""
    (markers, blocks), states = state.coding.shape, inheritance.classes.shape[-1]
    inherited = jax.nn.one_hot(state.shown[state.locus], states, dtype=jnp.float32, axis=1)
    logs = jnp.log(with_miscoding(group.likelihood, state, group))
    # The log-likelihood of the individuals in each state, if it showed each class.
    sums = jnp.einsum("msi,cmi->msc", inherited, logs, precision=HIGHEST)

    def draw(coding: Array, inputs: tuple[Array, Array]) -> tuple[Array, None]:
        block, uniforms = inputs
        own = inheritance.classes[block]
        others = classes_of(coding, inheritance) - own[coding[:, block]]
        scores = jnp.take_along_axis(sums, others[..., None] + own.T, 2, mode="clip").sum(1)
        return coding.at[:, block].set(pick(relative(scores + group.allele_prior[:, block]), uniforms)), None

    coding, _ = lax.scan(draw, state.coding, (jnp.arange(blocks), noise(key, (blocks, markers))))
    return state._replace(coding=coding), share_of_markers((coding != state.coding).any(1), group)


def exchange_homologues(key: Array, state: State, group: Group, inheritance: Inheritance) -> Moved:
    """Let two homologues of a parent change names from one gap to the nearer end, which mends a switch of phase.

    Every call stays as likely, so only that gap and the alleles' prior judge. All gaps are scored, and one is proposed
    by its merit. The gaps are summed out and are stale afterwards, so their kernel must come next.
    """
    loci, (markers, blocks) = len(state.paths), state.coding.shape
    which, choice, decision = noise(key, (3,))
    exchange = (which * len(inheritance.exchanged_states)).astype(jnp.int32)
    renamed, shown = inheritance.exchanged_states[exchange].astype(state.paths.dtype)[
        jnp.stack([state.paths, state.shown])
    ]
    recoded = inheritance.exchanged_codings[exchange][jnp.arange(blocks), state.coding]

    before = jnp.roll(state.paths, 1, 0)
    as_it_is, switched = gap_marginal(before[None], jnp.stack([state.paths, renamed]), state, group, inheritance)
    priors = jnp.take_along_axis(group.allele_prior, jnp.stack([state.coding, recoded], -1), -1).sum(1)
    change = jnp.where(real(group.markers, markers), priors[:, 1] - priors[:, 0], 0)
    by_locus, place = jnp.zeros(loci).at[state.locus].add(change), jnp.arange(loci)
    is_early = 2 * place < group.loci

    def weights(by_gap: Array, by_locus: Array) -> Array:
        """Barker's, with gap 0 for staying put."""
        earlier = by_locus.cumsum() - by_locus
        gain = by_gap + jnp.where(is_early, earlier, by_locus.sum() - earlier)
        return jnp.where(real_gaps(group, loci), jax.nn.sigmoid(gain), place == 0)

    forth = weights(switched - as_it_is, by_locus)
    gap = pick(forth, choice)
    flips = (place < gap) == is_early[gap]
    back = weights(jnp.where(place == gap, -1, 1) * (switched - as_it_is), jnp.where(flips, -by_locus, by_locus))
    accept = (gap > 0) & accepted(decision, jnp.log(forth.sum() / back.sum()))
    paths, shown = either(flips[:, None], (renamed, shown), (state.paths, state.shown))
    coding = jnp.where(flips[state.locus, None], recoded, state.coding)
    return either(accept, state._replace(paths=paths, shown=shown, coding=coding), state), accept.astype(jnp.float32)
