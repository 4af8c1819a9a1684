from itertools import product

import numpy as np
import pytest

import jaxmap
from jaxmap.genetics.crosses import MAP_FUNCTIONS, cross_named, nearly_fixed

NAMES = "bc dh hap ril risib f2 f3 f6 f12 bc2 bc3f1 bc1f2 bc1f3 bc2f4 ail2 ail3 ail8 iril2 iril6 cp".split()  # noqa: SIM905
FRACTIONS = [0.0, 1e-6, 0.01, 0.2, 0.5]
# A haplotype is 2 × its allele at the first locus + its allele at the second; a genotype is an ordered pair of them.
AA, BB = np.eye(4)[0], np.eye(4)[3]
F1 = np.outer(AA, BB)


def gametes(r):
    table = np.zeros((4, 4, 4))
    for pair, first, second in product(product(range(4), repeat=2), (0, 1), (0, 1)):
        table[(*pair, pair[first] & 2 | pair[second] & 1)] += (1 - r if first == second else r) / 2
    return table


def enumerated(name, r):
    """The distribution of two-locus genotypes, by following the breeding scheme."""
    table = gametes(r)

    def pool(genotypes):
        return np.einsum("ab,abg->g", genotypes, table)

    def selfed(genotypes, times):
        for _ in range(times):
            genotypes = np.einsum("ab,abg,abh->gh", genotypes, table, table)
        return genotypes

    if name in ("dh", "hap"):
        return np.diag(pool(F1))
    if name == "risib":
        child = np.einsum("abg,cdh->abcdgh", table, table).reshape(256, 16)
        pairs = np.outer(F1, F1).ravel()
        for _ in range(200):
            pairs = ((child.T * pairs) @ child).ravel()
        return pairs.reshape(16, 16).sum(1).reshape(4, 4)
    name = {"bc": "bc1", "cp": "bc1", "ril": "iril2"}.get(name, name)  # a strand of cp is one parent's backcross
    genotypes = F1
    if "il" in name:
        for _ in range(int(name.split("il")[1]) - 1):
            genotypes = np.outer(pool(genotypes), pool(genotypes))
        return selfed(genotypes, 70 if name.startswith("iril") else 0)
    backcrosses, _, generation = name.partition("f")
    for _ in range(int(backcrosses[2:] or 0)):
        genotypes = np.outer(pool(genotypes), AA)
    return selfed(genotypes, int(generation or 1) - 1)


@pytest.mark.parametrize("name", NAMES)
def test_joint_equals_enumeration(name):
    cross = cross_named(name)
    for r, joint in zip(FRACTIONS, cross.joint(np.array(FRACTIONS)), strict=True):
        doses = np.zeros((3, 3))
        for (one, other), chance in np.ndenumerate(enumerated(name, r)):
            doses[one // 2 + other // 2, one % 2 + other % 2] += chance
        np.testing.assert_allclose(joint, doses[np.ix_(cross.doses, cross.doses)], rtol=1e-8, atol=1e-18)
        assert joint.sum() == pytest.approx(1)
        np.testing.assert_allclose(joint.sum(1), cross.start)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "cp"])
def test_simulated_meioses_follow_the_joint(name):
    cross, count, places = cross_named(name), 3000, np.array([0.0, 5, 30])
    calls = jaxmap.simulate(name, count, positions=places, error=0, missing=0, shuffle=False).genotypes.calls
    states = calls[..., None] == 2 ** np.array(cross.doses)
    assert states.any(-1).all()
    # Each generation of intermating adds its own sampling error.
    generations = int(name.split("il")[1]) - 1 if name.startswith(("ail", "iril")) else 1

    def largest_deviation(stretch):
        expected = cross.joint((1 - np.exp(-stretch * places[1:] / 50)) / 2)
        found = np.einsum("ia,ilb->lab", states[:, 0].astype(float), states[:, 1:]) / count
        return (abs(found - expected) / np.sqrt((expected + 1 / count) * generations / count)).max()

    assert largest_deviation(1) < 4
    assert largest_deviation(0.2) > 4


@pytest.mark.parametrize("name", NAMES)
def test_fraction_inverts_junctions(name):
    cross, r = cross_named(name), np.r_[0, np.geomspace(1e-7, 0.45, 40)]
    np.testing.assert_allclose(cross.fraction(cross.junctions(r)), r, rtol=1e-4)
    assert cross.fraction(np.array(2.0)) < 0.5


@pytest.mark.parametrize(
    ("name", "per_morgan"), [("bc", 1), ("f2", 2), ("f4", 3.5), ("ril", 2), ("risib", 4), ("ail6", 6), ("iril6", 4)]
)
def test_map_expansion(name, per_morgan):
    assert cross_named(name).junctions(np.array(1e-7)) / 1e-7 == pytest.approx(per_morgan, rel=1e-4)


def test_map_functions():
    r = np.array([0.1, 0.3])
    np.testing.assert_allclose(MAP_FUNCTIONS["haldane"](r), [11.157, 45.815], atol=1e-3)
    np.testing.assert_allclose(MAP_FUNCTIONS["kosambi"](r), [10.137, 34.657], atol=1e-3)


@pytest.mark.parametrize("name", ["f1", "f13", "bc0", "ail1", "tetraploid", ""])
def test_unknown_cross(name):
    with pytest.raises(jaxmap.InputError, match="Give one of"):
        cross_named(name)


@pytest.mark.parametrize("name", ["ril", "risib", "iril6"])
@pytest.mark.parametrize("generation", [4, 12])
def test_nearly_fixed_lines_keep_their_scale(name, generation):
    lines, r = cross_named(name), np.array([1e-5, 0.01, 0.05])
    nearly = nearly_fixed(lines, generation)
    assert nearly.start[1] == pytest.approx(0.5 ** (generation - 1))
    np.testing.assert_allclose(nearly.junctions(r), 2 * lines.junctions(r), rtol=0.04)
    np.testing.assert_allclose(nearly.joint(np.array(0.5)), np.outer(nearly.start, nearly.start), atol=1e-12)
