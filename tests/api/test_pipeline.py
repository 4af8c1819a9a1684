"""Whole fits. Most share one shape, and so one compile."""

from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING, SWAPPED


@pytest.fixture(scope="module")
def population():
    return jaxmap.simulate("dh", 128, 600, 2, error=0.02, missing=0.1, swapped=0.2, seed=11)


@pytest.fixture(scope="module")
def fit(population):
    return jaxmap.fit(population.genotypes, jax.random.key(0))


def against_truth(fit, population):
    return fit.map.dropna(subset="group").merge(population.truth, on="marker", suffixes=("", "_true"))


def crossovers_per_line(population, chrom):
    order = population.truth.query("chrom == @chrom").sort_values("cM")
    phased = (population.true_calls[:, order.index] == AA) ^ order["flipped"].to_numpy()
    unphased = population.true_calls[:, order.index] == AA
    return min(np.diff(calls, axis=1).sum(1).mean() for calls in (phased, unphased))


def test_miscoding_neither_stretches_nor_scrambles_the_map(fit, population):
    assert fit.summary["miscoding"] == pytest.approx(0.02, rel=0.1)
    assert fit.summary["converged"]
    for (_, group), summary in zip(against_truth(fit, population).groupby("group"), fit.summary["groups"], strict=True):
        assert abs(group["cM"].corr(group["cM_true"], method="spearman")) > 0.999
        assert group["cM"].max() == pytest.approx(
            100 * crossovers_per_line(population, group["chrom"].iloc[0]), rel=0.07
        )
        assert summary["length_low"] < summary["length"] < summary["length_high"]
        assert group["flipped"].equals(group["flipped_true"])


def test_the_map_has_every_marker_in_order(fit, population):
    columns = ["marker", "group", "cM", "cM_low", "cM_high", "bin", "error", "flipped", "note", "clump"]
    assert fit.map.columns.tolist() == [*columns, "gap", "gap_low", "gap_high", "distortion_p"]
    assert sorted(fit.map["marker"]) == sorted(population.genotypes.markers)
    assert fit.map["bin"].is_monotonic_increasing
    assert (fit.map.groupby("bin")["cM"].nunique() == 1).all()
    assert fit.map["cM"].between(fit.map["cM_low"], fit.map["cM_high"]).all()


def test_wrong_calls_are_found_and_missing_ones_filled(fit, population):
    calls, flipped = population.genotypes.calls, population.truth["flipped"].to_numpy()
    probability = fit.miscall_probabilities()
    assert np.isnan(probability).tolist() == (calls == MISSING).tolist()
    imputed = fit.imputed()
    columns = pd.Index(imputed.markers).get_indexer(population.genotypes.markers)
    as_given = np.where(flipped, AA + BB - imputed.calls[:, columns], imputed.calls[:, columns])
    truth = population.true_calls
    if (truth == calls)[:, flipped].mean() < 0.5:
        truth = np.where(flipped, AA + BB - truth, truth)
    wrong = (calls != truth) & (calls != MISSING)
    assert probability[wrong].mean() > 0.85
    assert np.nanmean(probability[~wrong]) < 0.003
    assert (as_given == truth)[calls == MISSING].mean() > 0.99
    assert fit.genotype_probabilities().sum(-1) == pytest.approx(1, abs=1e-5)


def test_every_kind_of_key_gives_the_same_map_and_another_key_does_not(fit, population):
    assert jaxmap.fit(population.genotypes, jax.random.PRNGKey(0)).map.equals(fit.map)
    assert jaxmap.fit(population.genotypes, 0).map.equals(fit.map)
    assert not jaxmap.fit(population.genotypes, 1).map.equals(fit.map)


def test_the_order_of_the_columns_changes_nothing(fit, population):
    shuffled = population.genotypes.select(markers=np.random.default_rng(0).permutation(600))
    pd.testing.assert_frame_equal(jaxmap.fit(shuffled, 0).map, fit.map)


