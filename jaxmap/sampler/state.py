"""What the chain conditions on, and what it moves.

The chain runs over a row of latent loci. Each marker sits at one locus, and each individual has one inherited state
at each locus. Gap s lies between loci s - 1 and s, so gap 0 and the gaps of padding loci join nothing.

A state is that of one or more independent *strands*, such as the mother's gamete and the father's, with the first
strand as its leading digit.
"""

from __future__ import annotations

from typing import Annotated, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from jaxmap.genetics.miscoding import LEVELS, chance_of_random, miscoded

# Sums of multiples of this are exact in float32, so they do not depend on the order in which a GPU adds them.
QUANTUM = 2.0**-10
HIGHEST = jax.lax.Precision.HIGHEST
IMPOSSIBLE = -1e30  # as a log weight
ALWAYS = 1.0  # what a draw from a conditional accepts
T = TypeVar("T")


class Group(NamedTuple):
    """One linkage group, padded to a compiled shape. Real markers, individuals and loci come first."""

    likelihood: Annotated[Array, "classes markers individuals"]
    """Of each call for each class that can be observed, scaled as `genetics.miscoding` says."""
    genotypes: Annotated[Array, "markers"]
    """How many a marker can show."""
    allele_prior: Annotated[Array, "markers blocks codings"]
    """Log weights."""
    level_prior: Annotated[Array, "individuals levels"]
    """Likewise."""
    error_belief: Annotated[Array, "2"]
    """The centre and sd of the normal prior on the log of the markers' mean miscoding rate."""
    markers: Annotated[Array, ""]
    individuals: Annotated[Array, ""]
    loci: Annotated[Array, ""]


class Inheritance(NamedTuple):
    """A family's cross, tabulated on the grid of recombination fractions, and what its parents may carry.

    The parents' alleles at a marker come in *blocks* that are drawn in turn: one for each founder, say, or one for all.
    """

    start: Annotated[Array, "strand_states"]
    transitions: Annotated[Array, "grid strand_states strand_states"]
    follows: Annotated[Array, "strands maps"]
    """1 where a strand recombines as that map says."""
    classes: Annotated[Array, "blocks codings states"]
    """Summed over the blocks, the class that a state shows."""
    exchanged_states: Annotated[Array, "exchanges states"]
    """What each state is called once two homologues have changed names."""
    exchanged_codings: Annotated[Array, "exchanges blocks codings"]
    """Likewise each coding, so that every call is as likely as it was."""


class State(NamedTuple):
    locus: Annotated[Array, "markers"]
    """Where each marker sits."""
    paths: Annotated[Array, "loci individuals"]
    """The inherited states."""
    fraction: Annotated[Array, "maps loci"]
    """The recombination fraction of each gap."""
    transitions: Annotated[Array, "loci ..."]
    """Across each gap, in the form that `beliefs.combined` gives. It is kept in step with `fraction`."""
    error: Annotated[Array, "markers"]
    """Miscoding rates."""
    gap_prior: Annotated[Array, "maps 2"]
    """Log mean and log shape of the distribution of `fraction`."""
    error_prior: Annotated[Array, "2"]
    """Likewise for `error`."""
    coding: Annotated[Array, "markers blocks"]
    """The parents' alleles: each marker's segregation type and phase."""
    level: Annotated[Array, "individuals"]
    """How prone each is to miscoding, as a place in `LEVELS`."""
    shown: Annotated[Array, "loci individuals"]
    """The states that the markers see: the inherited ones, but for the errors that they share."""
    shared: Annotated[Array, "loci"]
    """How often a locus shows a random state."""
    shared_prior: Annotated[Array, "2"]


Moved = tuple[State, Array | float]


def noise(key: Array, shape: tuple[int, ...]) -> Array:
    """A few uniforms.

    The remainder changes none. It keeps XLA from compiling the whole generator into every operation that reads one,
    which doubles the size of a program on the CPU, where an optimization barrier is ignored.
    """
    return jax.lax.rem(jax.random.uniform(key, shape), jnp.float32(1))


def accepted(uniform: Array, log_ratio: Array) -> Array:
    """The Metropolis rule. One float32 uniform in eight million is 0, and its own log would accept anything."""
    return jnp.log1p(-uniform) < log_ratio


def either(condition: Array | bool, new: T, old: T) -> T:
    return jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), new, old)


def real(count: Array, size: int) -> Array:
    """Which of `size` entries are not padding."""
    return jnp.arange(size) < count


def real_gaps(group: Group, size: int) -> Array:
    return real(group.loci, size) & (jnp.arange(size) > 0)


def share_of_markers(mask: Array, group: Group) -> Array:
    return (mask & real(group.markers, len(mask))).sum(dtype=jnp.float32) / group.markers


def occupied(state: State, group: Group) -> Annotated[Array, "loci"]:
    """Whether each locus holds a marker."""
    return jnp.zeros(len(state.paths), bool).at[state.locus].max(real(group.markers, len(state.locus)))


def proneness(state: State) -> Annotated[Array, "individuals"]:
    """What each multiplies the odds of miscoding by."""
    return jnp.asarray(LEVELS)[state.level]


def quantised(values: Array) -> Array:
    return jnp.round(values / QUANTUM) * QUANTUM


def total(values: Array) -> Array:
    """The sum along the last axis. It is a matrix product, which XLA does far faster."""
    return jnp.matmul(values, jnp.ones(values.shape[-1], values.dtype), precision=HIGHEST)


def classes_of(coding: Array, inheritance: Inheritance) -> Annotated[Array, "markers states"]:
    return inheritance.classes[jnp.arange(coding.shape[1]), coding].sum(1)


def by_state(state: State, group: Group, inheritance: Inheritance) -> Annotated[Array, "states markers individuals"]:
    """The likelihood of the class that each state shows."""
    classes = classes_of(state.coding, inheritance)
    return group.likelihood.at[classes.T, jnp.arange(len(classes))].get(mode="promise_in_bounds")


def with_miscoding(likelihood: Array, state: State, group: Group) -> Annotated[Array, "... markers individuals"]:
    return miscoded(likelihood, chance_of_random(state.error, group.genotypes)[:, None], proneness(state)) + 1e-30


def log_odds(likelihood: Array, state: State, group: Group) -> Annotated[Array, "markers states-1 individuals"]:
    """From `by_state`: each call's log-likelihood in each state, less that in state 0."""
    likelihood = with_miscoding(likelihood, state, group)
    return quantised(jnp.log(likelihood[1:] / likelihood[0])).swapaxes(0, 1)


def strand_states(paths: Array, inheritance: Inheritance) -> Annotated[Array, "strands ..."]:
    strands, size = len(inheritance.follows), len(inheritance.start)
    if strands == 1:
        return paths[None]
    units = (jnp.asarray(size**digit, paths.dtype) for digit in reversed(range(strands)))
    return jnp.stack([jax.lax.rem(jax.lax.div(paths, unit), jnp.asarray(size, paths.dtype)) for unit in units])
