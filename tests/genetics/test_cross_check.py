from dataclasses import replace

import numpy as np
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.formats.arrays import as_genotypes
from jaxmap.genetics.cross_check import resolve_cross, with_residual_settled
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING

F2 = "AHHB"
F5 = "A" * 15 + "HH" + "B" * 15
SHALLOW_F2 = "AAAHHBBB"
OUTBRED = ("AH", "HB", "AHHB")


def population(*urns, individuals=120):
    """Thirty markers for each urn of letters, from which their calls are drawn."""
    rng = np.random.default_rng(0)
    return as_genotypes(np.hstack([rng.choice(list(urn), (individuals, 30)) for urn in urns]))


@pytest.mark.parametrize(
    ("urns", "cross"),
    [
        ((F2,), "f2"),
        ((F2, "ACCC", "BDDD"), "f2"),
        ((F2, "A", "A", "B", "-"), "f2"),
        (("AH",), "bc"),
        (("AH", "HB"), "bc"),
    ],
)
def test_a_plain_backcross_or_f2_needs_no_cross(urns, cross):
    genotypes, model = resolve_cross(population(*urns), None)
    assert genotypes.cross == model.name == cross


@pytest.mark.parametrize(
    ("urns", "advice"),
    [(("AB",), "dh .*ril"), ((F5,), "f5"), ((SHALLOW_F2,), "f3 .*f2"), (OUTBRED, "cp"), (("A",), "with the cross")],
)
def test_anything_else_is_asked_about(urns, advice):
    with pytest.raises(InputError, match=f"not stated.*Give --cross {advice}"):
        resolve_cross(population(*urns), None)


@pytest.mark.parametrize(
    ("urns", "cross", "advice"),
    [
        ((F2,), "dh", "--cross f2"),
        ((F2,), "ril", "--cross f2"),
        ((F2,), "f6", "--cross f2"),
        ((F2,), "bc", "--cross f2"),
        ((F5,), "f2", "--cross f5"),
        (("AB",), "f2", "--cross dh"),
        (("AB",), "cp", "--cross dh"),
        (("AB",), "bc2f5", "--cross dh"),
        (("AB",), "bc1f3", "--cross dh"),
        ((F5,), "bc1f5", "--cross f5"),
        (("AH",), "f2", "--cross bc"),
        (("AH",), "dh", "--cross bc"),
        (OUTBRED, "f2", "--cross cp"),
        (OUTBRED, "bc", "--cross cp"),
        (("ACCC", "BDDD"), "dh", "--cross f2"),
        (("AHD",), "bc", "--codes"),
    ],
)
def test_a_cross_that_plainly_does_not_fit_is_refused(urns, cross, advice):
    with pytest.raises(InputError, match=f"{cross} does not fit.*Give {advice}.*supported crosses"):
        resolve_cross(population(*urns), cross)


@pytest.mark.parametrize("cross", ["bc1f2", "bc1f3", "bc1f6", "bc2f4"])
@pytest.mark.parametrize("individuals", [20, 200])
def test_true_backcrossed_lines_pass(cross, individuals):
    genotypes = jaxmap.simulate(cross, individuals, 100, 2, error=0.05, swapped=0.3, distorted=1).genotypes
    assert resolve_cross(genotypes, cross)[1].name == cross


def two_kinds(first_seed, second_seed, repulsion=False):
    """A/H markers from one backcross, and H/B markers from another."""
    one, other = (
        jaxmap.simulate("bc", 80, 40, 2, length=50, seed=seed).genotypes for seed in (first_seed, second_seed)
    )
    heterozygous = np.hstack([one.calls[:, ::2], other.calls[:, 1::2]]) == AB
    heterozygous[:, ::2] ^= repulsion
    is_b = np.arange(40) % 4 > 1 if repulsion else np.arange(40) >= 20
    return as_genotypes(np.where(heterozygous, "H", np.where(is_b, "B", "A")))


@pytest.mark.parametrize("cross", [None, "bc", "f2"])
@pytest.mark.parametrize("repulsion", [False, True])
def test_the_meioses_of_two_parents_are_advised_cp(cross, repulsion):
    with pytest.raises(InputError, match=r"two segregating parents.*Give --cross cp"):
        resolve_cross(two_kinds(1, 2, repulsion), cross)
    assert resolve_cross(two_kinds(1, 2, repulsion), "cp")[1].name == "cp"


def test_a_small_noisy_outbred_family_is_advised_cp(shared):
    with pytest.raises(InputError, match="Give --cross cp"):
        resolve_cross(jaxmap.read(shared / "data/inputs/outbred_noisy_ahb.csv"), None)


def test_a_backcross_with_arbitrary_alleles_is_not():
    assert resolve_cross(two_kinds(1, 1), None)[1].name == "bc"


def test_outbred_codes_fit_no_inbred_cross():
    with pytest.raises(InputError, match="Give --cross cp"):
        resolve_cross(as_genotypes([["ll", "nn"], ["lm", "np"]]), "f2")


def test_a_few_individuals_refute_nothing():
    assert resolve_cross(as_genotypes([["A", "A"], ["B", "B"], ["A", "B"]]), "f2")[1].name == "f2"


@pytest.mark.parametrize("urns", [("AH",), ("BH",), ("AB",), ("AH", "BH"), ("AC", "BD")])
def test_any_spelling_of_a_backcross_gives_the_same_calls(urns):
    given = population(*urns)
    before = given.calls.copy()
    genotypes, _ = resolve_cross(given, "bc")
    np.testing.assert_array_equal(genotypes.calls, population(*["AH"] * len(urns)).calls)
    np.testing.assert_array_equal(given.calls, before)
    assert bool(genotypes.notes) == (urns != ("AH",))


