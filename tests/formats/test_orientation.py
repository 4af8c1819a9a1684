import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.formats.arrays import as_genotypes
from jaxmap.formats.likeness import Likeness, of_doses


def haploids(rng, individuals, markers, chromosomes):
    """0/1 calls on chromosomes of 100 cM, with the markers shuffled."""
    fraction = np.full(markers, (1 - np.exp(-2 * chromosomes / markers)) / 2)
    fraction[:: markers // chromosomes] = 0.5
    return rng.permutation((rng.random((individuals, markers)) < fraction).cumsum(1) % 2, axis=1)


def saved(folder, cells, corner, down, across):
    index = pd.Index([f"{down}{i}" for i in range(len(cells))], name=corner)
    pd.DataFrame(cells, index, [f"{across}{j}" for j in range(cells.shape[1])]).to_csv(folder / "cross.csv")
    return folder / "cross.csv"


@pytest.mark.parametrize("chromosomes", [1, 2, 5, 10, 20])
@pytest.mark.parametrize("replicated", [False, True])
def test_linkage_does_not_point_the_wrong_way(chromosomes, replicated):
    rng = np.random.default_rng(chromosomes)
    for individuals, markers in [(25, 25), (30, 300), (100, 40), (100, 300), (300, 100)]:
        scores = haploids(rng, individuals, markers, chromosomes).astype(np.float32)
        scores[: individuals // 2 * replicated] = scores[::-1][: individuals // 2 * replicated]
        scores[rng.random(scores.shape) < 0.1] = np.nan
        upright, turned = of_doses(scores), of_doses(scores.T)
        assert upright.side == -turned.side >= 0
        assert upright.clear == turned.clear


def test_independent_calls_show_no_linkage():
    rng = np.random.default_rng(0)
    for shape in [(10, 10), (30, 300), (300, 300)]:
        assert of_doses(rng.integers(3, size=shape).astype(float)) == Likeness()
    assert of_doses(np.zeros((20, 20))) == of_doses(np.full((20, 20), np.nan)) == Likeness()


@pytest.mark.parametrize("shape", [(100, 400), (300, 150)])
@pytest.mark.parametrize("codes", [("A", "B"), ("0", "2"), ("GG", "TT"), ("ll", "lm"), ("0.98", "0.03")])
def test_linkage_decides_where_nothing_else_does(tmp_path, shape, codes):
    cells = np.array(codes)[haploids(np.random.default_rng(0), *shape, 10)]
    assert jaxmap.read(saved(tmp_path, cells, "", "x", "y")).calls.shape == shape
    assert jaxmap.read(saved(tmp_path, cells.T, "", "x", "y")).calls.shape == shape


def test_a_transposed_table_that_kept_its_id_heading(tmp_path):
    cells = haploids(np.random.default_rng(0), 100, 400, 10).T
    assert jaxmap.read(saved(tmp_path, cells, "id", "m", "ind")).calls.shape == (100, 400)
    path = saved(tmp_path, cells, "id", "x", "y")
    with pytest.raises(InputError, match=r"markers-in-columns for 400 ind.*'id'.*markers-in-rows for 100 ind.*linkage"):
        jaxmap.read(path)
    assert jaxmap.read(path, layout="markers-in-columns").calls.shape == (400, 100)


def test_names_against_the_heading_are_asked_about(tmp_path):
    with pytest.raises(InputError, match="either way round"):
        jaxmap.read(saved(tmp_path, haploids(np.random.default_rng(0), 50, 10, 1).T, "id", "m", "ind"))


def test_the_heading_alone_is_trusted_with_a_note_but_not_against_the_shape(tmp_path):
    unlinked = np.random.default_rng(0).integers(2, size=(3000, 10))
    assert "Only the heading" in jaxmap.read(saved(tmp_path, unlinked[:50], "id", "x", "y")).notes[0]
    with pytest.raises(InputError, match="its shape"):
        jaxmap.read(saved(tmp_path, unlinked, "id", "x", "y"))


@pytest.mark.parametrize("chromosomes", [1, 2, 3])
@pytest.mark.parametrize("cross", ["dh", "bc", "f2", "f6"])
@pytest.mark.parametrize("shape", [(60, 30), (100, 100), (200, 20), (50, 300)], ids=str)
def test_few_chromosomes_with_neutral_names(tmp_path, shape, cross, chromosomes):
    calls = jaxmap.simulate(cross, *shape, chromosomes).genotypes.calls
    cells = np.array(list("-AH-B"))[calls]
    np.testing.assert_array_equal(jaxmap.read(saved(tmp_path, cells, "id", "x", "y")).calls, calls)
    with pytest.raises(InputError, match=rf"markers-in-rows for {shape[0]} individuals.*linkage"):
        jaxmap.read(saved(tmp_path, cells.T, "id", "x", "y"))


def test_the_heading_alone_does_not_settle_calls_that_map_either_way(tmp_path):
    staircase = np.tri(40, dtype=int)[:, ::-1]  # its own transpose
    with pytest.raises(InputError, match="either way round"):
        jaxmap.read(saved(tmp_path, staircase, "id", "x", "y"))
    assert jaxmap.read(saved(tmp_path, staircase, "id", "x", "m")).markers[0] == "m0"


def test_a_marker_has_two_bases(tmp_path):
    rng = np.random.default_rng(0)
    alleles = np.array([rng.permutation(["AA", "CC", "GG", "TT"])[:2] for _ in range(30)])
    cells = alleles[np.arange(30), haploids(rng, 12, 30, 1)]
    assert jaxmap.read(saved(tmp_path, cells, "", "x", "y")).calls.shape == (12, 30)
    assert jaxmap.read(saved(tmp_path, cells.T, "", "x", "y")).calls.shape == (12, 30)
    with pytest.raises(InputError, match="either way round"):
        jaxmap.read(saved(tmp_path, cells.T, "id", "x", "y"))


def test_a_trait_named_like_a_position_does_not_turn_the_table(tmp_path):
    table = pd.DataFrame(np.array(["A", "B"])[haploids(np.random.default_rng(0), 100, 200, 5)]).add_prefix("y")
    table.insert(0, "position", range(5, 105))
    table.rename_axis("id").to_csv(tmp_path / "cross.csv")
    with pytest.raises(InputError, match=r"either way round.*--phenotype-columns"):
        jaxmap.read(tmp_path / "cross.csv")
    assert jaxmap.read(tmp_path / "cross.csv", phenotype_columns="position").calls.shape == (100, 200)


def test_a_row_of_plates_is_not_taken_for_chromosomes(tmp_path):
    path = saved(tmp_path, np.array(["A", "B"])[haploids(np.random.default_rng(0), 100, 200, 5).T], "id", "x", "y")
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, ",plate 1" * 50 + ",plate 2" * 50, *rows]))
    with pytest.raises(InputError, match="either way round"):
        jaxmap.read(path)
    assert jaxmap.read(path, layout="markers-in-rows").calls.shape == (100, 200)