def test_a_bare_array_gives_the_same_map(fit, population):
    calls = population.genotypes.calls
    result = jaxmap.fit(np.where(calls == MISSING, np.nan, calls == BB), 0)
    assert result.cross == "dh"
    assert result.map["cM"].equals(fit.map["cM"])


def test_copies_of_a_marker_share_its_bin(population):
    calls, rng = population.genotypes.calls.copy(), np.random.default_rng(0)
    calls[:, :20] = calls[:, :1]
    calls[:, 10:20][rng.random((128, 10)) < 0.02] = MISSING
    table = jaxmap.fit(replace(population.genotypes, calls=calls), 0).map.set_index("marker")
    copies = table.loc[population.genotypes.markers[:20]]
    assert copies["bin"][:10].nunique() == 1
    assert np.ptp(copies["cM"]) < 100 / 128


def test_markers_past_those_sampled_are_placed_as_well():
    population = jaxmap.simulate("dh", 64, 5000, 1, length=60, error=0.02, missing=0.1, seed=12)
    fit = jaxmap.fit(population.genotypes, 0)
    both = against_truth(fit, population)
    assert len(both) == 5000
    order = population.truth.sort_values("cM")
    crossovers = np.diff(population.true_calls[:, order.index] == AA, axis=1).sum(0).cumsum()
    true_cm = pd.Series(np.r_[0, crossovers] * 100 / 64, order["marker"])
    assert abs(both["cM"].corr(both["marker"].map(true_cm))) > 0.999
    assert both["cM"].max() == pytest.approx(100 * crossovers_per_line(population, 1), rel=0.07)
    assert fit.summary["miscoding"] == pytest.approx(0.02, rel=0.1)


@pytest.mark.parametrize("cross", ["bc", "hap", "f2", "f4", "bc1f3", "ril", "risib", "ail4", "iril4"])
def test_distances_are_per_meiosis_in_every_cross(cross):
    population = jaxmap.simulate(cross, 320, 90, 3, length=60, error=0.005, missing=0.02, seed=13)
    fit = jaxmap.fit(population.genotypes, 0)
    assert len(fit.groups) == 3
    assert fit.summary["length"] == pytest.approx(population.truth.groupby("chrom")["cM"].agg(np.ptp).sum(), rel=0.15)


def test_heterozygotes_lost_to_shallow_reads_do_not_stretch_the_map():
    population = jaxmap.simulate("f2", 96, 600, 1, error=0, missing=0.05, seed=15)
    calls, rng = population.genotypes.calls, np.random.default_rng(0)
    depth = 1 + rng.poisson(4 * rng.gamma(2, 0.5, (96, 1)) * rng.gamma(2, 0.5, 600))
    lost = (calls == AB) & (rng.random(calls.shape) < 0.5 ** (depth - 1))
    shallow = np.where(lost, rng.choice(np.int8([AA, BB]), calls.shape), calls)
    fit, clean = (jaxmap.fit(replace(population.genotypes, calls=cells), 0) for cells in (shallow, calls))
    assert clean.family.errors.dropout is None
    assert fit.summary["length"] == pytest.approx(clean.summary["length"], rel=0.08)
    assert fit.summary["miscoding"] == pytest.approx(lost.sum() / (calls != MISSING).sum(), rel=0.2)


@pytest.mark.slow
def test_selfed_lines_whose_wrong_calls_are_all_homozygous_are_not_stretched():
    population = jaxmap.simulate("f7", 96, 600, 1, error=0, missing=0.05, seed=16)
    calls, rng = population.genotypes.calls, np.random.default_rng(0)
    noisy = np.where(rng.random(calls.shape) < rng.gamma(1.5, 0.015, 600), SWAPPED[calls], calls)
    fit, clean = (jaxmap.fit(replace(population.genotypes, calls=cells), 0) for cells in (noisy, calls))
    assert fit.summary["length"] == pytest.approx(clean.summary["length"], rel=0.04)


