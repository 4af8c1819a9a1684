from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.crosses import cross_named
from jaxmap.fitted.anchors import anchored
from jaxmap.guidance.drafting import guided_outline
from jaxmap.guidance.guide import guided
from jaxmap.guidance.marker_table import marker_table
from jaxmap.model.evidence import Evidence


def drafted(genotypes, **given):
    genotypes, guide = guided(genotypes, given.get("groups"), given.get("order"), None, None)
    rows, none = np.arange(len(genotypes.individuals)), np.zeros(len(genotypes.markers), bool)
    draft, names = guided_outline(
        Evidence(genotypes, cross_named(genotypes.cross), rows), guide, none, rows < 0, none, None
    )
    return dict(zip(names, draft.sketches, strict=True)), draft.marker_notes


def test_anchors_name_and_turn_the_groups(fit, population):
    both = fit.map.merge(population.truth, on="marker", suffixes=("", "_true"))
    assert list(both["group"].unique()) == ["chr1", "chr2", "chr3"]
    assert (both["group"] == both["contig_true"]).all()
    assert all(rows["cM"].corr(rows["cM_true"]) > 0.98 for _, rows in both.groupby("group"))
    assert {group["nearest"]["group"] for group in fit.summary["groups"]} <= {"chr1", "chr2", "chr3"}


def test_groups_of_one_chromosome_are_numbered_along_it(fit, population):
    truth = population.truth
    anchors = pd.DataFrame(
        {"label": truth["chrom"].map({1: "7", 2: "7"}), "position": -truth["cM"] - 100 * truth["chrom"]}
    )
    result = anchored(fit, anchors)
    assert [group.name for group in result.groups] == ["7.1", "7.2", "chr3"]
    assert result.groups[0].posterior.draws is fit.groups[1].posterior.draws
    np.testing.assert_allclose(result.groups[0].positions.cm, np.ptp(old := fit.groups[1].positions.cm) - old)
    assert "most of the anchors of: chr3" in str(result)


def test_physical_positions_never_steer_the_map(fit, population):
    scrambled = population.truth[["contig", "bp"]].assign(marker=population.truth["marker"].to_numpy()[::-1])
    other = jaxmap.fit(
        population.genotypes, 0, assembly=scrambled, anchors=population.truth[["marker", "contig", "bp"]]
    )
    pd.testing.assert_frame_equal(*(table.drop(columns=["contig", "bp"]) for table in (other.map, fit.map)))
    assert other.map.set_index("marker")["bp"].to_dict() == scrambled.set_index("marker")["bp"].to_dict()


def test_markers_outside_a_fixed_order_can_be_placed_on_it(population):
    truth = population.truth[population.truth["chrom"] == 1].sort_values("cM")
    framework = jaxmap.fit(population.genotypes, 0, order=truth.drop(truth.index[[3, 8]]))
    result = jaxmap.place(framework, population.genotypes)
    assert result.map["marker"][:14].tolist() == truth["marker"].tolist()
    assert result.summary["unplaced"] == {"not linked to the map": 28}


def test_a_fixed_order_is_untouched_even_where_it_is_wrong(population, tmp_path):
    names = population.truth[population.truth["chrom"] == 1].sort_values("cM")["marker"].tolist()
    genotypes = population.genotypes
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
    assert set(notes[truth["chrom"] == 0]) == {"not linked to its given group"}


def test_a_sparse_given_group_keeps_markers_too_far_apart_to_show_linkage():
    population = jaxmap.simulate("dh", 60, positions=[[0, 150], [0, 5, 200], [0, 5, 10]], seed=1)
    sketches, _ = drafted(population.genotypes, groups=population.truth)
    assert [len(sketch.markers) for sketch in sketches.values()] == [2, 3, 3]
    assert ["no linkage" in sketch.note for sketch in sketches.values()] == [True, True, False]


@pytest.mark.parametrize(
    "text",
    [
        "marker,chr,Mb\n007,2,1.5\nNA,un,\n",
        "\ufeffMy map\r\n\r\nSNP ID;Chromosome;Pos (Mb)\r\nNA;un;\r\n007;2;1,5\r\n",
        "bp\tgroup\tname\n1500000\t2.0\t007\n5\t1\tother\n",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    genotypes = jaxmap.Genotypes(np.ones((1, 2), np.int8), np.array(["NA", "007"], object), np.array(["i"], object))
    (tmp_path / "t").write_bytes(text.encode())
    table = marker_table(genotypes, tmp_path / "t")
    assert table.labels("", "chrom").fillna("").tolist() == ["", "2"]
    assert table.columns["bp"].fillna(0).tolist() == [0, 1_500_000]


@pytest.mark.parametrize(
    ("option", "text", "message"),
    [
        ("groups", "m01,1\nm02,1\n", "no column headed marker"),
        ("groups", "marker,cM\nm01,1\n", "gives no group"),
        ("order", "marker,chr\nm01,1\nm01,2\n", "two markers are named 'm01', at row 2 and row 3"),
        ("anchors", "marker,chr\nnone,1\n", "names none of the markers"),
        ("assembly", "marker,contig,bp\nm01,1,5 kb\n", "row 2: the position '5 kb' is not a number"),
        ("assembly", "marker,contig,pos\nm01,1,5.5\n", "no whole base pairs"),
    ],
)
def test_a_bad_table_is_refused_before_the_fit(population, tmp_path, option, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        jaxmap.fit(population.genotypes, 0, **{option: tmp_path / "t.csv"})
