"""Facts that hold only 0, 1 and 2, beside dosages."""

import numpy as np
import pandas as pd
import pytest

import jaxmap

DOSES = pd.DataFrame(
    np.random.default_rng(0).binomial(2, 0.5, (24, 16)),
    pd.Index([f"ind{number}" for number in range(24)], name="sample"),
    pd.Index([f"snp{number}" for number in range(16)], name="marker"),
)


def with_column(table, name, place=0):
    table = table.copy()
    table.insert(place % (table.shape[1] + 1), name, np.arange(len(table)) % 3)
    return table


def read(table, tmp_path, **options):
    table.to_csv(tmp_path / "doses.csv")
    return jaxmap.read(tmp_path / "doses.csv", cross="f2", **options)


def assert_whole(genotypes):
    assert (list(genotypes.individuals), list(genotypes.markers)) == (list(DOSES.index), list(DOSES.columns))
    np.testing.assert_array_equal(genotypes.calls, 1 << DOSES.to_numpy())


@pytest.mark.parametrize("name", ["Plate", "NumHits", "Batch No.", "QC_pass"])
@pytest.mark.parametrize("place", [0, -1])
def test_a_known_heading_holds_no_calls_on_any_side(tmp_path, name, place):
    of_individuals, of_markers = with_column(DOSES, name, place), with_column(DOSES.T, name, place)
    for table in (of_individuals, of_individuals.T, of_markers, of_markers.T):
        assert_whole(genotypes := read(table, tmp_path))
        assert any(name in note for note in genotypes.notes)
    assert read(of_individuals.T, tmp_path).phenotypes[name].tolist() == ["0", "1", "2"] * 8


def test_any_word_beyond_a_column_of_text_is_a_fact(tmp_path):
    genotypes = read(with_column(with_column(DOSES.T, "chr"), "Kachel"), tmp_path)
    assert_whole(genotypes)
    assert genotypes.positions["chrom"].tolist()[:3] == ["0", "1", "2"]


def test_a_labs_table_may_have_one(tmp_path):
    assert_whole(read(with_column(DOSES.T, "NumHits").rename_axis("probeset_id"), tmp_path))


@pytest.mark.parametrize("name", ["waxy", "PC1"])
def test_another_odd_name_is_read_but_never_silently(tmp_path, name):
    table = with_column(DOSES, name, -1)
    for genotypes in (read(table, tmp_path), read(table.T, tmp_path), jaxmap.as_genotypes(table, cross="f2")):
        assert genotypes.markers[-1] == name
        assert any(f"as markers, though named unlike the rest: {name}." in note for note in genotypes.notes)
    assert_whole(read(table, tmp_path, phenotype_columns=[name]))


def test_parents_and_ordinary_names_raise_no_doubt(tmp_path):
    table = DOSES.rename(index={"ind0": "P1", "ind1": "Father"})
    assert not any("unlike" in note for note in read(table, tmp_path).notes)
