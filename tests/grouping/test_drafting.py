from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.genetics.crosses import cross_named
from jaxmap.genetics.family import family_of
from jaxmap.genetics.notes import MarkerNote, Note, Reason
from jaxmap.grouping.given import guided_draft
from jaxmap.grouping.guide import guided


def drafted(genotypes, **given):
    genotypes, guide = guided(genotypes, given.get("groups"), given.get("order"), None, None)
    individuals, markers = (np.zeros(size, bool) for size in genotypes.calls.shape)
    draft, names = guided_draft(family_of(genotypes, cross_named(genotypes.cross)), guide, individuals, markers, None)
    return dict(zip(names, draft.groups, strict=True)), draft.marker_notes


@pytest.mark.parametrize("cross", ["dh", "cp"])
def test_given_groups_hold_against_linkage(cross):
    population = jaxmap.simulate(cross, 150, 240, 4, length=60, junk=0.02, seed=2)
    truth = population.truth
    label = truth["chrom"].map({0: "a", 1: "a", 2: "a", 3: "b"}).mask((truth["chrom"] == 3) & (truth["cM"] > 30), "c")
    given = label.mask((truth["chrom"] == 1) & (truth.index % 4 == 0))
    sketches, notes = drafted(population.genotypes, groups=truth[["marker"]].assign(group=given))
    expected = label.fillna("LG1")[truth["chrom"] > 0]
    assert {name: set(sketch.markers) for name, sketch in sketches.items()} == {
        name: set(rows.index) for name, rows in expected.groupby(expected)
    }
    assert list(sketches) == ["a", "b", "c", "LG1"]
    assert set(notes[truth["chrom"] == 0]) == {MarkerNote.APART_FROM_GROUP}


def test_a_sparse_given_group_keeps_markers_too_far_apart_to_show_linkage():
    population = jaxmap.simulate("dh", 60, positions=[[0, 150], [0, 5, 200], [0, 5, 10]], seed=1)
    sketches, _ = drafted(population.genotypes, groups=population.truth)
    assert [len(sketch.markers) for sketch in sketches.values()] == [2, 3, 3]
    assert [Note(Reason.UNLINKED_GAP) in sketch.notes for sketch in sketches.values()] == [True, True, False]


def test_a_fixed_order_is_untouched_even_where_it_is_wrong(plain_population, tmp_path):
    names = plain_population.truth[plain_population.truth["chrom"] == 1].sort_values("cM")["marker"].tolist()
    genotypes = plain_population.genotypes
    column = pd.Index(genotypes.markers).get_indexer(names)
    calls = genotypes.calls.copy()
    calls[:, column[[1, 2, 10]]] = calls[:, column[[0, 0, 12]]]  # twins, both adjacent and apart
    names[5], names[6] = names[6], names[5]
    (tmp_path / "order.txt").write_text("\n".join(["marker", *names]))
    result = jaxmap.fit(replace(genotypes, calls=calls), 0, order=tmp_path / "order.txt")
    placed = result.map.dropna(subset="group")
    assert placed["marker"].tolist() == names
    assert placed["cM"].is_monotonic_increasing
    assert 40 < placed["cM"].max() < 90
    assert result.summary["unplaced"] == {"not in the given order": 28}
    assert result.summary["assembly"]["conflicts"] is None
    assert jaxmap.curate(result, reverse="LG1").map["marker"][:14].tolist() == names[::-1]
    assert jaxmap.curate(result, drop_markers=names[0]).map["marker"][:13].tolist() == names[1:]


def test_a_fixed_order_invents_no_map_for_a_parent_that_no_marker_shows(outbred_fit):
    rows = outbred_fit.map.query("group == 'LG1' and segregation == 'lmxll'")
    (group,) = jaxmap.fit(outbred_fit.genotypes, 0, order=rows[["marker"]]).summary["groups"]
    assert group["length_male"] == 0 < group["length_female"]
    assert group["length_low"] < group["length"] < group["length_high"]


@pytest.mark.parametrize("cross", ["dh", "cp"])
@pytest.mark.parametrize("option", ["groups", "order"])
def test_a_given_group_keeps_the_one_marker_that_segregates(cross, option):
    made = jaxmap.simulate(cross, 100, positions=[[0, 5, 10], [0], [0, 5], [0]], shuffle=False, seed=1)
    made.genotypes.calls[:, 5:] = 0
    sketches, notes = drafted(made.genotypes, **{option: made.truth})
    assert [sorted(sketch.markers) for sketch in sketches.values()] == [[0, 1, 2], [3], [4]]
    assert np.flatnonzero(notes).tolist() == [5, 6]


def test_a_group_of_one_marker_is_mapped_saved_and_curated(plain_population, tmp_path):
    truth = plain_population.truth
    table = truth[["marker"]].assign(group=truth["chrom"].astype(str))
    table.loc[0, "group"], name = "lone", truth["marker"][0]
    jaxmap.fit(plain_population.genotypes, 0, groups=table).save(tmp_path)
    fit = jaxmap.load(tmp_path)
    assert fit.map.query("group == 'lone'")[["marker", "cM"]].to_numpy().tolist() == [[name, 0]]
    assert name in jaxmap.framework(fit)["marker"].tolist()
    assert jaxmap.curate(fit, drop_individuals=fit.genotypes.individuals[0]).group("lone").length == 0
    assert len(jaxmap.curate(fit, drop_markers=name).groups) == 3
