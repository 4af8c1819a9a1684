import jax
import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import CubicSpline
from scipy.special import softmax

from experiments.prior import design_named
from jaxmap.formats.arrays import as_genotypes
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.genetics.miscoding import LEVELS, TYPICAL
from jaxmap.sampler.miscoding import error_log_likelihood
from jaxmap.sampler.rates import GRID, OUTLIERS, prior_weights

tabulated = jax.jit(error_log_likelihood, static_argnums=2)


def exact(likelihood, level):
    odds = 2 * GRID / (1 - 2 * GRID) * LEVELS[level, None]
    return np.log((odds + likelihood[..., None]) / (odds + 1)).sum(-2)


def test_the_prior_is_a_gamma_distribution_with_outliers():
    mean, shape = 0.02, 2.0
    weights = np.asarray(jax.jit(prior_weights)(np.log([mean, shape])), float) - OUTLIERS / len(GRID)
    gamma = stats.gamma(shape, scale=mean / shape)
    assert weights.sum() == pytest.approx(1 - OUTLIERS)
    moments = [weights @ GRID**power / weights.sum() for power in (1, 2)]
    assert moments == pytest.approx([gamma.moment(1), gamma.moment(2)], rel=0.01)


def test_hard_calls_have_their_exact_likelihood():
    rng, knots = np.random.default_rng(0), design_named("cp").knots
    likelihood, level = rng.choice(np.float32(knots), (5, 300)), rng.integers(len(LEVELS), size=300)
    np.testing.assert_allclose(tabulated(likelihood, level, knots), exact(likelihood, level), atol=2e-3)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("error", [0.002, 0.02])
def test_shallow_reads_do_not_bias_miscoding(depth, error):
    rng = np.random.default_rng(0)
    inherited = rng.binomial(2, 0.5, (200, 200))
    shown = (inherited + (rng.random(inherited.shape) < error) * rng.integers(1, 3, inherited.shape)) % 3
    total = rng.poisson(depth, inherited.shape)
    of_b = rng.binomial(total, np.array([0.005, 0.5, 0.995])[shown])
    genotypes = as_genotypes(None, cross="f2", reads=np.stack([total - of_b, of_b]).T)
    family, level = family_of(genotypes, cross_named("f2")), np.full(200, TYPICAL)
    likelihood = np.take_along_axis(family.observed(np.arange(200)), inherited[None], 0)[0]
    found, true = tabulated(likelihood, level, family.knots), exact(likelihood, level)
    fine = np.linspace(1e-4, 0.05, 2000)  # pooled markers are more precise than the grid
    ours, right = (softmax(CubicSpline(GRID, np.sum(logs, 0))(fine)) @ fine for logs in (found, true))
    assert ours == pytest.approx(right, rel=0.1)
