from dataclasses import replace

import numpy as np
import pytest

import jaxmap
from jaxmap.genetics import outbred
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, AB, BB
from jaxmap.genetics.notes import MarkerNote, Note, Reason
from jaxmap.grouping.outline import outline
from jaxmap.inference.posterior import GroupPosterior
from jaxmap.results.restating import as_inherited


def drafted(genotypes, kept_individuals=False, expected=None):
    genotypes, cross = resolve_cross(genotypes, None)
    count, markers = genotypes.calls.shape
    family = family_of(genotypes, cross)
    return outline(family, np.full(count, kept_individuals), np.zeros(markers, bool), expected)


def family(markers=400, chromosomes=2, **options):
    return jaxmap.simulate("cp", 150, markers, chromosomes, seed=5, **options)


def chromosomes(draft, truth):
    return sorted(sorted(set(truth.chrom.iloc[sketch.markers]) - {0}) for sketch in draft.groups)


def assert_recovered(draft, truth, placed=0.97, ordered_by=None, types=True):
    assert len(draft.groups) == truth.chrom.max()
    assert sum(len(sketch.markers) for sketch in draft.groups) >= placed * len(truth)
    for sketch in draft.groups:
        true, kinds = truth.iloc[sketch.markers], draft.family.kinds[sketch.markers]
        assert true.chrom.nunique() == 1
        ordered = (true.segregation != ordered_by).to_numpy()
        assert abs(np.corrcoef(true.cM[ordered], sketch.position[ordered])[0, 1]) > 0.95
        if not types:
            continue
        assert (outbred.segregation(kinds, sketch.coding) == true.segregation).mean() > 0.98
        # The simulator states the phase of a SNP by its allele B, and not by JoinMap's letter.
        first = outbred.haplotypes(kinds, sketch.coding)[:, ::2]
        for parent in (0, 1):
            stated = true.phase.str[1 + parent].to_numpy()
            same = (np.isin(first[:, parent], list("Bbdfgkmp")) == (stated == "1"))[stated != "-"]
            assert not len(same) or max(same.mean(), 1 - same.mean()) > 0.98


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"snps": True},
        {"dominant": 1.0},
        {"snps": True, "dominant": 0.5},
        {"segregation": {"hkxhk": 18, "lmxll": 1, "nnxnp": 1}},
        {"segregation": {"lmxll": 1, "hkxhk": 1}},
        {"segregation": {"abxcd": 1, "efxeg": 1}, "markers": 24},
        {"snps": True, "markers": 60},
        {"snps": True, "distorted": 2, "selection": 0.8},
        {"depth": 3, "parent_depth": 1},
        {"depth": 10, "overdispersion": 0.1, "uneven_bias": 0.4, "collapsed": 0.05},
    ],
    ids=str,
)
def test_groups_order_types_and_phases(options):
    population = family(**options)
    assert_recovered(drafted(population.genotypes), population.truth)


@pytest.mark.parametrize(("ratio", "unordered"), [(0, "lmxll"), (np.inf, "nnxnp")])
def test_a_parent_without_crossovers(ratio, unordered):
    population = family(snps=True, female_to_male=ratio)
    assert_recovered(drafted(population.genotypes), population.truth, ordered_by=unordered)


def test_a_parent_that_is_homozygous_over_a_stretch():
    population = family(snps=True)
    kept = ~((population.truth.segregation != "nnxnp") & population.truth.cM.between(25, 70)).to_numpy()
    assert_recovered(drafted(population.genotypes.select(markers=kept)), population.truth[kept])


@pytest.mark.parametrize("options", [{"snps": True}, {"segregation": {"hkxhk": 1}}], ids=str)
def test_without_parents_the_sexes_are_in_doubt(options):
    population = family(**options)
    draft = drafted(replace(population.genotypes, parents=None))
    assert_recovered(draft, population.truth, types=False)
    assert all(Note(Reason.SEXES_UNKNOWN) in sketch.notes for sketch in draft.groups)


def test_the_progeny_overrule_wrong_parents():
    population = family(snps=True)
    calls = population.genotypes.parents.calls.copy()
    calls[:, ::5] = calls[::-1, ::5]
    calls[:, 1::10] = AA
    parents = replace(population.genotypes.parents, calls=calls)
    assert_recovered(drafted(replace(population.genotypes, parents=parents)), population.truth)


def test_a_stated_type_with_the_parents_exchanged_is_restated():
    population = family()
    genotypes = population.genotypes
    wrong = np.flatnonzero(np.isin(genotypes.segregation, ["lmxll", "abxcd"]))[::8]
    calls, types = genotypes.calls.copy(), genotypes.segregation.copy()
    calls[:, wrong] = outbred.CALLS_EXCHANGED[calls[:, wrong]]
    types[wrong] = np.where(types[wrong] == "lmxll", "nnxnp", "abxcd")
    draft = drafted(replace(genotypes, calls=calls, segregation=types))
    unsampled = [GroupPosterior(group.markers, group.coding, *[None] * 6) for group in draft.groups]
    restated, posteriors = as_inherited(draft.family, unsampled)
    groups = [group._replace(coding=own.coding) for group, own in zip(draft.groups, posteriors, strict=True)]
    assert_recovered(draft._replace(family=restated, groups=groups), population.truth)
    assert (restated.genotypes.calls == genotypes.calls).all()
    assert f"At {len(wrong)} markers" in restated.genotypes.notes[-1]


