import numpy as np
import pytest

from jaxmap.inference.rosa.run_length import raftery_lewis


def test_independent_draws_need_the_binomial_sample_size():
    assert raftery_lewis(np.random.default_rng(0).random((4, 20_000))) == pytest.approx(3746, rel=0.05)


def test_a_chain_that_mostly_stays_needs_more_by_its_autocorrelation_time():
    rng = np.random.default_rng(0)
    moves = (rng.random((4, 100_000)) < 0.1).cumsum(1)
    trace = np.take_along_axis(rng.random((4, 20_000)), moves, 1)
    assert raftery_lewis(trace) == pytest.approx(3746 * 1.9 / 0.1, rel=0.15)


def test_a_constant_needs_none():
    assert raftery_lewis(np.zeros((4, 100))) == 0
