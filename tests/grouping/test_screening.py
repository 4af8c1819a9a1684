"""Who is left out, on genomes so small that true offspring look like parents, the F1 and each other."""

from dataclasses import replace

import numpy as np
import pytest

import jaxmap
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, AB, BB
from jaxmap.genetics.notes import MarkerNote, Note, Reason
from jaxmap.grouping.given import guided_draft
from jaxmap.grouping.guide import guided

PARENT_A, PARENT_B = (Note(Reason.LIKE_A_PARENT, {"call": call}) for call in "AB")


def draft_of(genotypes, groups=None):
    genotypes, cross = resolve_cross(genotypes, None)
    genotypes, guide = guided(genotypes, groups, None, None, None)
    individuals, markers = (np.zeros(size, bool) for size in genotypes.calls.shape)
    return guided_draft(family_of(genotypes, cross), guide, individuals, markers, None)[0]


def with_rows(genotypes, rows):
    calls = genotypes.calls.copy()
    for row, own in rows.items():
        calls[row] = own
    return replace(genotypes, calls=calls)


@pytest.mark.parametrize(("chromosomes", "depth"), [(1, None), (1, 5), (2, 5)])
def test_true_f2_plants_stay_on_a_small_genome(chromosomes, depth):
    uniform = 0
    for seed in range(5):
        made = jaxmap.simulate("f2", 60, 12 * chromosomes, chromosomes, length=55, depth=depth, seed=seed)
        uniform += np.count_nonzero((made.true_calls == AB).all(1))
        draft = draft_of(made.genotypes)
        assert not draft.individual_notes
        assert len(draft.family.individuals) == 60
    assert uniform >= 5


def test_a_suspect_that_the_groups_clear_is_used():
    """Distortion makes whole genomes of A common, though likeness alone would call them parents."""
    made = jaxmap.simulate("dh", 600, 200, 20, length=2, error=0, missing=0, seed=0)
    calls = made.genotypes.calls.copy()
    first = made.truth.groupby("chrom").head(1).sort_values("chrom").index
    favoured = np.random.default_rng(0).random((600, 20)) < 0.7
    calls[favoured[:, made.truth["chrom"] - 1]] = AA
    assert (calls[:, first] == AA).all(1).any()
    draft = draft_of(replace(made.genotypes, calls=calls))
    assert not draft.individual_notes
    assert len(draft.family.individuals) == 600


def test_parents_the_f1_and_an_inbred_line_are_told_apart_on_a_larger_genome():
    made = jaxmap.simulate("f2", 100, 240, 8, seed=1)
    line = np.where((made.truth["chrom"] % 2 == 0) ^ (made.truth["cM"] > 50), AA, BB)
    draft = draft_of(with_rows(made.genotypes, {10: AA, 20: BB, 30: AB, 40: line}))
    assert draft.individual_notes == {10: PARENT_A, 20: PARENT_B, 30: Note(Reason.HYBRID), 40: Note(Reason.INBRED)}
    assert len(draft.family.individuals) == 96


def test_on_a_small_genome_only_parents_side_by_side_are_beyond_chance():
    """One plant in 740 is all A here, and one pair of neighbours in 270,000 is an A and a B."""
    genotypes = jaxmap.simulate("f2", 62, positions=[range(0, 100, 6)] * 2, seed=1).genotypes
    assert draft_of(with_rows(genotypes, {0: AA, 1: BB})).individual_notes == {0: PARENT_A, 1: PARENT_B}
    assert not draft_of(with_rows(genotypes, {0: AA, 30: BB})).individual_notes


def test_every_copy_names_the_first_and_says_how_alike_they_are():
    genotypes = jaxmap.simulate("dh", 100, 400, 10, error=0, missing=0, seed=2).genotypes
    noisy = genotypes.calls[3].copy()
    noisy[:8] = AA + BB - noisy[:8]
    notes = draft_of(with_rows(genotypes, {50: noisy, 60: noisy})).individual_notes
    words = f"repeat of {genotypes.individuals[3]}: 98.0% of their calls agree"
    assert {row: str(note) for row, note in notes.items()} == {50: words, 60: words}


def test_a_repeat_saved_without_its_similarity_still_prints():
    assert str(Note(Reason.REPEAT, {"of": "i01"})) == "repeat of i01"


def test_reads_of_a_site_where_all_are_heterozygous_are_monomorphic_and_those_of_junk_unlinked():
    made = jaxmap.simulate("cp", 60, 60, 2, length=55, depth=4, junk=0.1, seed=3)
    junk = np.flatnonzero(made.truth["chrom"] == 0)
    depth = made.genotypes.reads[:, junk[0]].sum(1, dtype=int)
    of_b = np.random.default_rng(0).binomial(depth, 0.5)
    made.genotypes.reads[:, junk[0]] = np.stack([depth - of_b, of_b], 1)
    notes = draft_of(made.genotypes).marker_notes
    assert np.flatnonzero(notes == MarkerNote.MONOMORPHIC).tolist() == [junk[0]]


@pytest.mark.parametrize(
    ("file", "cross", "left_out"),
    [
        ("x_without_sex_f2.csv", "f2", {}),
        ("heterozygous_f2_plant.vcf", "f2", {}),
        ("founders_unnamed_f2.csv", None, {0: PARENT_A, 1: PARENT_B}),
    ],
)
def test_the_imitated_files_keep_their_offspring(shared, file, cross, left_out):
    draft = draft_of(jaxmap.read(shared / "data/inputs" / file, cross=cross))
    assert draft.individual_notes == left_out
    assert len(draft.family.individuals) == 60


def test_the_imitated_files_give_their_markers_the_right_notes(shared):
    folder = shared / "data/inputs"
    draft = draft_of(jaxmap.read(folder / "all_heterozygous_site_cp.vcf", cross="cp", parents=["Alder", "Birch"]))
    assert np.flatnonzero(draft.marker_notes == MarkerNote.MONOMORPHIC).tolist() == [5, 17]
    draft = draft_of(jaxmap.read(folder / "one_marker_group.csv", cross="dh"), groups=True)
    assert [len(group.markers) for group in draft.groups] == [12, 11, 1]
