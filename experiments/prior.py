"""Data sets drawn from the default model itself, on which the sampler must be exactly calibrated."""

from __future__ import annotations

from typing import Annotated, NamedTuple

import jax
import numpy as np
from scipy.special import softmax
from scipy.stats import truncnorm

from jaxmap.genetics.alleles import inbred_alleles
from jaxmap.genetics.crosses import Cross, cross_named
from jaxmap.genetics.miscoding import LEVELS, TYPICAL
from jaxmap.genetics.outbred import OUTBRED
from jaxmap.inference.draws import state_type
from jaxmap.inference.shapes import Shape
from jaxmap.inference.start import inheritance_of
from jaxmap.sampler.beliefs import combined
from jaxmap.sampler.rates import (
    ERROR_LOG_MEAN,
    GAP_LOG_MEAN,
    GRID,
    LOG_MEAN_RANGE,
    LOG_SHAPE_SD,
    SHARED_LOG_MEAN,
    grid,
    prior_weights,
)
from jaxmap.sampler.state import IMPOSSIBLE, Group, Inheritance, State

_MISSING, _DOMINANT = 0.1, 0.2
_LEVEL_SD = 0.8  # of the log


class Design(NamedTuple):
    """A family, and the kinds of marker that it is typed with."""

    cross: Cross
    inheritance: Inheritance
    genotype: Annotated[np.ndarray, "kinds classes"]
    """What a marker shows for each class, numbered from 0."""
    allele_prior: Annotated[np.ndarray, "kinds blocks codings"]

    @property
    def knots(self) -> tuple[float, ...]:
        """Every likelihood that its calls can have."""
        counts = self.genotype.max(1) + 1
        return tuple(np.unique([0, 1, *counts, *counts / (counts - 1)]).tolist())


class Replicates(NamedTuple):
    """Both have a leading axis of replicates. Each state is an exact draw from the posterior of its group."""

    state: State
    group: Group


def design_named(name: str) -> Design:
    """That of one of jaxmap's crosses, from the tables that a fit uses."""
    cross = cross_named(name)
    alleles = OUTBRED if cross.is_outbred else inbred_alleles(cross)
    calls = alleles.of_calls.swapaxes(0, 1)
    first_alike = (calls[:, :, None] == calls[:, None]).all(3).argmax(2)
    genotype = np.array([np.unique(row, return_inverse=True)[1] for row in first_alike])
    prior = np.maximum(alleles.log_prior(np.arange(len(calls)), None, None), IMPOSSIBLE)
    return Design(cross, inheritance_of(alleles), np.minimum(genotype, alleles.genotypes[:, None] - 1), prior[:, None])


def categorical(rng: np.random.Generator, weights: np.ndarray, draws: int | None = None) -> np.ndarray:
    """One draw for each row of weights, or `draws` of them along a new last axis."""
    running = weights.cumsum(-1, dtype=float)[..., None, :]
    targets = rng.random((*weights.shape[:-1], draws or 1, 1)) * running[..., -1:]
    drawn = (running <= targets).sum(-1)
    return drawn if draws else drawn[..., 0]


def _rates(
    rng: np.random.Generator,
    batch: tuple[int, ...],
    count: int,
    belief: tuple[float, float],
    limits: tuple[float, float],
    points: int = len(GRID),
) -> tuple[np.ndarray, np.ndarray]:
    log_mean = truncnorm(*(np.subtract(limits, belief[0]) / belief[1]), *belief).rvs(batch, rng)
    prior = np.stack([log_mean, rng.normal(0, LOG_SHAPE_SD, batch)], -1).astype(np.float32)
    return prior, grid(points)[
        categorical(rng, np.asarray(jax.jit(prior_weights, static_argnums=1)(prior, points)), count)
    ]


def _paths(
    rng: np.random.Generator, steps: Annotated[np.ndarray, "replicates strands loci from to"], individuals: int
) -> Annotated[np.ndarray, "replicates loci individuals"]:
    count, strands, loci, size, _ = steps.shape
    rows, paths = np.arange(count)[:, None], np.zeros((count, loci, individuals), int)
    for strand in range(strands):
        now = np.zeros((count, individuals), int)
        for place in range(loci):
            now = categorical(rng, steps[rows, strand, place, now])
            paths[:, place] = size * paths[:, place] + now
    return paths


def _miscoded(
    rng: np.random.Generator,
    right: Annotated[np.ndarray, "replicates rows individuals"],
    options: np.ndarray | int,
    at_random: Annotated[np.ndarray, "replicates rows"],
    level: Annotated[np.ndarray, "replicates individuals"],
) -> np.ndarray:
    odds = (at_random / (1 - at_random))[..., None] * LEVELS[level][:, None]
    return np.where(rng.random(right.shape) < odds / (1 + odds), rng.integers(options, size=right.shape), right)


