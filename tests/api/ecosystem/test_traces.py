import numpy as np
import pytest

import jaxmap
from jaxmap.errors import InputError


@pytest.fixture(scope="module")
def fit():
    return jaxmap.fit(jaxmap.simulate("dh", 100, 24, 2, length=60, error=0.01, swapped=0.3).genotypes, 0, cross="dh")


def test_draws_are_laid_out_for_arviz_and_average_to_the_map(fit):
    result, placed = jaxmap.to_arviz(fit), fit.map.dropna(subset="group")
    posterior, coords = result["data"]["posterior"], result["coords"]
    assert coords == {"group": ["LG1", "LG2"], "marker": list(placed["marker"])}
    for name, draws in posterior.items():
        assert draws.shape == (2, len(posterior["length"][0]), *(len(coords[dim]) for dim in result["dims"][name]))
    np.testing.assert_allclose(posterior["cM"].mean((0, 1)), placed["cM"], atol=2)
    for lengths, group in zip(posterior["length"].T, fit.summary["groups"], strict=True):
        assert group["length_low"] < lengths.mean() < group["length_high"]
    assert jaxmap.to_arviz(fit, "LG2")["coords"]["marker"] == list(placed["marker"][placed["group"] == "LG2"])


def test_a_fitted_group_is_prepared_in_map_order_and_in_phase(fit):
    rows = fit.map[fit.map["group"] == "LG2"]
    assert rows["flipped"].any()
    estimate = jaxmap.maximum_likelihood(jaxmap.prepare(fit, "LG2"))
    summary = fit.summary["groups"][1]
    assert summary["length_low"] < estimate.cm[0, -1] < summary["length_high"]
    np.testing.assert_allclose(estimate.cm[0] / estimate.cm[0, -1], rows["cM"] / rows["cM"].max(), atol=0.05)


@pytest.mark.parametrize("name", [None, "LG3"])
def test_an_unknown_group_is_refused_with_the_known_ones(fit, name):
    with pytest.raises(InputError, match="LG1, LG2"):
        jaxmap.prepare(fit, name)


def test_an_outbred_familys_lengths_are_those_of_its_summary(outbred_fit):
    group = outbred_fit.summary["groups"][0]
    lengths = jaxmap.to_arviz(outbred_fit, "LG1")["data"]["posterior"]["length"]
    interval = np.quantile(lengths, (0.025, 0.975), method="weibull")
    assert interval == pytest.approx([group["length_low"], group["length_high"]], abs=0.01)


def test_miscoding_counts_the_errors_that_a_locus_shares(fixed):
    start = fixed.start._replace(error=np.full(5, 0.01, np.float32), shared=np.full(5, 0.1, np.float32))
    assert jaxmap.measure(start, fixed)["miscoding"] == pytest.approx((1 - 0.98 * 0.9) / 2)
