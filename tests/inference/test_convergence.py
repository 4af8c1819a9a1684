import numpy as np
import pytest

import jaxmap
from jaxmap.inference import convergence, run, warm_up
from jaxmap.inference.convergence import is_steady, order_r_hat, r_hat_and_ess
from jaxmap.inference.draws import Draw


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


@pytest.mark.slow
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


@pytest.mark.parametrize(("worse", "steady", "last_round"), [(1, True, 1), (1, False, 2), (0, True, 2)])
@pytest.mark.slow
def test_chains_that_disagree_get_a_longer_round_unless_a_stuck_one_restarts(monkeypatch, worse, steady, last_round):
    monkeypatch.setattr(warm_up, "_worse_chains", lambda group: (group.chains[:worse], group.records[1][-1]))
    monkeypatch.setattr(run, "ROUNDS", 3)
    monkeypatch.setattr(convergence, "order_r_hat", lambda _: 2.0)
    monkeypatch.setattr(run, "is_steady", lambda *_: steady)
    (group,) = jaxmap.fit(jaxmap.simulate("dh", 320, 340, 1, seed=1).genotypes, 0).summary["groups"]
    assert group["diagnostics"]["sweeps"] == 50 + 2 * 50 + 30 * worse + 50 * last_round  # the 30 are a restart


def test_a_chain_is_steady_unless_its_order_changes_half_way():
    order = np.arange(100)
    turned = np.r_[order[:40], order[49:39:-1], order[50:]]
    same, other = (Draw(locus, *[None] * 6) for locus in (order, turned))
    assert is_steady([same] * 21, order)
    assert not is_steady([same] * 10 + [other] * 10, order)
