"""What must neither split a chromosome nor join two, and what the review then says of it."""

import numpy as np
import pytest

import jaxmap
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, BB, MISSING
from jaxmap.genetics.notes import MarkerNote, Reason, note_on
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.joining import joined
from jaxmap.grouping.judging import Ruling
from jaxmap.grouping.outline import outline
from jaxmap.grouping.pieces import gap_between, piece_of
from jaxmap.grouping.review import Review
from jaxmap.grouping.seriation import seriated

EVEN = np.linspace(0, 100, 101)


def bred(cross, size, positions, seed=1, **options):
    population = jaxmap.simulate(cross, size, positions=positions, shuffle=False, seed=seed, **options)
    return population.genotypes, population.truth


def draft_of(genotypes, expected=None):
    individuals, markers = (np.zeros(size, bool) for size in genotypes.calls.shape)
    return outline(family_of(genotypes, cross_named(genotypes.cross)), individuals, markers, expected)


def chromosomes(draft, truth):
    return sorted(sorted(set(truth.chrom.iloc[group.markers])) for group in draft.groups)


def separate(count):
    return [[number + 1] for number in range(count)]


def rulings(draft):
    return [decision.ruling for decision in Review(draft.family, draft.groups, None).decisions()]


def as_bred(truth, rows):
    markers = np.flatnonzero(rows)
    return DraftGroup(markers, np.zeros(len(markers), np.int8), truth.cM.to_numpy()[markers] / 50)


@pytest.mark.parametrize("cross", ["dh", "f2", "cp"])
def test_thin_arms_and_chromosomes_are_kept_beside_dense_ones(cross):
    arm = np.r_[np.linspace(0, 50, 6000), np.linspace(54, 110, 20)]
    genotypes, truth = bred(cross, 120, [arm, np.linspace(0, 30, 12), np.linspace(0, 30, 12)])
    draft = draft_of(genotypes)
    assert chromosomes(draft, truth) == separate(3)
    assert not draft.marker_notes[6000:].any()
    dense = draft.groups[0]
    assert np.isin(np.arange(6010, 6020), dense.markers[: dense.sampled]).sum() >= 8


def test_ten_times_the_markers_in_one_region_leave_the_rest_alone():
    genotypes, truth = bred("dh", 150, [np.sort(np.r_[EVEN, np.linspace(40, 60, 3000)]), EVEN, EVEN[::8]])
    fewer = np.flatnonzero(~truth.cM.between(40, 60) | (truth.chrom > 1) | (truth.index % 10 == 0))
    dense, thinned = draft_of(genotypes), draft_of(genotypes.select(markers=fewer))
    assert chromosomes(dense, truth) == chromosomes(thinned, truth.iloc[fewer]) == separate(3)
    assert not dense.marker_notes.any() and not thinned.marker_notes.any()
    for one, other in zip(dense.groups, thinned.groups, strict=True):
        assert np.ptp(one.position) == pytest.approx(np.ptp(other.position), rel=0.1)


@pytest.mark.parametrize("inside", [0, 15, 50])
def test_an_incompatibility_joins_nothing_and_is_named(inside):
    genotypes, truth = bred("dh", 500, [EVEN] * 3)
    dies = (genotypes.calls[:, inside] == AA) & (genotypes.calls[:, 101 + inside] == BB)
    draft = draft_of(genotypes.select(individuals=~dies))
    assert chromosomes(draft, truth) == separate(3)
    assert rulings(draft) == [Ruling.SELECTED]


@pytest.mark.parametrize("cross", ["dh", "f2"])
def test_markers_of_two_homoeologues_join_nothing_and_are_left_out(cross):
    genotypes, truth = bred(cross, 200, [EVEN, EVEN, EVEN[::4]], missing=0)
    genotypes.calls[:, 202:] = np.minimum(genotypes.calls[:, :101:4], genotypes.calls[:, 101:202:4])
    draft = draft_of(genotypes)
    assert [truth.chrom[group.markers].nunique() for group in (g.rows(g.markers < 202) for g in draft.groups)] == [1, 1]
    assert not draft.marker_notes[:202].any()
    assert (draft.marker_notes[202:] == MarkerNote.TWO_LOCI).mean() > 0.75


@pytest.mark.parametrize("seed", range(3))
def test_two_panels_of_markers_are_no_translocation(seed):
    genotypes, truth = bred("f2", 192, [np.linspace(0, 100, 200)] * 2, seed)
    panel = np.random.default_rng(seed).choice(3, 400, p=[0.1, 0.45, 0.45])
    genotypes.calls[(panel > 0) & (panel != np.repeat([1, 2], 96)[:, None])] = MISSING
    draft = draft_of(genotypes)
    assert chromosomes(draft, truth) == separate(2)
    assert not any(group.notes for group in draft.groups)


@pytest.mark.parametrize("markers", [40, 400])
def test_a_translocation_gives_its_four_arms(markers):
    population = jaxmap.simulate("dh", 231, markers, 2, translocation=True, seed=1)
    groups = draft_of(population.genotypes).groups
    assert sorted(note_on(group.notes, Reason.ARM).details["arm"] for group in groups) == [1, 2, 3, 4]
    assert len({population.truth.arm[group.markers].mode()[0] for group in groups}) == 4