def test_inbred_lines_use_their_heterozygous_calls_and_keep_their_name(tmp_path):
    population = jaxmap.simulate("f7", 96, 601, 1, error=0, missing=0.05, seed=16)
    genotypes, true = replace(population.genotypes.select(markers=slice(600)), cross="ril"), population.true_calls
    jaxmap.fit(genotypes, 0).save(tmp_path)
    fit = jaxmap.load(tmp_path)
    assert fit.cross == "ril" and fit.evidence.dropout is None
    hidden = (true[:, :600] == AB) & genotypes.missing
    assert fit.genotype_probabilities()[hidden][:, 1].mean() > 0.9
    doses = true[:, np.argsort(population.truth["cM"])] >> 1
    assert fit.summary["length"] == pytest.approx(25 * abs(np.diff(doses)).sum(1).mean(), rel=0.04)

    grown = jaxmap.place(fit, replace(population.genotypes.select(markers=[600]), cross=None))
    assert grown.summary["placed"] == 601 and np.array_equal(grown.genotypes.calls, population.genotypes.calls)
    jaxmap.export(fit, "rqtl", tmp_path / "lines.csv", imputed=True)
    assert set(np.unique(jaxmap.read(tmp_path / "lines.csv").calls)) == {MISSING, AA, BB}


def two_markers(recombinants, individuals=320):
    first = np.arange(individuals) % 2
    return np.stack([first, first ^ (np.arange(individuals) < recombinants)], 1)


def test_kosambi_converts_the_same_fraction():
    calls = np.repeat(two_markers(64), 10, axis=1)
    lengths = [jaxmap.fit(calls, 0, map_function=name).summary["length"] for name in ("haldane", "Kosambi")]
    assert lengths == pytest.approx([25.54, 21.18], abs=0.1)


def test_tiny_groups_and_markers_that_share_no_individual(tmp_path):
    population = jaxmap.simulate("dh", 320, 30, 1, length=60, error=0, missing=0, seed=14)
    calls, rng = (population.genotypes.calls == BB).astype(float), np.random.default_rng(0)
    calls[:160, 0], calls[160:, 1] = np.nan, np.nan
    lone, pair, four = (np.repeat(rng.integers(0, 2, (320, 1)), count, 1) for count in (1, 2, 4))
    fit = jaxmap.fit(np.hstack([calls, lone, pair, four]), 0)
    assert [(group["markers"], group["length"] > 0) for group in fit.summary["groups"]] == [
        (30, True),
        (4, False),
        (2, False),
    ]
    assert fit.summary["unplaced"] == {"unlinked": 1}
    assert np.isfinite(fit.map.dropna(subset="group")[["cM", "cM_low", "cM_high", "error"]]).all(axis=None)
    fit.save(tmp_path)


def test_unlinked_markers_alone_give_an_empty_map(tmp_path):
    fit = jaxmap.fit(np.random.default_rng(0).integers(0, 2, (100, 40)), 0)
    assert fit.summary["unplaced"] == {"unlinked": 40}
    fit.save(tmp_path)
    assert "No two markers are linked" in repr(jaxmap.load(tmp_path))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"key": "seven"}, "key must be"),
        ({"map_function": "morgan"}, "haldane or kosambi"),
        ({"cross": "tetraploid"}, "Polyploids"),
        ({"chains": 1}, "chains"),
        ({"expected_groups": 0}, "whole number"),
        ({"keep_markers": ["nobody"]}, "nobody"),
        ({"M": two_markers(1, 6)}, "6 individuals"),
        ({"M": np.ones((50, 9)), "cross": "dh"}, "segregate"),
    ],
)
def test_bad_arguments_name_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        jaxmap.fit(**{"M": two_markers(10), "key": 0, **options})


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap])
def test_a_traced_fit_is_pointed_to_what_can_be_traced(transform):
    calls, keys = two_markers(10), jax.random.split(jax.random.key(0), 2)
    for traced, argument in (
        (lambda calls: jaxmap.fit(calls, 0), np.stack([calls] * 2)),
        (lambda key: jaxmap.fit(calls, key), keys),
        (lambda reads: jaxmap.fit(None, 0, reads=reads), np.ones((2, *calls.shape, 2))),
    ):
        with pytest.raises(InputError, match=r"jaxmap\.fit_many.*jaxmap\.step"):
            transform(traced)(argument)
