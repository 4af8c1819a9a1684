"""The sampler as two pure functions. They are not jitted, so that callers can compose them as they like."""

from __future__ import annotations

from contextlib import ExitStack

import jax
from jax import Array

from jaxmap.api.ecosystem.model import Model
from jaxmap.sampler.paths import draw_paths, emissions
from jaxmap.sampler.state import State, log_odds
from jaxmap.sampler.sweep import Heat, sweep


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
        return draw_paths(key, start, emissions(log_odds(model.group, start.error), start.locus, len(start.paths)))


def step(key: Array, state: State, model: Model) -> State:
    """One sweep of every kernel. It leaves the posterior invariant."""
    with _sampler_settings():
        return sweep(key, state, model.group, model.inheritance, model.plan, Heat())
