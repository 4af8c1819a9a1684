"""Data sets drawn from the default model itself, on which the sampler must be exactly calibrated."""

from __future__ import annotations

from typing import NamedTuple

import jax
import numpy as np
from scipy.stats import truncnorm

from jaxmap.genetics.crosses import Cross
from jaxmap.inference.shapes import Shape
from jaxmap.sampler.rates import ERROR_LOG_MEAN, GAP_LOG_MEAN, GRID, LOG_MEAN_RANGE, LOG_SHAPE_SD, prior_weights
from jaxmap.sampler.state import Group, State

KNOTS = (0.0, 1 / 4, 1 / 3, 1 / 2, 1.0)  # every share that these calls can have
_MISSING, _DOMINANT = 0.1, 0.2
# The class that each state implies: abxcd, lmxll, nnxnp, and hkxhk in two phases.
_OUTBRED = np.array([[0, 1, 2, 3], [0, 0, 1, 1], [0, 1, 0, 1], [0, 1, 1, 2], [1, 0, 2, 1]])


class Replicates(NamedTuple):
    """Both have a leading axis of replicates. Each state is an exact draw from the posterior of its group."""

    state: State
    group: Group


def _categorical(rng: np.random.Generator, weights: np.ndarray, draws: int | None = None) -> np.ndarray:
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
) -> tuple[np.ndarray, np.ndarray]:
    log_mean = truncnorm(*(np.subtract(limits, belief[0]) / belief[1]), *belief).rvs(batch, rng)
    prior = np.stack([log_mean, rng.normal(0, LOG_SHAPE_SD, batch)], -1).astype(np.float32)
    return prior, GRID[_categorical(rng, np.asarray(jax.jit(prior_weights)(prior)), count)]


def _evidence(
    rng: np.random.Generator, inherited: np.ndarray, error: np.ndarray, present: np.ndarray, cross: Cross
) -> tuple[np.ndarray, np.ndarray]:
    """Shares and classes, from (replicates, markers, individuals) states."""
    codings = _OUTBRED if cross.strands == 2 else np.arange(cross.states)[None]
    coding = codings[rng.integers(len(codings), size=error.shape)]
    classes = coding.max(-1, keepdims=True) + 1
    wrong = rng.random(inherited.shape) < error[..., None]
    shown = (np.take_along_axis(coding, inherited, -1) + wrong * rng.integers(1, classes, inherited.shape)) % classes
    # A dominant marker tells only whether the class is the first.
    dominant = rng.random(classes.shape) < _DOMINANT
    merged, missing = dominant & (shown > 0), ~present | (rng.random(shown.shape) < _MISSING)
    implied = np.moveaxis(coding, -1, 0)[..., None]
    shares = np.where(missing, 1 / classes, np.where(merged, (implied > 0) / (classes - 1), implied == shown))
    return np.moveaxis(shares, 0, 1).astype(np.float32), classes[..., 0].astype(np.float32)


def from_prior(
    rng: np.random.Generator,
    cross: Cross,
    shape: Shape,
    sizes: np.ndarray,
    log_gap: tuple[float, float] = LOG_MEAN_RANGE,
    log_error: tuple[float, float] = LOG_MEAN_RANGE,
) -> Replicates:
    """Draw states, and calls from them, padded to `shape`.

    Args:
        sizes: (replicates, 3) numbers of real markers, individuals and loci.
        log_gap: The range of the gaps' log mean. A narrower one suits only kernels that leave that mean alone.
        log_error: Likewise for miscoding.
    """
    count, rows = len(sizes), np.arange(len(sizes))[:, None]
    markers, individuals, loci = (np.arange(size) < real[:, None] for size, real in zip(shape, sizes.T, strict=True))
    gap_prior, fraction = _rates(rng, (count, cross.strands), shape.loci, GAP_LOG_MEAN, log_gap)
    error_prior, error = _rates(rng, (count,), shape.markers, ERROR_LOG_MEAN, log_error)
    linked = (loci & (np.arange(shape.loci) > 0))[:, None]
    by_strand = np.where(linked[..., None, None], cross.transition(fraction), cross.start)
    transitions = by_strand[:, 0]
    if cross.strands == 2:
        transitions = np.einsum("rsab,rscd->rsacbd", transitions, by_strand[:, 1]).reshape(count, -1, 4, 4)

    paths = np.zeros((count, shape.loci, shape.individuals), np.int8)
    for place in range(shape.loci):
        paths[:, place] = _categorical(rng, transitions[rows, place, paths[:, place - 1]])
    locus = _categorical(rng, rng.gamma(0.5, size=loci.shape) * loci, shape.markers)
    present = markers[..., None] & individuals[:, None]
    evidence, classes = _evidence(rng, paths[rows, locus].astype(int), error, present, cross)
    fraction = np.where(linked, fraction, 0.5)
    floats = (array.astype(np.float32) for array in (fraction, transitions, error, gap_prior, error_prior))
    state = State._make([locus.astype(np.int32), paths, *floats])
    return Replicates(state, Group._make([evidence, classes, *sizes.T.astype(np.int32)]))