def test_a_driving_locus_is_named_by_its_two_ends():
    genotypes, truth = bred("dh", 400, [EVEN] * 2)
    draft = draft_of(genotypes.select(individuals=genotypes.calls[:, 49:52].max(1) == AA))
    (decision,) = Review(draft.family, draft.groups, None).decisions()
    assert decision.ruling is Ruling.DISTORTED
    assert sorted(np.sign(truth.cM[list(decision.markers)] - 50)) == [-1, 1]
    assert (abs(truth.cM[list(decision.markers)] - 50) < 15).all()
    whole = joined(draft.family, [group for group in draft.groups if truth.chrom[group.markers[0]] == 1])
    assert abs(np.corrcoef(whole.position, truth.cM[whole.markers])[0, 1]) > 0.9


def test_an_expected_count_does_not_overrule_a_clear_link_across_a_gap():
    genotypes, truth = bred("dh", 500, [np.r_[EVEN[:30], EVEN[:30] + 65]] * 2)
    assert chromosomes(draft_of(genotypes, 4), truth) == separate(2)


def test_kept_junk_has_no_say_in_the_review():
    genotypes, truth = bred("dh", 150, [EVEN] * 2)
    junk = truth.cM.between(48, 53).to_numpy()
    genotypes.calls[:, junk] = np.random.default_rng(0).choice([AA, BB], (150, junk.sum()))
    spread_out = truth.assign(cM=truth.cM + 20 * (truth.cM - 48).clip(0, 5))
    groups = [as_bred(spread_out, truth.chrom == number) for number in (1, 2)]
    family = family_of(genotypes, cross_named("dh"))
    assert Review(family, groups, None).revision()[0]
    assert not Review(family, groups, None, junk).revision()[0]


def test_few_lines_give_whole_chromosomes_and_never_two_in_one():
    found = [
        chromosomes(draft_of(p.genotypes), p.truth)
        for p in (jaxmap.simulate("dh", 35, 480, 6, seed=s) for s in range(8))
    ]
    assert all(len(group) == 1 for groups in found for group in groups)
    assert np.mean([len(groups) for groups in found]) <= 7


def test_the_review_splits_two_chromosomes_and_joins_two_halves():
    genotypes, truth = bred("dh", 150, [EVEN] * 3)
    fused = as_bred(truth.assign(cM=truth.cM + 140 * (truth.chrom == 2)), truth.chrom < 3)
    halves = [as_bred(truth, (truth.chrom == 3) & side) for side in (truth.cM < 40, truth.cM > 60)]
    gone, new = Review(family_of(genotypes, cross_named("dh")), [fused, *halves], None).revision()
    assert sorted(gone) == [0, 1, 2]
    assert sorted(set(truth.chrom[group.markers]) for group in new if len(group.markers) > 90) in (
        [{1}, {2}],
        [{2}, {1}],
    )
    (whole,) = (group for group in new if len(group.markers) < 90)
    assert abs(np.corrcoef(whole.position, truth.cM[whole.markers])[0, 1]) > 0.99


def test_a_weak_join_is_recorded_at_its_gap():
    genotypes, truth = bred("dh", 100, [np.r_[EVEN[:40], EVEN[:40] + 75], EVEN + 0.5, np.linspace(0, 130, 100)], seed=2)
    draft = draft_of(genotypes)
    (decision,) = Review(draft.family, draft.groups, None).decisions()
    assert decision.ruling is Ruling.JOINED
    assert sorted(truth.cM[list(decision.markers)]) == pytest.approx([39, 75], abs=6)


def test_the_likelihood_of_a_gap_is_that_of_its_recombinants():
    genotypes, truth = bred("dh", 400, [[0] * 5 + [30] * 5], error=0, missing=0)
    family = family_of(genotypes, cross_named("dh"))
    left, right = (piece_of(family, as_bred(truth, truth.cM == place)) for place in (0, 30))
    counts = np.histogram2d(*genotypes.calls[:, [0, 5]].T, 2)[0]
    exact = 2 * (counts * np.log(counts * 400 / np.outer(counts.sum(1), counts.sum(0)))).sum()
    gap = gap_between(family, left, 0, right, 0)
    assert gap.chi_square == pytest.approx(exact, rel=0.02)
    assert gap.width == pytest.approx(-np.log(1 - 2 * (1 - np.trace(counts) / 400)), rel=0.13)


def test_a_noisy_row_keeps_its_place_and_does_not_go_to_an_end():
    position, noise = np.linspace(0, 1, 21), 0.03 + 0.2 * (np.arange(21) == 7)
    r = np.exp(-abs(position[:, None] - position) - noise[:, None] - noise)
    found = seriated(r, r > 0.7)
    assert abs(np.corrcoef(found.position, position)[0, 1]) > 0.995
    assert found.noise.argmax() == 7