def test_rqtl2_genotypes_that_are_transposed_without_saying_so(tmp_path):
    jaxmap.write(jaxmap.simulate("f2", 20, 8, 1, physical=True).genotypes, None, "rqtl2", tmp_path / "a.yaml")
    pd.read_csv(tmp_path / "a_geno.csv", index_col=0).T.to_csv(tmp_path / "a_geno.csv")
    with pytest.raises(InputError, match="geno_transposed"):
        jaxmap.read(tmp_path / "a.yaml")


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, lambda calls: 5 * np.stack([1 - calls, calls], -1)])
def test_a_transposed_array_is_refused_until_its_layout_is_given(kind):
    calls = haploids(np.random.default_rng(0), 100, 400, 3)
    upright = as_genotypes(kind(calls))
    assert upright.notes == ()
    with pytest.raises(InputError, match=r"400 rows seem to be markers.*Transpose it.*as_genotypes"):
        jaxmap.fit(kind(calls.T), 0, cross="dh")
    np.testing.assert_array_equal(jaxmap.as_genotypes(kind(calls.T), layout="markers-in-rows").calls, upright.calls)
    insisted = jaxmap.as_genotypes(kind(calls.T), layout="markers-in-columns")
    assert as_genotypes(insisted).calls.shape == (400, 100)


def test_a_small_transposed_array_gets_a_note():
    calls = jaxmap.simulate("dh", 100, 15, 1, missing=0).genotypes.calls > 1
    assert as_genotypes(calls).notes == ()
    assert "transposing" in as_genotypes(calls.T).notes[0]


def test_a_data_frame_whose_names_say_that_it_is_transposed():
    frame = pd.DataFrame({"marker": ["x", "y"], "a": ["A", "B"], "b": ["B", "B"], "c": ["A", "A"]})
    for M in (frame, frame.set_index("marker")):
        with pytest.raises(InputError, match="the heading 'marker'"):
            as_genotypes(M)
        assert as_genotypes(M, layout="markers-in-rows").individuals.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "name", ["arabidopsis_cvicol_ril", "brassica_lg9_dh", "mouse_hyper_bc", "rice_gbs_f2", "soybean_nam02_ril"]
)
def test_a_transposed_real_table_is_never_misread(shared, tmp_path, name):
    path = shared / "data/real" / name / "genotypes.csv.gz"
    pd.read_csv(path, header=None, dtype=str).T.to_csv(tmp_path / "turned.csv", header=False, index=False)
    try:
        turned = jaxmap.read(tmp_path / "turned.csv")
    except InputError as error:
        assert "either way round" in str(error)
    else:
        np.testing.assert_array_equal(turned.calls, jaxmap.read(path).calls)


@pytest.mark.parametrize("design", [(100, 5, 1), (20, 5, 1), (300, 12, 1), (100, 50, 1), (20, 100, 5)], ids=str)
@pytest.mark.parametrize("cross", ["dh", "f2"])
def test_small_upright_tables_need_no_heading(tmp_path, cross, design):
    """As pandas and R write them, with an empty corner. Turned round, they are still not misread."""
    calls = jaxmap.simulate(cross, *design).genotypes.calls
    cells = np.array(list("-AH-B"))[calls]
    np.testing.assert_array_equal(jaxmap.read(saved(tmp_path, cells, "", "x", "y")).calls, calls)
    assert as_genotypes(cells).notes == ()
    try:
        turned = jaxmap.read(saved(tmp_path, cells.T, "", "x", "y"))
    except InputError as error:
        assert "either way round" in str(error)
    else:
        np.testing.assert_array_equal(turned.calls, calls)