def test_the_other_homozygote_of_a_backcross_is_counted():
    given = population("AH" * 30 + "B")
    genotypes, _ = resolve_cross(given, "bc")
    np.testing.assert_array_equal(genotypes.missing, given.calls == BB)
    assert f"Set {genotypes.missing.sum()} calls" in genotypes.notes[0]


def test_the_recurrent_parent_becomes_a():
    genotypes, _ = resolve_cross(population("B" * 11 + "HHAAA"), "bc1f3")
    np.testing.assert_array_equal(genotypes.calls, population("A" * 11 + "HHBBB").calls)


@pytest.mark.parametrize("cross", ["dh", "hap", "ril", "risib", "iril6"])
def test_heterozygotes_of_homozygous_lines_are_counted(cross):
    given = population(F5)
    genotypes, _ = resolve_cross(given, cross)
    np.testing.assert_array_equal(genotypes.calls, np.where(given.calls == AB, MISSING, given.calls))
    assert f"Set {genotypes.missing.sum()} heterozygous" in genotypes.notes[0]
    assert "--cross f5" in genotypes.notes[0]


@pytest.mark.parametrize(("urns", "cross"), [((F5,), "f5"), ((F2, "ACCC"), "f2"), (OUTBRED, "cp"), ((F2,), "ail6")])
def test_calls_that_fit_are_left_alone(urns, cross):
    given = population(*urns)
    genotypes, _ = resolve_cross(given, cross)
    assert genotypes.calls is given.calls
    assert genotypes.notes == ()


def test_a_shallow_f2_passes_with_one_note():
    genotypes, _ = resolve_cross(resolve_cross(population(SHALLOW_F2), "f2")[0], None)
    assert ["where f2 has 50%" in note for note in genotypes.notes] == [True]


def test_the_users_cross_wins_over_the_files():
    assert resolve_cross(replace(population("AB"), cross="dh"), "ril")[1].name == "ril"


def test_reads_need_the_cross_and_are_not_judged_by_their_calls():
    single = as_genotypes(np.eye(2, dtype=int)[np.random.default_rng(0).integers(2, size=(100, 30))])
    with pytest.raises(InputError, match="Give --cross"):
        resolve_cross(single, None)
    assert resolve_cross(single, "f2")[0].calls is single.calls


def test_reads_of_a_backcross_to_the_second_parent():
    genotypes, _ = resolve_cross(as_genotypes(np.array([[[0, 5]], [[2, 3]], [[0, 1]]])), "bc")
    assert genotypes.reads[:, 0].tolist() == [[5, 0], [3, 2], [1, 0]]


def test_probabilities_follow_the_two_genotypes_of_the_cross():
    given = as_genotypes([[0.75, 0.25]])
    assert resolve_cross(given, "dh")[0].likelihoods.tolist() == [[[0.75, 0, 0.25], [0.25, 0, 0.75]]]
    backcross, _ = resolve_cross(given, "bc")
    assert backcross.likelihoods.tolist() == [[[0.75, 0.25, 0], [0.25, 0.75, 0]]]
    assert backcross.calls.tolist() == [[AA, AB]]
    with pytest.raises(InputError, match="three genotypes"):
        resolve_cross(given, "f2")


@pytest.mark.parametrize(
    ("name", "shape", "crosses"),
    [
        ("arabidopsis_cvicol_ril", (367, 90), ["ril", "f6"]),
        ("barley_sxm_dh", (150, 223), ["dh"]),
        ("brassica_genome_dh", (104, 300), ["dh"]),
        ("brassica_lg9_dh", (104, 10), ["dh"]),
        ("cranberry_cp", (362, 2719), ["cp", None]),
        ("maize_gbs_f2", (90, 11202), ["f2"]),
        ("maize_ibm_gbs_ril", (275, 13896), ["ril", "iril6"]),
        ("mouse_bxd_risib", (198, 7127), ["risib"]),
        ("mouse_gough_f2", (1212, 11526), ["f2", None]),
        ("mouse_hyper_bc", (250, 170), ["bc", None]),
        ("rice_gbs_f2", (50, 1096), ["f2"]),
        ("soybean_nam02_ril", (140, 3236), ["ril", "f5"]),
        ("wheat_dh", (218, 599), ["dh"]),
    ],
)
def test_real_populations_pass(shared, name, shape, crosses):
    genotypes = jaxmap.read(shared / "data/real" / name / "genotypes.csv.gz")
    assert genotypes.calls.shape == shape
    for cross in crosses:
        assert resolve_cross(genotypes, cross)[1].name == (cross or crosses[0])


@pytest.mark.parametrize(("is_dense", "doses", "verb"), [(True, (0, 1, 2), "Used"), (False, (0, 2), "Set")])
def test_inbred_lines_keep_their_heterozygous_calls_on_a_dense_map(is_dense, doses, verb):
    drafted = family_of(*resolve_cross(population(F5), "ril", residual=True)).with_errors(right_or_wrong=is_dense)
    family = with_residual_settled(drafted)
    assert (family.cross.name, family.cross.doses) == ("ril", doses)
    assert (family.genotypes.calls == AB).any() == is_dense and family.genotypes.notes[0].startswith(verb)
