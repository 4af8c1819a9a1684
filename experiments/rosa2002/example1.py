"""Example 1: five loci in 300 individuals, under both models, with the Bayes factor by two estimators."""

import jax
import numpy as np
from scipy.special import logsumexp

import jaxmap
from experiments.common import show
from experiments.rosa2002.common import EXAMPLE_1, chains_for, fitted, listed_orders, simulated, traced
from jaxmap.inference.chains import Driver
from jaxmap.inference.rosa.chains import run
from jaxmap.inference.rosa.prior import RosaPrior
from jaxmap.sampler.pinned import log_likelihood

_log_likelihoods = jax.jit(jax.vmap(log_likelihood, (0, None)))


def log10_harmonic_means(calls, miscoding):
    """The paper's estimate of the marginal likelihood, from each of four chains' 3,000 draws."""
    chains = chains_for([calls] * 4, 1, RosaPrior(miscoding))
    traced(chains, 4000)
    _, patterns, _ = chains[0].inputs
    *_, kept = run(Driver(together=True), chains, 60_000, lambda states: [_log_likelihoods(states, patterns)])
    logs = np.array(kept, float)[:, 0]
    return (np.log(logs.shape[1]) - logsumexp(-logs, 1)) / np.log(10)


def main():
    estimates, factors = [], []
    for seed, error in enumerate((0, 0.02, 0.04)):
        calls = simulated(np.random.default_rng([1, seed]), 300, EXAMPLE_1, error, missing=0.03)
        for miscoding in (False, True):
            fit = fitted(calls, miscoding=miscoding)
            thetas = jaxmap.fractions_given_order(fit, list("ABCDE"))
            rates = [draw.miscoding for draw in fit.groups[0].posterior.draws]
            estimates.append(
                {"true π": error, "miscoding": miscoding, "P(ABCDE)": listed_orders(fit)[tuple("ABCDE")]}
                | {row.a + row.b: f"{row.mean:.3f} ({row.sd:.3f})" for row in thetas.itertuples()}
                | {"π": f"{fit.summary['miscoding']:.4f} ({np.std(rates):.4f})"}
            )
        harmonic = log10_harmonic_means(calls, True) - log10_harmonic_means(calls, False)
        ours = {name: fit.summary[name] for name in ("log10_bayes_factor", "log10_bayes_factor_error")}
        factors.append({"true π": error, **ours, "harmonic, least": harmonic.min(), "most": harmonic.max()})
    show(f"Posterior means and standard deviations; the true θ are {EXAMPLE_1}", estimates)
    show("In favour of miscoding", factors)


if __name__ == "__main__":
    main()
