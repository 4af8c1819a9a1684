"""Rates on a grid, under a prior that is itself learned: recombination fractions, and miscoding.

Both follow a gamma distribution of unknown mean and shape, mixed with a little mass over the whole grid, so that one
wide gap or one bad marker need not resemble the rest.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmap.sampler.placement import pick, relative
from jaxmap.sampler.state import HIGHEST, IMPOSSIBLE


def grid(size: int, smallest: float = 2e-6, largest: float = 0.49) -> np.ndarray:
    """Geometric among small rates and even in the square root among large ones, as a count's precision is."""
    knee = 0.1
    low, high = np.log(np.expm1(np.sqrt([smallest, largest]) / knee))
    return (knee * np.log1p(np.exp(np.linspace(low, high, size)))) ** 2


GRID = grid(48)
COARSE_UP_TO = 800  # meioses, at which a step of that grid is 1.2 standard errors of a gap
OUTLIERS = 0.01
LOG_MEAN_RANGE = (np.log(1e-5), np.log(0.3))
# Centre and sd of the normal log mean, cut off at that range. A few markers cannot tell miscoding from distance, and
# then the map rests on this: miscoding is mostly between 0.03% and 10%, while gaps can be of any size.
GAP_LOG_MEAN, ERROR_LOG_MEAN = (np.log(0.02), 5.0), (np.log(0.005), 1.5)
SHARED_LOG_MEAN = (np.log(0.001), 2.0)
LOG_SHAPE_SD = 1.0  # the log shape is normal around 0
_CANDIDATES = 8
PER_LINE = 5  # uniforms


def prior_weights(prior: Array, size: int = len(GRID)) -> Array:
    """(..., 2) log mean and log shape → (..., grid) probabilities."""
    mean, shape = jnp.exp(prior[..., :1]), jnp.exp(prior[..., 1:])
    rates = grid(size)
    log_grid, log_width = np.log(rates).astype(np.float32), np.log(np.gradient(rates)).astype(np.float32)
    gamma = relative((shape - 1) * log_grid - shape * rates.astype(np.float32) / mean + log_width)
    return (1 - OUTLIERS) * gamma / gamma.sum(-1, keepdims=True) + OUTLIERS / size


def draw_rates(
    uniforms: Array, log_likelihood: Array, counted: Array, prior: Array, log_mean: tuple[float, float] | Array
) -> tuple[Array, Array]:
    """Draw the prior with the rates summed out, then each rate's place on the grid.

    The prior is chosen among evenly spaced candidates on a random line through its present value, which is a Gibbs
    step because that value is equally likely to be any one of them.
    """
    likelihood, points = relative(log_likelihood), log_likelihood.shape[-1]

    def step(prior: Array, line: Array) -> tuple[Array, None]:
        size, mean_part, shape_part, own, choice = line
        stride = 0.03 * 30**size * jnp.stack([2 * mean_part - 1, 4 * shape_part - 2])
        candidates = prior + (jnp.arange(_CANDIDATES) - jnp.floor(own * _CANDIDATES))[:, None] * stride
        marginals = jnp.log(jnp.matmul(likelihood, prior_weights(candidates, points).T, precision=HIGHEST))
        log_posterior = jnp.matmul(counted.astype(jnp.float32), marginals, precision=HIGHEST)
        log_posterior -= (
            ((candidates[:, 0] - log_mean[0]) / log_mean[1]) ** 2 + (candidates[:, 1] / LOG_SHAPE_SD) ** 2
        ) / 2
        allowed = (candidates[:, 0] >= LOG_MEAN_RANGE[0]) & (candidates[:, 0] <= LOG_MEAN_RANGE[1])
        return candidates[pick(relative(jnp.where(allowed, log_posterior, IMPOSSIBLE)), choice)], None

    lines, own = uniforms[: -len(likelihood)].reshape(-1, PER_LINE), uniforms[-len(likelihood) :]
    prior, _ = jax.lax.scan(step, prior, lines)
    return prior, pick(likelihood * prior_weights(prior, points), own)
