import jax
import numpy as np
from scipy.stats import kstest

from jaxmap.inference.rosa.prior import log_beta_integral
from jaxmap.sampler.beta import truncated_beta

SHAPES = [(1, 1), (0.3, 0.2), (0.5, 300), (1, 1500), (2, 2), (28, 274), (150, 152), (152, 150), (140, 162), (5, 1)]
SHAPES += [(290, 12), (4000, 3), (3, 0.1), (12, 5e5), (9000, 4.9e5), (1, 3), (1.5, 9)]


def test_draws_follow_the_truncated_beta_wherever_its_mass_lies():
    a, b = np.float32(SHAPES).T[:, :, None] * np.ones(20_000, np.float32)
    draws = np.asarray(jax.jit(truncated_beta)(jax.random.key(0), a, b), float)
    assert (draws > 0).all() and (draws < 0.5).all()
    for (a, b), sample in zip(SHAPES, draws, strict=True):
        logit = np.linspace(np.log(sample.min()) - 12 / a, 0, 200_001)
        logs = a * logit - (a + b) * np.logaddexp(0, logit)
        density = np.exp(logs - logs.max())
        cumulative = np.r_[0, (density[1:] + density[:-1]).cumsum()]
        levels = np.interp(np.log(sample / (1 - sample)), logit, cumulative / cumulative[-1])
        assert kstest(levels, "uniform").pvalue > 0.01 / len(SHAPES), (a, b)
        integral = logs.max() + np.log(cumulative[-1] * (logit[1] - logit[0]) / 2)
        np.testing.assert_allclose(log_beta_integral(a, b), integral, atol=2e-3)
