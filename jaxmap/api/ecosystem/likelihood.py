"""The likelihood of a fixed order through the forward algorithm, and its maximum."""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmap.api.ecosystem.model import Model, map_function_named
from jaxmap.errors import InputError
from jaxmap.genetics.crosses import Cross
from jaxmap.genetics.miscoding import chance_of_random, miscoded
from jaxmap.sampler.beliefs import Belief, advance, as_belief, combined
from jaxmap.sampler.state import by_state

LEAST_FRACTION = 1e-9  # smaller ones count as this, which keeps every path possible
_LOG_FRACTIONS = np.linspace(np.log(LEAST_FRACTION), np.log(0.5), 2000)
_TOLERANCE = 1e-4  # on the gradient, in log-likelihood for each standard error, roughly
_MOST_STEPS = 2000


class Maximum(NamedTuple):
    fraction: np.ndarray
    """(strands, markers - 1): θ for one meiosis. An outbred family has a row for the mother and one for the father."""
    cm: np.ndarray
    """(strands, markers): the sums of the intervals."""
    error: float
    """π, shared by all markers."""
    log_likelihood: float
    converged: bool


@cache
def _spline(cross: Cross) -> np.ndarray:
    """(4, pieces, states, states) coefficients of the log transition, which is nearly straight in log θ."""
    from scipy.interpolate import CubicSpline

    return CubicSpline(_LOG_FRACTIONS, np.log(cross.transition(np.exp(_LOG_FRACTIONS)))).c


def transition(cross: Cross, fraction: Array) -> Array:
    """`cross.transition` as a differentiable JAX function, by a spline through its values."""
    knots = jnp.asarray(_LOG_FRACTIONS, fraction.dtype)
    log_fraction = jnp.log(jnp.maximum(fraction, LEAST_FRACTION))
    piece = jnp.clip(((log_fraction - knots[0]) / np.diff(_LOG_FRACTIONS)[0]).astype(int), 0, len(knots) - 2)
    offset = (log_fraction - knots[piece])[..., None, None]
    cubic, square, slope, level = jnp.asarray(_spline(cross), fraction.dtype)[:, piece]
    return jnp.exp(((cubic * offset + square) * offset + slope) * offset + level)


def log_likelihood(model: Model, fraction: ArrayLike, error: ArrayLike) -> Array:
    """The log probability of the calls with the markers in the model's order. It is pure and differentiable.

    Reads and genotype likelihoods leave a constant undetermined.

    Args:
        fraction: θ between neighbours; it is broadcast to (strands, markers - 1).
        error: π, for all markers or for each.
    """
    cross, dtype = model.cross, jnp.result_type(float)
    likelihood = jnp.asarray(by_state(model.start, model.group, model.inheritance), dtype)
    genotypes, (_, markers, individuals) = jnp.asarray(model.group.genotypes, dtype)[:, None], likelihood.shape
    fraction = jnp.broadcast_to(jnp.asarray(fraction, dtype), (len(cross.map_names), markers - 1))
    first = jnp.broadcast_to(jnp.asarray(cross.start, dtype), (cross.strands, 1, *[len(cross.start)] * 2))
    steps = combined(jnp.concatenate([first, transition(cross, fraction[cross.follows.argmax(1)])], 1))
    # The probability of a call that allows several genotypes is the sum over them.
    at_random = chance_of_random(jnp.broadcast_to(jnp.asarray(error, dtype), markers)[:, None], genotypes)
    emission = as_belief(miscoded(likelihood, at_random[None]) / jnp.maximum(likelihood.max(0), 1)[None])

    def forward(belief: Belief, marker: tuple[Array, Belief]) -> tuple[Belief, Array]:
        belief, total = advance(belief, *marker)
        return belief, jnp.log(total).sum()

    return lax.scan(
        forward, as_belief(jnp.full((cross.states, individuals), 1 / cross.states, dtype)), (steps, emission)
    )[1].sum()


def _rate(angle: Array) -> Array:
    """A count is about equally precise at every angle, and a maximum at 0 or 1/2 is an ordinary stationary point."""
    return LEAST_FRACTION + (0.5 - LEAST_FRACTION) * jnp.sin(angle) ** 2


@jax.jit
def _climb(model: Model, angles: tuple[Array, Array], error: Array) -> tuple[Array, Array, Array, Array]:
    """L-BFGS from these angles of θ and π. An `error` of NaN is estimated."""
    import optax

    # With these units the curvature is near 1 in every direction.
    individuals, markers = model.group.individuals, model.group.markers
    units = jnp.sqrt(2.0 * individuals), jnp.sqrt(2.0 * individuals) * jnp.sqrt(1.0 * markers)

    def rates(point: tuple[Array, ...]) -> tuple[Array, Array]:
        return _rate(point[0] / units[0]), jnp.where(jnp.isnan(error), _rate(point[1] / units[1]), error)

    def loss(point: tuple[Array, ...]) -> Array:
        return -log_likelihood(model, *rates(point))

    def improve(carry: tuple[Any, Any]) -> tuple[Any, Any]:
        point, memory = carry
        value, gradient = optax.value_and_grad_from_state(loss)(point, state=memory)
        updates, memory = solver.update(gradient, memory, point, value=value, grad=gradient, value_fn=loss)
        return optax.apply_updates(point, updates), memory

    def steepness(memory: Any) -> Array:
        return optax.tree.norm(optax.tree.get(memory, "grad"), ord="inf")

    def is_climbing(carry: tuple[Any, Any]) -> Array:
        count = optax.tree.get(carry[1], "count")
        return (count == 0) | ((count < _MOST_STEPS) & (steepness(carry[1]) > _TOLERANCE))

    solver, start = optax.lbfgs(memory_size=20), (angles[0] * units[0], angles[1] * units[1])
    point, memory = lax.while_loop(is_climbing, improve, (start, solver.init(start)))
    return *rates(point), -optax.tree.get(memory, "value"), steepness(memory) <= _TOLERANCE


def maximum_likelihood(model: Model, error: float | None = None, map_function: str = "haldane") -> Maximum:
    """The θ, and π unless `error` fixes it, that make the calls likeliest with the markers in the model's order.

    Args:
        model: What `jaxmap.prepare` returns.
    """
    if error is not None and not 0 <= error < 0.5:
        raise InputError(f"error must be a rate from 0 to under 0.5, or None to estimate it, not {error!r}.")
    to_cm = map_function_named(map_function)
    angles = np.full((len(model.cross.map_names), len(model.called) - 1), 0.3), np.float64(0.15)
    # A line search compares log-likelihoods that differ in digits which float32 does not have.
    with jax.enable_x64(True):
        fraction, rate, value, converged = jax.device_get(
            _climb(model, angles, np.float64(np.nan if error is None else error))
        )
    cm = np.pad(to_cm(np.minimum(fraction, 0.5 - LEAST_FRACTION)).cumsum(1), ((0, 0), (1, 0)))
    return Maximum(fraction, cm, float(rate), float(value), bool(converged))
