import numpy as np
import pytest
from scipy.stats import betabinom, binom

from jaxmap.genetics import reads


@pytest.mark.parametrize("overdispersion", [0.0, 0.2])
def test_likelihoods_are_beta_binomial(overdispersion):
    counts = np.array([[[0, 0], [3, 1], [0, 7], [255, 200]], [[1, 0], [2, 2], [9, 0], [4, 255]]], np.uint8)
    share = np.float32([[0.01, 0.2], [0.5, 0.35], [0.99, 0.5]])
    a, b, p = counts[..., 0].astype(int), counts[..., 1].astype(int), share[..., None].astype(float)
    if overdispersion:
        size = (1 - overdispersion) / overdispersion / (4 * p * (1 - p))
        expected = betabinom.logpmf(b, a + b, p * size, (1 - p) * size)
    else:
        expected = binom.logpmf(b, a + b, p)
    found = reads.log_likelihoods(counts, share, overdispersion)
    np.testing.assert_allclose(found - found[1], expected - expected[1], rtol=1e-4, atol=2e-3)


def test_shares_and_overdispersion_are_learned_apart_from_miscoding():
    rng = np.random.default_rng(0)
    sites, count = 200, 200
    inherited = rng.binomial(2, 0.5, (sites, count))
    shown = np.where(
        rng.random(inherited.shape) < 0.03, (inherited + rng.integers(1, 3, inherited.shape)) % 3, inherited
    )
    true = np.stack([np.full(sites, 0.01), rng.beta(12, 8, sites), np.full(sites, 0.99)])
    true[1:, :10] = [[0.25], [0.5]]
    share = true[shown, np.arange(sites)[:, None]]
    size = 9 / (4 * share * (1 - share))
    depth = rng.poisson(12, inherited.shape)
    b = rng.binomial(depth, rng.beta(share * size, (1 - share) * size))
    certain = np.float32(inherited == np.arange(3)[:, None, None])
    found, population = reads.learn(np.stack([depth - b, b], -1).astype(np.uint8), certain)
    assert population.overdispersion == pytest.approx(0.1, abs=0.03)
    assert population.miscoding == pytest.approx(0.03, abs=0.008)
    assert np.median(found[0]) == pytest.approx(0.01, abs=0.003)
    assert np.sqrt(np.mean((found[1] - true[1]) ** 2)) < 0.035
    assert np.flatnonzero(reads.ReadModel(found, 0.1).collapsed).tolist() == list(range(10))
