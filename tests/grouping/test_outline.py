"""Grouping, phase and the checks on individuals, which need no sampler."""

from dataclasses import replace

import numpy as np
import pytest

import jaxmap
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, BB, MISSING
from jaxmap.genetics.notes import MarkerNote, Note, Reason, marker_words
from jaxmap.grouping.outline import outline
from jaxmap.grouping.review import Review


def draft_of(genotypes, cross=None, expected=None, keep_individuals=False, keep_markers=False):
    genotypes, model = resolve_cross(genotypes, cross)
    individuals, markers = genotypes.calls.shape
    family = family_of(genotypes, model)
    return outline(family, np.full(individuals, keep_individuals), np.full(markers, keep_markers), expected)


def chromosomes(draft, truth):
    return sorted(sorted(set(truth["chrom"].iloc[sketch.markers])) for sketch in draft.groups)


def originals(notes):
    return {row: note.details.get("of") for row, note in notes.items()}


def with_calls(population, calls):
    return replace(population.genotypes, calls=calls)


@pytest.mark.parametrize("cross", ["bc", "dh", "f2", "f5", "bc1f3", "ril", "risib"])
def test_each_chromosome_is_one_group(cross):
    population = jaxmap.simulate(cross, 200, 600, 4, error=0.02, missing=0.1, seed=1)
    draft = draft_of(population.genotypes)
    assert chromosomes(draft, population.truth) == [[1], [2], [3], [4]]
    assert not draft.individual_notes


def test_many_markers_on_few_lines_do_not_make_one_giant_group():
    population = jaxmap.simulate("dh", 100, 5000, 10, error=0.02, seed=2)
    assert chromosomes(draft_of(population.genotypes), population.truth) == [[number] for number in range(1, 11)]


def test_selection_between_the_middles_of_two_chromosomes_does_not_join_them():
    population = jaxmap.simulate("dh", 800, 200, 2, error=0, missing=0, seed=3)
    truth = population.truth
    one, other = (population.genotypes.calls[:, (truth["cM"] - 50).abs()[truth["chrom"] == c].idxmin()] for c in (1, 2))
    survivors = population.genotypes.select(individuals=~((one == AA) & (other == BB)))
    draft = draft_of(survivors)
    assert chromosomes(draft, truth) == [[1], [2]]
    review = Review(draft.family, draft.groups, None)
    assert next(review.neighbours()).chi_square > 3 * review.judge.level()


def test_swapped_markers_are_flipped_and_junk_is_left_out():
    population = jaxmap.simulate("f2", 150, 600, 3, swapped=0.3, junk=0.05, seed=4)
    draft, truth = draft_of(population.genotypes), population.truth
    junk = (truth["chrom"] == 0).to_numpy()
    assert not any(draft.marker_notes[~junk])
    assert (draft.marker_notes[junk] != MarkerNote.UNLINKED).sum() <= 2  # each of the 30 passes with probability 0.01
    for sketch in draft.groups:
        linked = sketch.rows(~junk[sketch.markers])
        assert (linked.coding == 1).tolist() == truth["flipped"].iloc[linked.markers].tolist()


def test_empty_and_monomorphic_markers_have_their_reasons():
    population = jaxmap.simulate("dh", 100, 100, 1, seed=5)
    calls = population.genotypes.calls.copy()
    calls[:, 0], calls[:, 1], calls[:, 2] = MISSING, AA, AA
    calls[0, 2] = BB
    notes = draft_of(with_calls(population, calls)).marker_notes
    assert marker_words(notes[:4], "dh").tolist() == ["empty", "monomorphic", "nearly monomorphic", ""]
    assert not any(draft_of(with_calls(population, calls), keep_markers=True).marker_notes)


def test_distorted_markers_are_kept():
    population = jaxmap.simulate("dh", 600, 300, 3, error=0.01, seed=6)
    calls, rng = population.genotypes.calls, np.random.default_rng(0)
    survivors = population.genotypes.select(individuals=(calls[:, 0] == AA) | (rng.random(600) < 0.1))
    draft = draft_of(survivors)
    assert chromosomes(draft, population.truth) == [[1], [2], [3]]
    assert not any(draft.marker_notes)