def test_lines_with_no_partner_are_groups_of_their_own():
    draft = drafted(family(segregation={"lmxll": 1, "nnxnp": 1}).genotypes)
    assert len(draft.groups) == 4
    assert all(Note(Reason.ONE_PARENT) in sketch.notes for sketch in draft.groups)


def test_sites_that_join_two_loci_are_left_out():
    population = family(snps=True, error=0.0, missing=0.0)
    genotypes, truth = population.genotypes, population.truth
    maternal = genotypes.calls[:, np.flatnonzero(truth.segregation == "lmxll")[0]] == 2
    sites = np.flatnonzero(truth.segregation == "hkxhk")[:3]
    genotypes.calls[:, sites] = 1 << (maternal + np.random.default_rng(0).integers(2, size=150))[:, None]
    notes = drafted(genotypes).marker_notes
    assert np.flatnonzero(notes == MarkerNote.HALF_LINKED).tolist() == sites.tolist()


def test_strangers_selfs_half_sibs_and_repeats_are_set_aside():
    population = family(markers=1200, chromosomes=8, selfs=2, strangers=2, repeats=1)
    genotypes = population.genotypes
    paternal = np.flatnonzero(genotypes.segregation == "nnxnp")
    genotypes.calls[7, paternal] = np.random.default_rng(0).permutation(genotypes.calls[7, paternal])
    draft = drafted(genotypes)
    assert sorted(draft.individual_notes) == [7, 150, 151, 152, 153, 154]
    assert str(draft.individual_notes[154]).startswith(f"repeat of {genotypes.individuals[0]}: ")
    assert len(draft.family.individuals) == 149
    assert len(drafted(genotypes, kept_individuals=True).family.individuals) == 155


def test_an_f2_sets_aside_an_inbred_line_and_a_mixture():
    genotypes = jaxmap.simulate("f2", 80, 1200, 10, depth=15, seed=5).genotypes
    line = jaxmap.simulate("f2", 80, 1200, 10, seed=5, error=0, missing=0)
    rng = np.random.default_rng(0)
    is_b = (line.truth.chrom % 2 == 0) ^ (line.truth.cM > 50)
    genotypes.reads[3], genotypes.calls[3] = (
        np.where(is_b.to_numpy()[:, None], [0, 15], [15, 0]),
        np.where(is_b, BB, AA),
    )
    genotypes.reads[9] += rng.binomial(genotypes.reads[20], 0.2).astype(np.uint8)
    notes = drafted(genotypes).individual_notes
    assert {row: note.kind for row, note in notes.items()} == {3: "an inbred line", 9: "a mixture"}


def test_individuals_get_their_own_miscoding_only_if_it_differs():
    genotypes = family(markers=1500, chromosomes=3, snps=True, error=0.005).genotypes
    assert drafted(genotypes).family.errors.extra_miscoding is None
    genotypes.calls[:30] = family(markers=1500, chromosomes=3, snps=True, error=0.045).genotypes.calls[:30]
    learned = drafted(genotypes).family
    assert len(learned.individuals) == 150
    assert learned.errors.extra_miscoding[:30].mean() == pytest.approx(0.04, abs=0.015)
    assert learned.errors.extra_miscoding[30:].mean() < 0.004


def test_the_order_of_columns_does_not_matter():
    genotypes = family(depth=6).genotypes
    one, other = (drafted(given) for given in (genotypes, genotypes.select(markers=np.arange(400)[::-1])))
    for first, second in zip(one.groups, other.groups, strict=True):
        assert (first.markers == 399 - second.markers).all() and (first.coding == second.coding).all()
        np.testing.assert_allclose(first.position, second.position, atol=1e-4)


@pytest.mark.parametrize(("markers", "count", "dominant"), [(28, 2, 0.0), (200, 5, 0.3)])
def test_sparse_markers_of_both_parents_give_whole_chromosomes(markers, count, dominant):
    population = family(markers, count, segregation={"hkxhk": 1}, dominant=dominant)
    assert chromosomes(drafted(population.genotypes), population.truth) == [[number + 1] for number in range(count)]


@pytest.mark.parametrize("expected", [None, 4])
def test_a_chance_link_between_two_lines_joins_no_chromosomes(expected):
    population = jaxmap.simulate("cp", 150, 240, 4, length=60, junk=0.02, seed=1)
    assert chromosomes(drafted(population.genotypes, expected=expected), population.truth) == [[1], [2], [3], [4]]


