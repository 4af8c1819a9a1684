"""The filter and the path sampler against brute force."""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import chisquare

from experiments.prior import from_prior
from jaxmap.genetics.miscoding import LEVELS
from jaxmap.inference.shapes import Shape
from jaxmap.sampler.paths import draw_paths, emissions
from jaxmap.sampler.rates import GRID
from jaxmap.sampler.state import by_state, log_odds
from tests.sampler.designs import design

LIVELY = (np.log(0.1), np.log(0.2))


def one_group(cross, shape, sizes):
    """Its likelihoods are those of the states, not the classes."""
    drawn = from_prior(np.random.default_rng(0), design(cross), shape, np.array([sizes]), LIVELY, LIVELY, None)
    state, group = jax.tree.map(lambda leaf: leaf[0], drawn)
    return state, group._replace(likelihood=np.asarray(jax.jit(by_state)(state, group, design(cross).inheritance)))


def log_emissions(state, group, individual):
    """float64 (loci, states), with no rounding and no floor."""
    at_random = state.error.astype(float) * group.genotypes / (group.genotypes - 1)
    odds = at_random / (1 - at_random) * LEVELS[state.level[individual]]
    logs = np.zeros((len(state.paths), len(group.likelihood)))
    np.add.at(logs, state.locus, np.log((odds + group.likelihood[..., individual]) / (odds + 1) / group.genotypes).T)
    return logs


@partial(jax.jit, static_argnums=3)
def copies_of_first(state, group, copies, by_doubling=False):
    """(loci, copies) independent draws of the first individual's path."""
    emission = emissions(log_odds(group.likelihood, state, group), state.locus, len(state.paths))
    repeated = jax.tree.map(lambda part: jnp.repeat(part[:, :1], len(copies), 1), emission)
    state = state._replace(paths=jnp.zeros((len(state.paths), len(copies)), jnp.int8))
    return draw_paths(jax.random.key(0, impl="philox4x32"), state, repeated, by_doubling)[0].paths


@pytest.mark.parametrize("cross", ["dh", "f2", "bc1f3", "cp", "founders"])
def test_paths_are_drawn_as_often_as_enumeration_says_despite_padding(cross):
    loci, draws = 4, 200_000
    state, group = one_group(cross, Shape(8, 2, 6), (5, 1, loci))
    # Wide gaps and doubtful calls spread the posterior over many paths.
    state.transitions[1:loci] = (state.transitions[1:loci] + state.transitions[0]) / 2
    state.error[:] = np.linspace(0.1, 0.3, 8)
    states, logs = len(group.likelihood), log_emissions(state, group, 0)
    paths = np.array(list(product(range(states), repeat=loci)))
    place = np.arange(loci)
    transitions = state.transitions.reshape(-1, states, states)
    joint = (np.log(transitions[place, np.roll(paths, 1, 1), paths]) + logs[place, paths]).sum(1)
    expected = draws * np.exp(joint - logsumexp(joint))

    drawn = np.asarray(copies_of_first(state, group, np.zeros(draws)))[:loci]
    seen = np.bincount(np.ravel_multi_index(drawn, (states,) * loci), minlength=len(paths))
    rare = expected <= max(expected.min(), 10)
    assert (~rare).sum() > 4
    assert chisquare(*(np.r_[counts[~rare], counts[rare].sum()] for counts in (seen, expected))).pvalue > 1e-4


@pytest.mark.parametrize("cross", ["dh", "f2", "cp"])
def test_doubling_draws_the_same_paths_as_stepping(cross):
    state, group = one_group(cross, Shape(32, 2, 45), (30, 1, 39))
    state.error[:] = 0.2
    stepped, doubled = (np.asarray(copies_of_first(state, group, np.zeros(2000), way)) for way in (False, True))
    assert np.unique(stepped[:39], axis=1).shape[1] > 500
    assert (stepped != doubled).any(0).sum() <= 2  # rounding can tip a draw, about once in a million


@pytest.mark.parametrize(("cross", "by_doubling"), [("dh", False), ("f2", False), ("f2", True)])
def test_a_long_badly_scaled_chain_keeps_its_marginals(cross, by_doubling):
    """Gaps and miscoding rates from both ends of the grid, under calls that ignore them."""
    loci, draws, rng = 1500, 2000, np.random.default_rng(1)
    state, group = one_group(cross, Shape(2000, 1, loci), (2000, 1, loci))
    transitions = design(cross).cross.transition(rng.choice(GRID[[0, 10, 25, -1]], loci)).astype(np.float32)
    transitions[0] = state.transitions[0]
    state = state._replace(transitions=transitions, error=rng.choice(GRID[[0, 20, -1]], 2000).astype(np.float32))

    logs, steps = log_emissions(state, group, 0), np.log(transitions.astype(float))
    forward, backward = np.zeros((2, *logs.shape))
    forward[0] = steps[0, 0] + logs[0]
    for ahead in range(1, loci):
        behind = loci - ahead
        forward[ahead] = np.logaddexp.reduce(forward[ahead - 1, :, None] + steps[ahead], 0) + logs[ahead]
        backward[behind - 1] = np.logaddexp.reduce(steps[behind] + logs[behind] + backward[behind], 1)
    assert logsumexp(forward[-1]) < -1000
    exact = np.exp(forward + backward - logsumexp(forward[-1]))

    drawn = np.asarray(copies_of_first(state, group, np.zeros(draws), by_doubling))
    seen = (drawn[..., None] == np.arange(logs.shape[1])).mean(1)
    assert (abs(seen - exact) < 5 * np.sqrt(abs(exact * (1 - exact)) / draws) + 3 / draws).all()
