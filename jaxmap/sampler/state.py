"""What the chain conditions on, and what it moves.

The chain runs over a row of latent loci. Each marker sits at one locus, and each individual has one inherited state
at each locus. Gap s lies between loci s - 1 and s, so gap 0 and the gaps of padding loci join nothing.
"""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

# Sums of multiples of this are exact in float32, so they do not depend on the order in which a GPU adds them.
QUANTUM = 2.0**-10
HIGHEST = jax.lax.Precision.HIGHEST


class Group(NamedTuple):
    """One linkage group, padded to a compiled shape. Real markers, individuals and loci come first."""

    evidence: Array
    """(states, markers, individuals): likelihood of the genotype that a state implies, as a share of all genotypes'."""
    classes: Array
    """(markers,): how many genotypes a marker can show. A miscoded call shows each of the others equally often."""
    markers: Array
    individuals: Array
    loci: Array


class Inheritance(NamedTuple):
    """A cross, tabulated on the grid of recombination fractions."""

    start: Array
    """(states,)"""
    transitions: Array
    """(grid, strand states, strand states)"""


class State(NamedTuple):
    locus: Array
    """(markers,) int32: where each marker sits."""
    paths: Array
    """(loci, individuals) int8: the inherited states."""
    fraction: Array
    """(strands, loci): the recombination fraction of each gap."""
    transitions: Array
    """(loci, states, states): the transition across each gap, kept in step with `fraction`."""
    error: Array
    """(markers,): miscoding rates."""
    gap_prior: Array
    """(strands, 2): log mean and log shape of the distribution of `fraction`."""
    error_prior: Array
    """(2,): log mean and log shape of the distribution of `error`."""


def noise(key: Array, shape: tuple[int, ...]) -> Array:
    """A few uniforms.

    The remainder changes none. It keeps XLA from compiling the whole generator into every operation that reads one,
    which doubles the size of a program on the CPU, where an optimization barrier is ignored.
    """
    return jax.lax.rem(jax.random.uniform(key, shape), jnp.float32(1))


def real(count: Array, size: int) -> Array:
    """Which of `size` entries are not padding."""
    return jnp.arange(size) < count


def real_gaps(group: Group, size: int) -> Array:
    return real(group.loci, size) & (jnp.arange(size) > 0)


def quantised(values: Array) -> Array:
    return jnp.round(values / QUANTUM) * QUANTUM


def miscoded(share: Array, error: Array, classes: Array) -> Array:
    """The likelihood of a genotype whose evidence has this share, once miscoding is allowed for."""
    other = error / (classes - 1)
    return other + (1 - error - other) * share


def log_odds(group: Group, error: Array) -> Array:
    """(markers, states - 1, individuals): each call's log-likelihood in each state, less that in state 0."""
    likelihood = miscoded(group.evidence, error[:, None], group.classes[:, None]) + 1e-30
    return quantised(jnp.stack([jnp.log(plane / likelihood[0]) for plane in likelihood[1:]], 1))


def strand_states(paths: Array, strands: int) -> Array:
    """(strands, ...): an outbred state holds the mother's strand in its high bit and the father's in its low bit."""
    return paths[None] if strands == 1 else jnp.stack([paths >> 1, paths & 1])
