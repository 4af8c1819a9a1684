"""Iterations and effective samples for each CPU second, beside the paper's one-site Gibbs scheme.

That scheme is compiled and batched as the sampler is, and shares its Beta draws and its corrected move on the
order, of which it tries one in each iteration.
"""

import time
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from experiments.common import show
from experiments.rosa2002.common import EXAMPLE_1, EXAMPLE_2, chains_for, simulated, traced
from jaxmap.inference.convergence import r_hat_and_ess
from jaxmap.inference.orders import numbered_orders
from jaxmap.inference.rosa.sampling import lengths_of
from jaxmap.sampler import pinned

CASES = {
    "Example 1": (300, EXAMPLE_1, 0.02, 0.03),
    "Example 2": (300, EXAMPLE_2, 0.05),
    "5 markers, θ = 0.01": (300, [0.01] * 4, 0.02),
    "10 markers, θ = 0.01": (300, [0.01] * 9, 0.02),
}
CHAINS, ITERATIONS = 4, 120_000


def one_site_paths(key, state, group):
    """Each genotype given its neighbours: the even loci, which do not touch, and then the odd."""
    emission, uniforms = pinned.emission_of(state, group), jax.random.uniform(key, state.paths.shape)
    odds = ((1 - state.fraction) / state.fraction).T  # gap 0 joins nothing, and its odds are even

    def half(parity, paths):
        before = jnp.where(jnp.roll(paths, 1, 0) == 1, odds, 1 / odds)
        after = jnp.roll(jnp.where(paths == 1, odds, 1 / odds), -1, 0)
        weight = emission[1] * before * after
        drawn = (uniforms * (weight + emission[0]) < weight).astype(jnp.int8)
        return jnp.where(jnp.arange(len(paths))[:, None] % 2 == parity, drawn, paths)

    return state._replace(paths=jax.lax.fori_loop(0, 2, half, state.paths))


def run_one_site(key, state, group, _, priors, plan):
    """In the place of `run_pinned`. It keeps no states, and counts nothing as accepted."""

    def step(state, key):
        keys = jax.random.split(key, 3)
        state, _ = pinned.move_order(keys[1], one_site_paths(keys[0], state, group), priors, 1)
        state, _ = pinned.draw_rates(keys[2], state, group, priors)
        return state, pinned.Trace(pinned.order_of(state).astype(jnp.int8), state.fraction[0, 1:], state.error[0], 0)

    state, trace = jax.lax.scan(step, state, jax.random.split(key, plan.sweeps * plan.iterations))
    return state, (None, trace, jnp.zeros(1))


def measured(calls, program):
    chains = [replace(chain, program=program) for chain in chains_for([calls] * CHAINS, 0)]
    traced(chains, CHAINS * 2000)
    start = time.process_time()
    trace = traced(chains, ITERATIONS)
    seconds = time.process_time() - start
    is_best = numbered_orders(trace.order.reshape(ITERATIONS, -1))[0].reshape(CHAINS, -1) == 0
    watched = {"π": trace.error, "length": lengths_of(trace), "best order": is_best}
    rates = {name: r_hat_and_ess(values.astype(float))[1] / seconds for name, values in watched.items()}
    return {"s for 61,000": seconds * 61_000 / ITERATIONS, **rates, "P(best)": is_best.mean()}


def main():
    rows = []
    for seed, (name, case) in enumerate(CASES.items()):
        calls = simulated(np.random.default_rng([4, seed]), *case)
        for scheme, program in (("jaxmap", pinned.run_pinned), ("one site", run_one_site)):
            rows.append({"case": name, "scheme": scheme, **measured(calls, program)})
    show("Effective samples for each CPU second", rows, 2)


if __name__ == "__main__":
    main()
