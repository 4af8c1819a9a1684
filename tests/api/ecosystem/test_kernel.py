import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS

import jaxmap
from jaxmap.api.ecosystem import steps
from jaxmap.sampler.rates import GRID, LOG_MEAN_RANGE, LOG_SHAPE_SD, prior_weights
from jaxmap.sampler.sweep import CYCLE


def philox(seed):
    return jax.random.key(seed, impl="philox4x32")


@pytest.fixture(scope="module", params=["sequential", "vectorized"])
def ours(request, fixed):
    options = {"num_chains": 2, "chain_method": request.param, "progress_bar": False}
    mcmc = MCMC(jaxmap.MapKernel(fixed), num_warmup=200, num_samples=1000, thinning=2, **options)
    mcmc.run(philox(0), extra_fields=["state"])
    return mcmc


def rates(name, count):
    """The default prior, with each rate's place on the grid made continuous."""
    mean = numpyro.sample(f"{name}_mean", dist.Uniform(*LOG_MEAN_RANGE))
    shape = numpyro.sample(f"{name}_shape", dist.Normal(0, LOG_SHAPE_SD))
    places = jnp.arange(len(GRID), dtype=float)
    place = numpyro.sample(f"{name}_place", dist.Uniform(0, len(GRID) - 1).expand([count]))
    numpyro.factor(f"{name}_prior", jnp.log(jnp.interp(place, places, prior_weights(jnp.stack([mean, shape])))).sum())
    return numpyro.deterministic(name, jnp.exp(jnp.interp(place, places, np.log(GRID))))


@pytest.fixture(scope="module")
def nuts(fixed):
    def model():
        numpyro.factor("calls", jaxmap.log_likelihood(fixed, rates("fraction", 4), rates("error", 5)))

    mcmc = MCMC(NUTS(model), num_warmup=200, num_samples=800, progress_bar=False)
    mcmc.run(philox(1))
    return mcmc.get_samples(group_by_chain=True)


def test_chains_differ_and_keep_the_fixed_order(ours, fixed):
    draws = ours.get_samples(group_by_chain=True)
    assert draws["fraction"].shape == (2, 500, 1, 4)
    assert (draws["fraction"][0] != draws["fraction"][1]).any()
    assert (np.asarray(draws["locus"]) == np.arange(5)).all()
    states = jax.tree.map(lambda leaf: np.asarray(leaf)[:, :10], ours.get_extra_fields(group_by_chain=True)["state"])
    np.testing.assert_allclose(jaxmap.measure(states, fixed)["miscoding"], draws["miscoding"][:, :10], rtol=1e-5)


@pytest.mark.parametrize("site", ["fraction", "error"])
def test_the_posterior_matches_nuts(ours, nuts, site):
    traces = [np.squeeze(ours.get_samples(group_by_chain=True)[site]), np.asarray(nuts[site])]
    error = np.sqrt(sum(trace.var((0, 1)) / effective_sample_size(trace) for trace in traces))
    assert (abs(traces[0].mean((0, 1)) - traces[1].mean((0, 1))) < 4 * error).all()
    assert (error < 0.2 * traces[1].std((0, 1))).all()


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_reads_a_run(ours):
    posterior = pytest.importorskip("arviz").from_numpyro(ours).posterior
    np.testing.assert_array_equal(posterior["error"], ours.get_samples(group_by_chain=True)["error"])


def test_each_draw_takes_every_turn_of_the_sweep(calls, monkeypatch):
    turns = []

    def noted(key, state, *arguments):
        jax.debug.callback(lambda number: turns.append(int(number) % CYCLE), arguments[-1])
        return state, None

    monkeypatch.setattr(steps, "sweep", noted)
    kernel = jaxmap.MapKernel(jaxmap.prepare(calls, cross="dh"))
    MCMC(kernel, num_warmup=0, num_samples=2, progress_bar=False).run(philox(0))
    jax.effects_barrier()
    assert sorted(turns) == sorted(2 * list(range(CYCLE)))