def with_gap(seed, width):
    population = jaxmap.simulate("cp", 100, 150, 3, length=70 + width, seed=seed)
    truth = population.truth
    outside = ~((truth.chrom == 1) & truth.cM.between(35, 35 + width)).to_numpy()
    return population.genotypes.select(markers=outside), truth[outside]


def test_both_parents_together_bridge_a_gap_that_neither_can():
    # 40 cM, and the 4 cM to the nearest markers, give each parent a chi-square of about 17; lines need 25.
    found = [chromosomes(drafted(genotypes), truth) for genotypes, truth in (with_gap(seed, 40) for seed in range(10))]
    assert found.count([[1], [2], [3]]) >= 7


def test_an_expected_count_settles_doubtful_gaps_either_way():
    for seed in range(3):
        genotypes, truth = with_gap(seed, 45)
        assert chromosomes(drafted(genotypes, expected=3), truth) == [[1], [2], [3]]
        assert chromosomes(drafted(genotypes, expected=4), truth) == [[1], [1], [2], [3]]


@pytest.mark.parametrize("place", [0, 40])
def test_a_site_that_mixes_two_chromosomes_does_not_bridge_them(place):
    for seed in range(4):
        population = jaxmap.simulate("cp", 200, 160, 4, length=80, snps=True, missing=0.0, seed=seed)
        genotypes, truth = population.genotypes, population.truth
        maternal = truth[truth.segregation == "lmxll"]
        one, other = ((maternal.cM[maternal.chrom == c] - at).abs().idxmin() for c, at in ((1, 0), (2, place)))
        site = truth.index[(truth.chrom == 3) & (truth.segregation == "lmxll")][0]
        heterozygous = genotypes.calls[:, [one, other]] == AB
        genotypes.calls[:, site] = np.where(heterozygous[np.arange(200), np.arange(200) % 2], AB, AA)
        genotypes.parents.calls[:, site] = AB, AA
        truth.loc[site, "chrom"] = 0
        assert chromosomes(drafted(genotypes), truth) == [[1], [2], [3], [4]]


@pytest.mark.parametrize(
    ("design", "options", "seeds"),
    [
        ((96, 60, 2), {"length": 60, "dominant": 0.5}, [24]),
        (
            (150, 40, 2),
            {"length": 80, "dominant": 0.5, "segregation": {"hkxhk": 2, "lmxll": 1, "nnxnp": 1}},
            range(15, 21),
        ),
        ((100, 200, 5), {"length": 80, "snps": True}, [31]),
    ],
)
def test_small_groups_are_not_folded(design, options, seeds):
    for seed in seeds:
        population = jaxmap.simulate("cp", *design, seed=seed, **options)
        for sketch in drafted(population.genotypes).groups:
            assert abs(np.corrcoef(population.truth.cM[sketch.markers], sketch.position)[0, 1]) > 0.9


@pytest.mark.parametrize("seed", [1004, 1006])
def test_unequal_maps_of_a_small_group_run_the_same_way(seed):
    """Between two shared markers nothing says how the parents' own markers interleave, so each is judged alone."""
    population = jaxmap.simulate("cp", 100, 120, 3, length=70, depth=4, female_to_male=3, seed=seed)
    for sketch in drafted(population.genotypes).groups:
        true = population.truth.iloc[sketch.markers].assign(position=sketch.position)
        mother, father = (true.cM.corr(true.position[true.segregation != other]) for other in ("nnxnp", "lmxll"))
        assert min(abs(mother), abs(father)) > 0.85 and mother * father > 0


def test_sparse_families_mix_no_chromosomes_and_hardly_a_marker():
    astray = 0
    for seed in range(1010, 1020):
        population = jaxmap.simulate("cp", 100, 60, 4, seed=seed)
        groups = drafted(population.genotypes).groups
        astray += sum(population.truth.chrom[group.markers].value_counts().iloc[1:].sum() for group in groups)
    assert astray <= 1  # a marker far from all its parent's others has a chance of 1% to be linked elsewhere


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("shared", "hinged"), [((40,), True), ((40, 40, 40), True), ((25, 55), False)], ids=str)
def test_maps_that_meet_at_one_point_have_no_known_direction(shared, hinged, seed):
    places = sorted([*np.linspace(0, 80, 60), *shared])
    designs = [
        jaxmap.simulate("cp", 150, positions=[places], segregation=kinds, shuffle=False, seed=seed)
        for kinds in ({"lmxll": 1, "nnxnp": 1}, {"abxcd": 1})
    ]
    own, both = (population.genotypes for population in designs)
    is_shared = designs[0].truth.cM.isin(shared).to_numpy()
    own.calls[:, is_shared], own.segregation[is_shared] = both.calls[:, is_shared], "abxcd"
    (sketch,) = drafted(own).groups
    assert (Note(Reason.HINGED) in sketch.notes) == hinged
