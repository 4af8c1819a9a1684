"""The 2002 model's kernels against enumeration with quadrature."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from experiments.rosa2002.common import chains_for, group_of, order_shares, simulated, traced
from experiments.rosa2002.quadrature import exact, total_variation
from jaxmap.inference.rosa.chains import first_state, patterns_of
from jaxmap.inference.rosa.prior import RosaPrior, tabulated
from jaxmap.sampler import pinned
from jaxmap.sampler.paths import draw_paths, emissions
from jaxmap.sampler.state import log_odds

CALLS = simulated(np.random.default_rng(3), 30, (0.08, 0.05, 0.15), 0.05, missing=0.1)
INFORMED = RosaPrior(
    theta=(1.5, 6),
    pi=(2, 25),
    pairs={(0, 2): (1, 30)},
    orders={(1, 0, 3, 2): 8, (0, 1, 2, 3): 0.3},
)
PRIORS = {
    "the paper's": RosaPrior(),
    "no miscoding": RosaPrior(miscoding=False),
    "informed": INFORMED,
    "two orders alone": replace(INFORMED, orders={(0, 1, 2, 3): 1, (1, 3, 0, 2): 2}, other_orders=0),
}


@pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
def test_the_sweep_matches_enumeration(prior):
    chains = chains_for([CALLS] * 4, 0, prior)
    traced(chains, 2000)
    trace, truth = traced(chains, 120_000), exact(CALLS, prior)
    assert max(truth.orders.values()) < 0.95
    assert total_variation(order_shares(trace.order), truth.orders) < 0.02
    assert trace.error.mean() == pytest.approx(truth.miscoding, rel=0.03)


def _chain(mover, prior, iterations=30_000):
    """With one kernel alone moving the order."""
    group, priors = jax.device_put((group_of(CALLS), tabulated(prior, list("0123"), len(CALLS))))

    def step(state, key):
        keys = jax.random.split(key, 3)
        state, _ = mover(keys[0], state, group, priors)
        state, _ = draw_paths(keys[1], state, pinned.emission_of(state, group))
        state, _ = pinned.draw_rates(keys[2], state, group, priors)
        return state, (pinned.order_of(state), state.error[0])

    start = first_state(group, priors, np.random.default_rng(0))
    keys = jax.random.split(jax.random.key(0, impl="philox4x32"), iterations)
    orders, errors = jax.device_get(jax.lax.scan(step, start, keys)[1])
    return order_shares(orders[500:]), errors[500:].mean()


def test_blocks_shuffled_under_the_priors_match_enumeration():
    orders, error = _chain(lambda *inputs: pinned.shuffle_under_priors(*inputs, 4), INFORMED)
    truth = exact(CALLS, INFORMED)
    assert total_variation(orders, truth.orders) < 0.025
    assert error == pytest.approx(truth.miscoding, rel=0.04)


def test_a_move_that_forgets_the_priors_fails_the_same_comparison():
    patterns, flat = jax.device_put((patterns_of([group_of(CALLS)])[0], tabulated(RosaPrior(), list("0123"), 30)))

    def forgetful(key, state, *_):
        return pinned.move_summed_out(key, state, patterns, flat, 4)

    assert total_variation(_chain(forgetful, INFORMED, 5000)[0], exact(CALLS, INFORMED).orders) > 0.1


def test_pinned_emissions_are_the_default_models():
    group = group_of(CALLS)
    state = first_state(group, tabulated(RosaPrior(), list("0123"), len(CALLS)), np.random.default_rng(0))

    @jax.jit
    def both(state, group):
        return pinned.emission_of(state, group), emissions(log_odds(group.likelihood, state, group), state.locus, 4)

    ours, default = map(np.array, both(state, group))
    np.testing.assert_allclose(ours / ours.max(0), default, rtol=1e-3)


def test_no_uniform_accepts_a_hopeless_move():
    extremes = np.float32([0, 1 - 2**-23])
    assert not pinned.accepted(extremes, np.float32(-20)).any()
    assert pinned.accepted(extremes, np.float32(0.01)).all()
