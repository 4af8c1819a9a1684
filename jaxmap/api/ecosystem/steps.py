"""The sampler as two pure functions. They are not jitted, so that callers can compose them as they like."""

from __future__ import annotations

from contextlib import ExitStack

import jax
from jax import Array

from jaxmap.api.ecosystem.model import Model
from jaxmap.sampler.paths import draw_paths, emissions
from jaxmap.sampler.state import State, by_state, log_odds
from jaxmap.sampler.sweep import CYCLE, Heat, sweep


def _sampler_settings() -> ExitStack:
    """The kernels are written for float32 and NumPy's broadcasting, whatever the caller has configured."""
    stack = ExitStack()
    for setting in (jax.enable_x64(False), jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard")):
        stack.enter_context(setting)
    return stack


def init(key: Array, model: Model) -> State:
    """A first state: the model's starting map, with inherited states drawn to suit it."""
    start = model.start
    with _sampler_settings():
        odds = log_odds(by_state(start, model.group, model.inheritance), start, model.group)
        return draw_paths(key, start, emissions(odds, start.locus, len(start.paths)))[0]


def step(key: Array, state: State, model: Model) -> State:
    """One cycle of sweeps, in which every kernel runs. It leaves the posterior invariant."""

    def swept(number: Array, state: State) -> State:
        return sweep(
            jax.random.fold_in(key, number), state, model.group, model.inheritance, model.plan, Heat(), number
        )[0]

    with _sampler_settings():
        return jax.lax.fori_loop(0, CYCLE, swept, state)
