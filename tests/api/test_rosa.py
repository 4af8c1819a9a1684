import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from experiments.rosa2002.common import fitted, group_of, listed_orders, simulated
from experiments.rosa2002.quadrature import exact, total_variation
from jaxmap.cli import main
from jaxmap.errors import InputError
from jaxmap.inference.chains import Driver
from jaxmap.inference.rosa import sampling
from jaxmap.inference.rosa.chains import pinned_chains, run
from jaxmap.inference.rosa.prior import RosaPrior, tabulated

CALLS = simulated(np.random.default_rng(3), 30, (0.08, 0.05, 0.15), 0.05, missing=0.1)


@pytest.fixture(scope="module")
def fit():
    return fitted(CALLS)


@pytest.fixture(scope="module")
def truth():
    return exact(CALLS, RosaPrior())


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(sampling, "FIRST_ROUND", 400)
    monkeypatch.setattr(sampling, "CAP", 2)


def test_the_defaults_match_enumeration(fit, truth):
    named = {tuple("ABCD"[marker] for marker in order): share for order, share in truth.orders.items()}
    factor = (truth.log_marginal - exact(CALLS, RosaPrior(miscoding=False)).log_marginal) / np.log(10)
    assert total_variation(listed_orders(fit), named) < 0.02
    assert fit.summary["miscoding"] == pytest.approx(truth.miscoding, rel=0.03)
    assert abs(fit.summary["log10_bayes_factor"] - factor) < 4 * fit.summary["log10_bayes_factor_error"] < 0.12
    diagnostics = fit.summary["groups"][0]["diagnostics"]
    assert diagnostics["converged"] and diagnostics["precise"]
    assert diagnostics["iterations"] >= diagnostics["raftery_lewis"] > 3000


def test_the_queries_agree_with_the_orders_table(fit):
    table = jaxmap.order_probabilities(fit)
    rank, probability = (
        table.pivot(index="order", columns="marker", values="rank"),
        table.groupby("order")["probability"].first(),
    )
    assert jaxmap.precedes(fit, "B", "C") == pytest.approx(probability[rank["B"] < rank["C"]].sum(), abs=0.04)
    fractions = jaxmap.fractions_given_order(fit)
    assert list(fractions["a"]) == list(table["marker"][:3])
    assert fractions["draws"][0] / len(fit.groups[0].posterior.draws) == pytest.approx(probability[1], abs=0.04)
    from_draws = listed_orders(replace(fit, tables={"orders": jaxmap.order_probabilities(replace(fit, tables={}))}))
    assert total_variation(from_draws, listed_orders(fit)) < 0.06


@pytest.mark.parametrize(
    ("query", "arguments", "message"),
    [
        ("precedes", ("A", "Z"), "no marker named 'Z'"),
        ("precedes", ("A", "A"), "each once"),
        ("fractions_given_order", (99,), "No order 99"),
        ("framework", (95,), "between 0 and 1"),
        ("framework", (0.99999,), "at most 0.999"),
    ],
)
def test_bad_queries_are_refused(fit, query, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(jaxmap, query)(fit, *arguments)


def test_a_saved_fit_gives_its_orders_and_a_framework(fit, tmp_path):
    fit.save(tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["settings"]["model"] == "rosa"
    assert listed_orders(jaxmap.load(tmp_path)) == listed_orders(fit)
    assert main(["framework", str(tmp_path), "--probability", "0.4"]) == 0
    written = pd.read_csv(tmp_path / "framework.csv")
    assert list(written["marker"]) == list(jaxmap.framework(fit, 0.4)["marker"])
    assert len(written) > 2 and (written["probability"] >= 0.4).all()


def test_a_run_that_reaches_its_cap_says_so(short):
    fit = fitted(CALLS)
    assert not fit.summary["converged"]
    assert "did not converge" in repr(fit)


def test_a_marker_of_the_wrong_phase_is_kept_as_given_with_a_warning(short, fit):
    swapped = fitted(np.where([False, True, False, False], 1 - CALLS, CALLS))
    assert not swapped.map["flipped"].any()
    assert "hardly linked" in repr(swapped) and "hardly linked" not in repr(fit)


def test_chains_that_disagree_on_the_order_have_not_converged():
    chains = pinned_chains([group_of(CALLS)] * 4, tabulated(RosaPrior(), list("ABCD"), len(CALLS)), 0)
    trace = run(Driver(together=True), chains, 20_000)[0]
    assert sampling.diagnose(trace).converged
    trace.order[0], trace.order[1:] = [0, 1, 2, 3], [0, 2, 1, 3]
    assert not sampling.diagnose(trace).converged


def test_inbred_lines_are_reported_for_one_meiosis_and_a_seed_repeats(short):
    doubled, inbred = (fitted(CALLS, cross=name) for name in ("dh", "ril"))
    lines, meiosis = (fit.groups[0].posterior.draws[-1].fraction[0, 1:] for fit in (doubled, inbred))
    np.testing.assert_allclose(2 * meiosis / (1 + 2 * meiosis), lines, atol=1e-4)


def test_without_miscoding_no_call_is_doubted_but_the_factor_is_still_given(short, fit):
    plain = fitted(CALLS, miscoding=False)
    assert plain.summary["miscoding"] == 0
    assert np.nanmax(plain.miscall_probabilities()) == 0
    assert plain.summary["log10_bayes_factor"] == pytest.approx(fit.summary["log10_bayes_factor"], abs=0.4)


@pytest.mark.parametrize(
    ("cross", "markers", "message"),
    [
        ("f2", 4, "f2 is not one"),
        ("bc2", 4, "bc2 is not one"),
        ("dh", 101, "up to 100 markers"),
        ("dh", 1, "needs two"),
    ],
)
def test_other_crosses_and_sizes_are_refused(cross, markers, message):
    with pytest.raises(InputError, match=message):
        fitted(np.zeros((20, markers)), names=list(map(str, range(markers))), cross=cross)


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        ({"theta": (0, 1)}, "two shapes"),
        ({"pi": 0.01}, "two shapes"),
        ({"pi": (1, np.nan)}, "two shapes"),
        ({"other_orders": 0}, "no order any weight"),
        ({"orders": {tuple("ABC"): -1}}, "number from 0"),
        ({"orders": {tuple("AB"): 2}}, "must name 3 markers"),
        ({"orders": {tuple("ABZ"): 2}}, "names 'Z'"),
        ({"orders": {tuple("ABC"): 2, tuple("CBA"): 3}}, "given twice"),
        ({"orders": dict.fromkeys(map(tuple, ("ABC", "ACB", "BAC")), 0)}, "no order any weight"),
        ({"pairs": {tuple("AA"): (1, 9)}}, "each once"),
    ],
)
def test_bad_priors_are_refused(prior, message):
    with pytest.raises(InputError, match=message):
        tabulated(RosaPrior(**prior), list("ABC"), 20)
