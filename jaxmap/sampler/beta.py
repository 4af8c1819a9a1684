"""Exact draws from a Beta distribution cut off at one half.

Redrawing until a value falls below the cut would never end for a marker of the wrong phase, whose mass is all above
it. But the density of the logit is log-concave for any shapes, so a flat top with two exponential tails covers it.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
from jax import Array, lax

SMALLEST = 1e-12  # keeps the filter's products within float32
_CANDIDATES = 6  # about four in five are accepted, so a second pass is rare
_LARGEST = 0.4999999  # under one half in float32
_MOST_PASSES = 100  # so that NaN shapes give NaN, not an endless loop


def _attempt(uniforms: Array, a: Array, b: Array) -> Array:
    """Logits from (2, candidates, ...) uniforms, or NaN where every candidate is rejected."""
    top = jnp.minimum(a / (a + b), 0.5)
    mode = jnp.log(top / (1 - top))

    def log_density(offset: Array) -> Array:
        return a * offset - (a + b) * jnp.log1p(top * jnp.expm1(offset))

    def slope(offset: Array) -> Array:
        return a - (a + b) / (1 + (1 - top) / top * jnp.exp(-offset))

    # The tails are tangents, taken about where the density has fallen by a factor of e.
    width = 1 / (jnp.sqrt((a + b) * top * (1 - top) / 2) + jnp.maximum(a - b, 0) / 2)
    left, right = -jnp.maximum(width, 1 / a), jnp.minimum(width, jnp.log1p(width) + width / (1 + width))
    rise, fall = slope(left), jnp.maximum(-slope(right), 1e-6)
    start = left - log_density(left) / rise
    end = jnp.where(right < -mode, right + log_density(right) / fall, -mode)
    beyond = jnp.where(right < -mode, 1 / fall, 0)

    # One uniform picks a point by area: below 0 in the left tail, then the flat top, and `past` it the right tail.
    along = (1 - uniforms[0]) * (1 / rise + end - start + beyond) - 1 / rise
    past = along - (end - start)
    envelope = jnp.log(jnp.where(along < 0, 1 + along * rise, jnp.where(past > 0, 1 - past * fall, 1)))
    offset = jnp.where(along < 0, start + envelope / rise, jnp.where(past > 0, end - envelope / fall, start + along))
    accepted = (mode + offset <= 0) & (jnp.log1p(-uniforms[1]) + envelope < log_density(offset))
    chosen = jnp.full(a.shape, jnp.nan, a.dtype)
    for candidate, is_accepted in zip(offset, accepted, strict=True):
        chosen = jnp.where(is_accepted, candidate, chosen)
    return mode + chosen


def truncated_beta(key: Array, a: Array, b: Array) -> Array:
    """One draw on (0, 1/2) for each pair of shapes."""

    def unfinished(carry: tuple[Array, Array]) -> Array:
        return jnp.isnan(carry[1]).any() & (carry[0] < _MOST_PASSES)

    def again(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        count, logit = carry
        uniforms = jax.random.uniform(jax.random.fold_in(key, count), (2, _CANDIDATES, *a.shape), a.dtype)
        return count + 1, jnp.where(jnp.isnan(logit), _attempt(uniforms, a, b), logit)

    logit = lax.while_loop(unfinished, again, (jnp.int32(0), jnp.full(a.shape, jnp.nan, a.dtype)))[1]
    return jnp.clip(jax.nn.sigmoid(logit), SMALLEST, _LARGEST)