def test_random_empty_repeated_and_parental_lines_are_flagged():
    population = jaxmap.simulate("dh", 120, 1000, 10, seed=7)
    calls, rng = population.genotypes.calls.copy(), np.random.default_rng(0)
    calls[0] = rng.choice([AA, BB], 1000)
    calls[1, rng.random(1000) < 0.8] = MISSING
    calls[3], calls[4], calls[5] = calls[2], AA, BB
    draft = draft_of(with_calls(population, calls))
    reasons = {row: note.kind for row, note in draft.individual_notes.items()}
    parent = "a parent or its self"
    assert originals(draft.individual_notes)[3] == population.genotypes.individuals[2]
    assert reasons == {0: "not of this cross", 1: "nearly empty", 3: "repeat", 4: parent, 5: parent}
    assert draft.family.individuals.tolist() == [2, *range(6, 120)]
    kept = draft_of(with_calls(population, calls), keep_individuals=True)
    assert len(kept.family.individuals) == 120
    assert kept.individual_notes.keys() == reasons.keys()


def test_on_one_chromosome_identical_lines_are_only_chance():
    population = jaxmap.simulate("dh", 200, 200, 1, length=60, error=0, missing=0, seed=8)
    assert len(np.unique(population.genotypes.calls, axis=0)) < 150
    assert not draft_of(population.genotypes).individual_notes


def test_a_wide_gap_splits_a_chromosome_unless_the_expected_count_says_otherwise():
    population = jaxmap.simulate("dh", 100, 900, 3, length=130, error=0.005, seed=14)
    truth = population.truth
    outside = ~((truth["chrom"] == 1) & truth["cM"].between(35, 95)).to_numpy()
    genotypes, truth = population.genotypes.select(markers=outside), truth[outside]
    split = draft_of(genotypes)
    assert chromosomes(split, truth) == [[1], [1], [2], [3]]
    review = Review(split.family, split.groups, None)
    assert list(review.neighbours())[3].chi_square < review.judge.level()
    assert chromosomes(draft_of(genotypes, expected=3), truth) == [[1], [2], [3]]


def test_an_expected_count_never_splits_what_is_clearly_linked():
    population = jaxmap.simulate("dh", 150, 300, 2, seed=10)
    assert chromosomes(draft_of(population.genotypes, expected=5), population.truth) == [[1], [2]]


def test_a_repeat_is_found_in_an_f2_of_few_chromosomes():
    population = jaxmap.simulate("f2", 120, 600, 6, repeats=1, strangers=1, selfs=1, seed=2)
    notes = draft_of(population.genotypes).individual_notes
    assert sorted(notes) == [120, 121, 122]
    assert originals(notes)[122] == population.genotypes.individuals[0]


@pytest.mark.parametrize("cross", ["f2", "cp"])
def test_shared_crossovers_prove_repeats_on_four_chromosomes(cross):
    genotypes = jaxmap.simulate(cross, 120, 320, 4, repeats=3, seed=100).genotypes
    draft = draft_of(genotypes)
    assert originals(draft.individual_notes) == {120 + row: genotypes.individuals[row] for row in range(3)}
    assert draft.family.individuals.tolist() == list(range(120))


def test_of_two_copied_lines_only_that_with_crossovers_is_a_proven_repeat():
    population = jaxmap.simulate("dh", 120, 240, 3, error=0, missing=0, shuffle=False, seed=100)
    calls = population.genotypes.calls.copy()
    crossovers = np.count_nonzero(np.diff(calls.reshape(120, 3, -1)), axis=(1, 2))
    fewest, most = crossovers[:118].argmin(), crossovers[:118].argmax()
    calls[118:] = calls[[fewest, most]]
    notes = draft_of(with_calls(population, calls)).individual_notes
    assert originals(notes) == {119: population.genotypes.individuals[most]}


@pytest.mark.parametrize("cross", ["dh", "ril"])
def test_a_parent_is_found_where_the_phase_is_unknown(cross):
    population = jaxmap.simulate(cross, 120, 1200, 12, length=130, swapped=0.5, selfs=1, seed=3)
    draft = draft_of(population.genotypes)
    assert draft.individual_notes == {120: Note(Reason.NO_CROSSOVERS)}
    assert draft.family.individuals.tolist() == list(range(120))
