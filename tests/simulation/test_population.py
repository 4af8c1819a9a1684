import tracemalloc

import numpy as np
import pytest

from jaxmap import InputError, simulate
from jaxmap.genetics.genotypes import AA, AB, AC, AD, BB, BC, BD, MISSING, NOT_AA, NOT_BB, OUTBRED_CALLS, SWAPPED

CLEAN = {"error": 0, "missing": 0}


def test_seed_fixes_the_population_and_noise_leaves_the_meioses():
    first, again, other, clean = simulate(seed=3), simulate(seed=3), simulate(seed=4), simulate(seed=3, **CLEAN)
    np.testing.assert_array_equal(first.genotypes.calls, again.genotypes.calls)
    np.testing.assert_array_equal(first.true_calls, clean.genotypes.calls)
    assert (first.true_calls != other.true_calls).mean() > 0.4


def test_truth_describes_the_shuffled_columns():
    population = simulate(**CLEAN)
    truth, genotypes = population.truth, population.genotypes
    assert list(truth.marker) == list(genotypes.markers) == sorted(set(genotypes.markers))
    assert abs(np.corrcoef([np.arange(1000), truth.chrom, truth.cM])[0, 1:]).max() < 0.13
    for _, markers in truth.sort_values("cM").groupby("chrom"):
        crossovers = (np.diff(genotypes.calls[:, markers.index]) != 0).sum(1).mean()
        assert crossovers == pytest.approx(1, abs=0.28)


def test_chromosomes_assort_independently():
    calls = simulate("ril", 2000, positions=[[0], [0], [0, 1]], shuffle=False, **CLEAN).genotypes.calls
    correlation = np.corrcoef(calls.T)
    assert abs(correlation[np.triu_indices(3, 1)]).max() < 0.09
    assert correlation[2, 3] > 0.9


@pytest.mark.parametrize("cross", ["bc", "dh", "f2", "cp"])
def test_each_marker_has_its_stated_error(cross):
    population = simulate(cross, 1000, 300, error=0.05, uneven_error=1, missing=0.4, uneven_missing=1)
    missing, rates = population.genotypes.missing, population.truth.error.to_numpy()
    wrong, seen = ((population.genotypes.calls != population.true_calls) & ~missing).sum(0), (~missing).sum(0)
    assert (abs(wrong - seen * rates) < 4.5 * np.sqrt(seen * rates + 1)).all()
    assert rates.std() == pytest.approx(0.05, rel=0.3)
    assert missing.mean() == pytest.approx(0.4, abs=0.01)
    assert min(missing.mean(0).std(), missing.mean(1).std()) > 0.15
    for calls, true in zip(population.genotypes.calls.T, population.true_calls.T, strict=True):
        assert set(calls) <= {MISSING, *true}


def test_errors_can_be_planted_by_map_order():
    population = simulate(positions=[0, 10, 20], error=[0, 1, 0], missing=0)
    wrong = (population.genotypes.calls != population.true_calls).mean(0)
    np.testing.assert_array_equal(wrong, population.truth.cM == 10)


@pytest.mark.parametrize("cross", ["bc", "dh", "f2"])
def test_swapped_markers(cross):
    plain, swapped = simulate(cross, **CLEAN).true_calls, simulate(cross, swapped=0.3, **CLEAN)
    exchanged = AA + AB - plain if cross == "bc" else SWAPPED[plain]
    assert swapped.truth.flipped.sum() == 300
    np.testing.assert_array_equal(swapped.genotypes.calls, np.where(swapped.truth.flipped, exchanged, plain))


def test_dominant_calls_allow_the_true_genotype():
    plain, population = simulate("f2", **CLEAN).true_calls, simulate("f2", dominant=0.2, **CLEAN)
    calls = population.genotypes.calls
    assert (calls & plain).all()
    assert population.truth.dominant.sum() == 200
    assert {frozenset(column) for column in calls.T[population.truth.dominant]} == {
        frozenset({AA, NOT_AA}),
        frozenset({BB, NOT_BB}),
    }


def test_junk_is_linked_to_nothing():
    population = simulate("f2", junk=0.05, **CLEAN)
    junk = population.truth.chrom == 0
    assert junk.sum() == population.truth.cM.isna().sum() == 50
    nearest = np.sort(abs(np.corrcoef(population.true_calls.T)))[:, -2]
    assert nearest[junk].max() < 0.4 < 0.8 < nearest[~junk].min()


def test_clusters_are_dense_on_the_map_and_even_on_the_sequence():
    population = simulate(markers=4000, chromosomes=1, clustered=0.4, physical=True)
    truth = population.truth.sort_values("cM")
    assert truth.cM.between(49, 51).mean() == pytest.approx(0.41, abs=0.03)
    assert (np.diff(truth.bp) > 0).all()
    assert abs(np.histogram(truth.bp, 10)[0] - 400).max() < 80
    assert population.genotypes.positions.equals(population.truth[["contig", "bp"]])


