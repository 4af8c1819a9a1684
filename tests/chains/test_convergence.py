import numpy as np

import jaxmap
from jaxmap.chains import convergence, run
from jaxmap.chains.convergence import order_r_hat, r_hat_and_ess


def test_chains_that_sit_apart_are_noticed():
    noise = np.random.default_rng(0).normal(size=(2, 500))
    assert r_hat_and_ess(noise)[0] < 1.01
    assert r_hat_and_ess(noise + np.array([[0], [1]]))[0] > convergence.R_HAT_LIMIT
    assert r_hat_and_ess(np.ones((2, 50))) == (1, 100)


def test_a_reversed_block_in_one_chain_is_noticed():
    rank = np.tile(np.arange(100.0), (2, 50, 1))
    assert order_r_hat(rank) == 1
    rank[1, :, 40:50] = rank[1, :, 49:39:-1]
    assert order_r_hat(rank) > convergence.ORDER_LIMIT


def test_a_run_that_does_not_converge_goes_on_to_the_cap_and_says_so(monkeypatch):
    genotypes = jaxmap.simulate("dh", 320, 30, 1, seed=1).genotypes
    monkeypatch.setattr(run, "ROUNDS", 3)
    monkeypatch.setattr(convergence, "LEAST_EFFECTIVE_DRAWS", np.inf)
    fit = jaxmap.fit(genotypes, 0)
    assert not fit.summary["converged"]
    assert "did not converge" in repr(fit)
    monkeypatch.setattr(run, "ROUNDS", 1)
    (longer,), (shorter,) = fit.summary["groups"], jaxmap.fit(genotypes, 0).summary["groups"]
    assert (shorter["diagnostics"]["sweeps"], longer["diagnostics"]["sweeps"]) == (400, 400 + 200 + 400)
