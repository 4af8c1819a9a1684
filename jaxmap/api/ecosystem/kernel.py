"""The sampler as a kernel for `numpyro.infer.MCMC`."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
from jax import Array
from numpyro.infer.mcmc import MCMCKernel
from numpyro.util import is_prng_key

from jaxmap.api.ecosystem.model import Model, miscoding
from jaxmap.api.ecosystem.steps import init, step
from jaxmap.errors import InputError
from jaxmap.sampler.state import State


class KernelState(NamedTuple):
    z: dict[str, Array]
    """What `MCMC.get_samples` returns."""
    state: State
    """All of the chain's state. Keep it with `extra_fields=["state"]`."""
    rng_key: Array


def _recorded(key: Array, state: State, model: Model) -> KernelState:
    sites = {
        "locus": state.locus,
        "fraction": state.fraction[:, 1:],
        "error": state.error,
        "miscoding": miscoding(state, model),
    }
    return KernelState(sites, state, key)


@jax.jit
def _begin(key: Array, model: Model) -> KernelState:
    onward, key = jax.random.split(key)
    return _recorded(onward, init(key, model), model)


def _advance(last: KernelState, model: Model) -> KernelState:
    onward, key = jax.random.split(last.rng_key)
    return _recorded(onward, step(key, last.state, model), model)


class MapKernel(MCMCKernel):
    """`MCMC(MapKernel(model), ...)` samples the model that `jaxmap.prepare` returns. Warm-up adapts nothing."""

    sample_field = "z"
    model = None  # ArviZ asks every kernel for its NumPyro model

    def __init__(self, model: Model) -> None:
        self._map = model

    def init(self, rng_key: Array, num_warmup: int, init_params: Any, model_args: Any, model_kwargs: Any) -> Any:
        if init_params is not None or model_args or model_kwargs:
            raise InputError("The model holds the data and the start. Give MCMC.run no arguments and no init_params.")
        return (_begin if is_prng_key(rng_key) else jax.vmap(_begin, (0, None)))(rng_key, self._map)

    def sample(self, state: KernelState, model_args: Any, model_kwargs: Any) -> KernelState:
        # Vectorized chains arrive as one state with a leading axis.
        return (_advance if is_prng_key(state.rng_key) else jax.vmap(_advance, (0, None)))(state, self._map)