def _likelihood(
    rng: np.random.Generator,
    called: Annotated[np.ndarray, "replicates markers individuals"],
    genotype: Annotated[np.ndarray, "replicates markers classes"],
    present: np.ndarray,
) -> Annotated[np.ndarray, "replicates classes markers individuals"]:
    counts, implied = genotype.max(-1, keepdims=True) + 1, np.moveaxis(genotype, -1, 0)[..., None]
    # A dominant marker tells only whether the genotype is the first.
    merged = (rng.random(counts.shape) < _DOMINANT) & (called > 0)
    missing = ~present | (rng.random(called.shape) < _MISSING)
    likelihood = np.where(missing, 1, counts * np.where(merged, (implied > 0) / (counts - 1), implied == called))
    return np.moveaxis(likelihood, 0, 1)


def from_prior(
    rng: np.random.Generator,
    design: Design,
    shape: Shape,
    sizes: np.ndarray,
    log_gap: tuple[float, float] = LOG_MEAN_RANGE,
    log_error: tuple[float, float] = LOG_MEAN_RANGE,
    log_shared: tuple[float, float] | None = LOG_MEAN_RANGE,
    levels: bool = True,
    tilt: float = 0.0,
) -> Replicates:
    """Draw states, and calls from them, padded to `shape`.

    Args:
        sizes: (replicates, 3) numbers of real markers, individuals and loci.
        log_gap: The range of the gaps' log mean. A narrower one suits only kernels that leave that mean alone.
        log_error: Likewise for miscoding.
        log_shared: Likewise for the errors that markers share, or None for the model without them.
        levels: Whether individuals differ in miscoding.
        tilt: The sd of noise in the log priors of alleles and levels, so that no symmetry hides a fault.
    """
    cross, count, rows = design.cross, len(sizes), np.arange(len(sizes))[:, None]
    markers, individuals, loci = (np.arange(size) < real[:, None] for size, real in zip(shape, sizes.T, strict=True))
    maps, points = len(cross.map_names), len(design.inheritance.transitions)
    gap_prior, fraction = _rates(rng, (count, maps), shape.loci, GAP_LOG_MEAN, log_gap, points)
    error_prior, error = _rates(rng, (count,), shape.markers, ERROR_LOG_MEAN, log_error)
    shared_prior, shared = _rates(rng, (count,), shape.loci, SHARED_LOG_MEAN, log_shared or LOG_MEAN_RANGE)
    # The grid is of wrong calls between two genotypes, and twice as many calls are random.
    at_random, shared = 2 * error, 2 * shared * bool(log_shared)

    kind = rng.integers(len(design.genotype), size=markers.shape)
    genotype, allele_prior = design.genotype[kind], design.allele_prior[kind]
    allele_prior = allele_prior + rng.normal(0, tilt, allele_prior.shape)
    level_prior = rng.normal(-((np.log(LEVELS) / _LEVEL_SD) ** 2) / 2, tilt, (*individuals.shape, len(LEVELS)))
    coding, level = (categorical(rng, softmax(prior, -1)) for prior in (allele_prior, level_prior))
    level = np.where(levels, level, TYPICAL)

    linked = (loci & (np.arange(shape.loci) > 0))[:, None]
    steps = np.where(linked[..., None, None], cross.transition(fraction[:, cross.follows.argmax(1)]), cross.start)
    paths = _paths(rng, steps, shape.individuals)
    shown = _miscoded(rng, paths, cross.states, shared, level)
    locus = categorical(rng, rng.gamma(0.5, size=loci.shape) * loci, shape.markers)
    classes = design.inheritance.classes[np.arange(coding.shape[-1]), coding].sum(2)
    right = np.take_along_axis(np.take_along_axis(genotype, classes, -1), shown[rows, locus], -1)
    counts = genotype.max(-1) + 1
    called = _miscoded(rng, right, counts[..., None], at_random, level)
    likelihood = _likelihood(rng, called, genotype, markers[..., None] & individuals[:, None])

    transitions = combined(steps.swapaxes(0, 1).reshape(cross.strands, -1, *steps.shape[-2:]))
    state = State(
        locus=locus,
        paths=paths.astype(state_type(cross)),
        fraction=np.where(linked, fraction, 0.5),
        transitions=transitions.reshape(count, shape.loci, *transitions.shape[1:]),
        error=at_random * (counts - 1) / counts,
        gap_prior=gap_prior,
        error_prior=error_prior,
        coding=coding,
        level=level,
        shown=shown.astype(state_type(cross)),
        shared=shared,
        shared_prior=shared_prior,
    )
    group = Group(
        likelihood, counts.astype(float), allele_prior, level_prior, np.tile(ERROR_LOG_MEAN, (count, 1)), *sizes.T
    )
    return jax.tree.map(
        lambda leaf: leaf.astype(f"{leaf.dtype.kind}{min(leaf.itemsize, 4)}", order="C"), Replicates(state, group)
    )