@pytest.mark.parametrize("cross", ["bc", "dh"])
def test_selection_distorts_its_own_chromosome(cross):
    population = simulate(cross, 4000, 400, 2, distorted=1, selection=0.75, **CLEAN)
    (chrom, place, favoured), truth = population.selected.iloc[0], population.truth
    share = (population.true_calls != AA).mean(0)
    assert share[abs(truth.cM - place)[truth.chrom == chrom].idxmin()] == pytest.approx(0.2 + 0.6 * favoured, abs=0.03)
    assert abs(share[truth.chrom != chrom] - 0.5).max() < 0.035


def test_contaminants():
    population = simulate("f2", 50, selfs=3, strangers=2, repeats=2)
    samples, true, calls = population.individuals, population.true_calls, population.genotypes.calls
    assert list(samples.id) == list(population.genotypes.individuals)
    assert list(samples.kind[49:]) == ["progeny"] + ["self"] * 3 + ["stranger"] * 2 + ["repeat"] * 2
    assert list(samples.copy_of[55:]) == list(samples.id[:2])
    assert (true[50:53] == AA).all()
    changes = (np.diff(true[:, population.truth.sort_values(["chrom", "cM"]).index]) != 0).mean(1)
    assert changes[:50].max() < 0.05 < 0.5 < changes[53:55].min()
    np.testing.assert_array_equal(true[55:], true[:2])
    assert (calls[55:] != calls[:2]).any()


def test_translocation_ties_four_arms_to_one_point():
    places = [[20, 39.99, 60], [50, 70, 90], [0]]
    population = simulate("dh", 5000, positions=places, breakpoints=(40, 70), shuffle=False, **CLEAN)
    assert list(population.truth.arm) == ["1L", "1L", "1R", "2L", "2R", "2R", ""]
    assert population.breakpoints == (40, 70) == tuple(population.truth.breakpoint.dropna().unique())
    correlation = np.corrcoef(population.true_calls.T)
    ends = correlation[np.ix_([0, 2, 3, 5], [0, 2, 3, 5])][np.triu_indices(4, 1)]
    np.testing.assert_allclose(ends, np.exp(-40 / 50), atol=0.05)
    assert correlation[1, 4] > 0.99
    assert abs(correlation[6, :6]).max() < 0.06


def test_read_counts():
    population = simulate("f2", depth=6, read_error=0.02, allele_bias=0.6, overdispersion=0.1, swapped=0.5, **CLEAN)
    genotypes, true = population.genotypes, population.true_calls
    first, total = genotypes.reads[..., 0], genotypes.reads.sum(-1)
    np.testing.assert_array_equal(genotypes.missing, total == 0)
    assert total.mean() == pytest.approx(6, abs=0.03)
    for call, share in (AA, 0.98), (AB, 0.596), (BB, 0.02):
        assert first[true == call].sum() / total[true == call].sum() == pytest.approx(share, abs=0.004)
    inflation = first[(true == AB) & (total == 6)].var() / (6 * 0.596 * 0.404)
    assert inflation == pytest.approx(1 + 5 * 0.1 * 0.96**2, abs=0.07)
    assert genotypes.parents.reads.sum(-1).mean() == pytest.approx(20, abs=0.4)
    assert (genotypes.parents.calls[0] == np.where(population.truth.flipped, BB, AA)).mean() > 0.99


def test_collapsed_sites_are_deep_and_often_heterozygous():
    population = simulate("dh", depth=20, collapsed=0.1, **CLEAN)
    collapsed, genotypes = population.truth.collapsed.to_numpy(), population.genotypes
    assert genotypes.reads[:, collapsed].sum(-1).mean() == pytest.approx(40, abs=0.2)
    assert (genotypes.calls[:, collapsed] == AB).mean() == pytest.approx(0.5, abs=0.02)
    assert (genotypes.calls[:, ~collapsed] == AB).mean() < 0.001


def test_depth_and_bias_vary_among_markers():
    population = simulate("f2", depth=200, uneven_depth=0.5, uneven_bias=0.5, **CLEAN)
    reads = population.genotypes.reads
    first, second = (reads * (population.true_calls == AB)[..., None]).sum(0).T
    assert np.log(first / second).std() == pytest.approx(0.5, abs=0.05)
    assert reads.sum(-1).max() == 255
    assert min(reads.sum(-1).mean(0).std(), reads.sum(-1).mean(1).std()) > 30


def homologues(population, parent):
    """The markers that show a parent's meiosis in map order, and its homologue at them by the truth's phase."""
    truth = population.truth.sort_values(["chrom", "cM"], kind="stable")
    truth = truth[(truth.phase.str[1 + parent] != "-") & (truth.segregation != "hkxhk")]
    second_allele = population.genotypes.calls[:, truth.index] & (AC | (AD, BC)[parent]) == 0
    return truth, second_allele ^ (truth.phase.str[1 + parent] == "1").to_numpy()


