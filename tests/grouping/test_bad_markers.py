"""Failed assays, related crosses, mistyped markers and tails, as the draft finds them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.genetics.cross_check import resolve_cross
from jaxmap.genetics.family import family_of
from jaxmap.genetics.genotypes import AA, AB, BB, OUTBRED_CALLS, SWAPPED
from jaxmap.genetics.notes import MarkerNote, Reason
from jaxmap.genetics.tags import tags_of
from jaxmap.grouping.dependence import dependence
from jaxmap.grouping.draft import DraftGroup
from jaxmap.grouping.framework import framework_first
from jaxmap.grouping.given import guided_draft
from jaxmap.grouping.guide import Guide
from jaxmap.grouping.outline import outline


def draft_of(genotypes, keep=False):
    individuals, markers = genotypes.calls.shape
    return outline(
        family_of(*resolve_cross(genotypes, None)), np.full(individuals, keep), np.zeros(markers, bool), None
    )


def stuck(cross, individuals, share, call, seed=1):
    genotypes = jaxmap.simulate(cross, 180, 500, 5, error=0.01, missing=0.05, seed=seed).genotypes
    markers, calls = np.flatnonzero(np.random.default_rng(seed).random(500) < share), genotypes.calls.copy()
    calls[:individuals, markers] = call
    return replace(genotypes, calls=calls), markers


@pytest.mark.parametrize(("cross", "call"), [("dh", BB), ("bc", AA), ("f2", AA), ("f2", AB)])
def test_assays_that_fail_on_one_plate_are_ignored_there(cross, call):
    genotypes, markers = stuck(cross, 48, 0.1, call)
    family = draft_of(genotypes).family
    (failure,) = family.errors.failures
    assert len(np.setxor1d(failure.markers, markers)) <= 2 and len(np.setxor1d(failure.individuals, range(48))) <= 2
    assert len(family.individuals) == 180
    assert family.has_call(markers)[:, :48].mean() < 0.1 and family.has_call(markers)[:, 48:].mean() > 0.9
    assert (genotypes.calls[:48, markers] == call).all()


def guided(genotypes, groups):
    individuals, markers = genotypes.calls.shape
    family = family_of(*resolve_cross(genotypes, None))
    return guided_draft(family, Guide(groups), np.zeros(individuals, bool), np.zeros(markers, bool), None)[0]


def test_given_groups_too_are_drafted_without_the_failed_calls():
    genotypes, _ = stuck("f2", 60, 0.15, AA)
    free = draft_of(genotypes).groups
    given = guided(genotypes, {str(number): np.sort(group.markers) for number, group in enumerate(free)}).groups
    for pair in zip(free, given, strict=True):
        assert abs(np.corrcoef([group.position[np.argsort(group.markers)] for group in pair])[0, 1]) > 0.95


def test_genotypes_without_a_call_are_refused():
    genotypes = jaxmap.simulate("dh", 20, 4, 1).genotypes
    with pytest.raises(jaxmap.InputError, match="every call is missing"):
        jaxmap.fit(replace(genotypes, calls=np.zeros_like(genotypes.calls)), 0, cross="dh")


@pytest.mark.parametrize("cross", ["dh", "f2"])
def test_a_related_cross_is_left_out_unless_kept(cross):
    genotypes, _ = stuck(cross, 20, 0.4, AA)
    draft = draft_of(genotypes)
    assert list(draft.family.individuals) == list(range(20, 180))
    assert {note.reason for note in draft.individual_notes.values()} == {Reason.RELATED_CROSS}
    kept = draft_of(genotypes, keep=True).family
    assert len(kept.individuals) == 180 and len(kept.errors.failures) == 1


@pytest.mark.parametrize("cross", ["dh", "f2", "risib", "cp"])
@pytest.mark.parametrize("individuals", [40, 200])
def test_independent_errors_raise_no_alarm(cross, individuals):
    draft = draft_of(jaxmap.simulate(cross, individuals, 600, 5, error=0.02, missing=0.1, seed=5).genotypes)
    assert not draft.family.errors.failures and not any(dependence(draft.family, draft.groups))


def test_a_double_crossover_among_dense_markers_is_no_shared_error():
    drafts = [draft_of(jaxmap.simulate("dh", 40, 270, 1, length=50, seed=seed).genotypes) for seed in range(12)]
    assert not any(dependence(draft.family, draft.groups).shared for draft in drafts)


def test_markers_that_err_together_and_poor_individuals_are_noticed():
    genotypes = jaxmap.simulate("dh", 200, 400, 5, error=0.04, missing=0, seed=2).genotypes
    doubled = genotypes.select(markers=np.arange(800) // 2)
    calls = genotypes.calls.copy()
    calls[:15] = np.where(np.random.default_rng(0).random((15, 400)) < 0.15, SWAPPED[calls[:15]], calls[:15])
    draft = draft_of(replace(doubled, markers=np.arange(800).astype(str).astype(object)))
    assert dependence(draft.family, draft.groups).shared
    draft = draft_of(replace(genotypes, calls=calls))
    assert dependence(draft.family, draft.groups) == (True, False)


def test_a_dominant_marker_typed_for_one_parent_is_retyped_and_a_distorted_one_is_not():
    population = jaxmap.simulate("cp", 400, 120, 2, segregation={"abxcd": 1, "lmxll": 1}, error=0.005, seed=3)
    genotypes, codes = population.genotypes, OUTBRED_CALLS["lmxll"]
    calls, segregation = genotypes.calls.copy(), genotypes.segregation.copy()
    first = (population.truth["chrom"] == 1).to_numpy()
    dominant = np.flatnonzero((segregation == "abxcd") & first)[:3]
    calls[:, dominant], segregation[dominant] = np.where(calls[:, dominant] == 1, codes["lm"], codes["ll"]), "lmxll"
    selected = np.flatnonzero((segregation == "lmxll") & ~first)[0]
    alive = (calls[:, selected] == codes["ll"]) | (np.arange(400) % 3 == 0)
    draft = draft_of(replace(genotypes, calls=calls, segregation=segregation).select(individuals=alive))
    assert list(np.flatnonzero(draft.marker_notes == MarkerNote.RETYPED)) == list(dominant)
    assert set(draft.family.genotypes.segregation[dominant]) == {"hkxhk"}
    given = guided(
        replace(genotypes, calls=calls, segregation=segregation).select(individuals=alive), {"1": np.flatnonzero(first)}
    )
    assert list(np.flatnonzero(given.marker_notes == MarkerNote.RETYPED)) == list(dominant)


def test_only_neighbours_that_are_missed_together_are_one_tag():
    genotypes = jaxmap.simulate("dh", 200, 6, 1, missing=0.2, seed=1).genotypes.select(markers=[0, 0, 1, 2, 2, 3, 3])
    positions = pd.DataFrame({"contig": list("aaaaaab"), "bp": [100, 140, 180, 5_000, 90_000, 99_000, 99_010]})
    tags = tags_of(replace(genotypes, positions=positions))
    assert tags[0] == tags[1] and len(set(tags)) == 6


def framework(cm, errors, moved=()):
    """The markers that the chains would not sample, if the draft had them at `cm` but for those `moved`."""
    genotypes = jaxmap.simulate("dh", 200, positions=cm, error=errors, shuffle=False, seed=4).genotypes
    position = np.array(cm) / 50
    position[list(moved)] = [place / 50 for place in dict(moved).values()]
    group = DraftGroup(np.arange(len(cm)), np.zeros(len(cm), np.int8), position)
    group, count = framework_first(family_of(*resolve_cross(genotypes, None)), group)
    return dict(zip(group.markers[count:].tolist(), 50 * group.position[count:], strict=True))


def test_a_bad_marker_is_taken_off_the_end_and_a_far_good_one_stays():
    cm, errors = [*np.arange(0, 80, 0.5), 105], np.full(161, 0.005)
    assert not framework(cm, errors)
    errors[80] = 0.2
    unsampled = framework(cm[:-1], errors[:-1], {80: -30})
    assert list(unsampled) == [80] and abs(unsampled[80] - 40) < 10


def test_a_thin_arm_is_sampled_whole():
    assert not framework([*np.arange(0, 60, 0.2), *range(70, 140, 10)], 0.01)