@pytest.mark.parametrize(("ratio", "lengths"), [(1, (100, 100)), (3, (150, 50)), (np.inf, (200, 0)), (0, (0, 200))])
def test_outbred_phases_and_maps(ratio, lengths):
    population = simulate("cp", 2000, 800, 1, female_to_male=ratio, **CLEAN)
    assert set(population.genotypes.segregation) == set(OUTBRED_CALLS)
    for parent, column in enumerate(["cM_female", "cM_male"]):
        truth, inherited = homologues(population, parent)
        assert np.ptp(truth[column]) == pytest.approx(lengths[parent], rel=0.03)
        assert 100 * np.diff(inherited).sum(1).mean() == pytest.approx(np.ptp(truth[column]), rel=0.12)


def test_outbred_codes_and_snps_follow_one_inheritance():
    options = {"positions": np.zeros(200), **CLEAN}
    coded, snps = simulate("cp", dominant=0.5, **options), simulate("cp", snps=True, **options)
    mother, father = (homologues(coded, parent)[1][:, :1] for parent in (0, 1))

    def alleles(population):
        phases = (population.truth.phase.str[side].to_numpy() == "1" for side in (1, 2))
        return [inherited ^ phase for inherited, phase in zip((mother, father), phases, strict=True)]

    assert (coded.genotypes.calls & np.array([[AC, AD], [BC, BD]])[*np.array(alleles(coded), int)]).all()
    assert set(coded.genotypes.calls[:, coded.truth.dominant].ravel()) == {OUTBRED_CALLS["hkxhk"]["h-"], BD}
    parents = snps.genotypes.parents.calls
    dose = sum(
        np.where(parent == AB, allele, parent == BB) for parent, allele in zip(parents, alleles(snps), strict=True)
    )
    np.testing.assert_array_equal(snps.genotypes.calls, 2**dose)


@pytest.mark.parametrize(("system", "parent", "carriers"), [("XY", 1, "male"), ("ZW", 0, "female")])
def test_sex_chromosome(system, parent, carriers):
    population = simulate("cp", sex=system, **CLEAN)
    truth, inherited = homologues(population, parent)
    has_y = (population.individuals.sex == carriers).to_numpy()
    assert (inherited[:, truth.sex_linked] == has_y[:, None]).all()
    assert (inherited[:, (truth.chrom == 5) & ~truth.sex_linked] != has_y[:, None]).any()
    assert set(truth[["cM_female", "cM_male"][parent]][truth.sex_linked]) == {0}
    population = simulate("cp", sex=system, snps=True, **CLEAN)
    calls = population.true_calls[:, population.truth.hemizygous]
    assert set(calls[has_y].ravel()) == {AA, BB}
    assert (calls[~has_y] == AB).any(0).all()


def test_outbred_contaminants_break_mendels_rules():
    population = simulate("cp", 20, snps=True, selfs=2, strangers=2, segregation={"lmxll": 1}, **CLEAN)
    impossible = (population.true_calls | population.genotypes.parents.calls[1]) == (AA | BB)
    assert list(impossible.any(1)) == [False] * 20 + [True] * 4


def test_memory_is_a_few_bytes_a_call():
    tracemalloc.start()
    calls = simulate("f2", 1000, 30_000).genotypes.calls
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 * calls.size


@pytest.mark.parametrize(
    "options",
    [
        {"individuals": 1, "markers": 1, "chromosomes": 1},
        {"length": 0, "physical": True},
        {"missing": 1},
        {"cross": "cp", "junk": 1, "sex": "ZW", "depth": 1, "translocation": True},
        {"cross": "risib", "translocation": True, "distorted": 5, "individuals": 10},
    ],
)
def test_extremes(options):
    population = simulate(**options)
    assert population.genotypes.calls.shape == (len(population.individuals), len(population.truth))
    assert population.genotypes.missing.all() == ("missing" in options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cross": "tetraploid"}, "Unknown cross"),
        ({"individuals": 0}, "individuals=0"),
        ({"markers": 10.5}, "whole number"),
        ({"markers": 3}, "as many markers"),
        ({"markers": 10**7, "individuals": 10**5}, "Ask for fewer"),
        ({"error": 2}, "error"),
        ({"error": [0.1, 0.2]}, "2 rates for 1000"),
        ({"missing": float("nan")}, "missing=nan"),
        ({"seed": -1}, "seed=-1"),
        ({"length": "long"}, "length='long'"),
        ({"colour": 1}, "no such option"),
        ({"positions": [5, 1]}, "rise"),
        ({"positions": []}, "positions"),
        ({"positions": 5}, "positions"),
        ({"positions": [[0, 1], []]}, "positions"),
        ({"breakpoints": (50, 500)}, "within"),
        ({"breakpoints": 50}, "two places"),
        ({"translocation": True, "chromosomes": 1}, "two autosomes"),
        ({"dominant": 0.1}, "three genotypes"),
        ({"collapsed": 0.1}, "Give depth"),
        ({"sex": "XY"}, "cross cp"),
        ({"cross": "cp", "sex": "X0"}, "XY or ZW"),
        ({"cross": "cp", "swapped": 0.1}, "inbred"),
        ({"cross": "cp", "depth": 5, "segregation": {"abxcd": 1}}, "positive weight"),
        ({"cross": "cp", "segregation": {"lmxll": 0}}, "positive weight"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**options)
