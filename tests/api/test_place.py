from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.cli import main


@pytest.fixture(scope="module")
def dense():
    """A population, and a map of every fifth marker."""
    population = jaxmap.simulate(
        "dh", 150, positions=[np.arange(0, 52.1, 0.8)] * 2, swapped=0.1, junk=0.1, shuffle=False
    )
    framework = (population.truth.index % 66 % 5 == 0) & (population.truth["chrom"] > 0)
    return population, jaxmap.fit(population.genotypes.select(markers=np.asarray(framework)), 0)


def test_new_markers_land_where_they_belong_and_the_map_stays(dense):
    population, fit = dense
    shuffled = population.genotypes.select(np.random.default_rng(0).permutation(150)[:140])
    result = jaxmap.place(fit, shuffled)
    of_neighbours = ["bin", "gap", "gap_low", "gap_high"]  # which new markers come between
    old, new = (table.drop(columns=of_neighbours).set_index("marker") for table in (fit.map, result.map))
    pd.testing.assert_frame_equal(new.loc[old.index], old)
    assert "10 of the map's individuals are not in" in str(result)

    both = result.map.merge(population.truth, on="marker", suffixes=("", "_true"))
    assert (both["group"].isna() == (both["chrom"] == 0)).all()
    for _, rows in both.groupby("group"):
        known = rows[rows["marker"].isin(old.index)].sort_values("cM_true")
        assert rows["chrom"].nunique() == 1
        assert (rows["cM"] - np.interp(rows["cM_true"], known["cM_true"], known["cM"])).abs().median() < 1
        assert (rows["flipped"] == rows["flipped_true"]).all()
        assert rows["cM"].is_monotonic_increasing
        assert rows["cM"].between(rows["cM_low"], rows["cM_high"]).all()
    assert result.imputed().calls.shape == (150, result.summary["placed"])


def test_markers_inside_wide_gaps_are_not_drawn_to_their_flanks():
    population = jaxmap.simulate("dh", 150, positions=[range(0, 61, 2)], error=0.002, shuffle=False)
    fit = jaxmap.fit(population.genotypes.select(markers=slice(None, None, 6)), 0, order=True)
    table = jaxmap.place(fit, population.genotypes).map.set_index("marker").loc[population.genotypes.markers]
    crossovers = np.r_[0, (np.diff(population.true_calls) != 0).sum(0).cumsum()]
    expected = np.interp(crossovers, crossovers[::6], table["cM"][::6])
    assert (table["cM"] - expected).abs().mean() < 0.8  # at the nearer flank it would be 3


def test_individuals_must_match_and_markers_be_new(dense):
    population, fit = dense
    with pytest.raises(InputError, match="shares 0 individuals"):
        jaxmap.place(fit, replace(population.genotypes, individuals=population.genotypes.individuals + "x"))
    with pytest.raises(InputError, match="no marker that the map lacks"):
        jaxmap.place(fit, fit.genotypes)


def test_the_command(dense, tmp_path):
    population, fit = dense
    fit.save(tmp_path / "a")
    jaxmap.write(population.genotypes, None, "table", tmp_path / "all.csv")
    assert main(["place", str(tmp_path / "a"), str(tmp_path / "all.csv"), "--out", str(tmp_path / "b")]) == 0
    assert jaxmap.load(tmp_path / "b").summary["placed"] == (population.truth["chrom"] > 0).sum()


def test_markers_outside_a_fixed_order_can_be_placed_on_it(plain_population):
    truth = plain_population.truth[plain_population.truth["chrom"] == 1].sort_values("cM")
    framework = jaxmap.fit(plain_population.genotypes, 0, order=truth.drop(truth.index[[3, 8]]))
    result = jaxmap.place(framework, plain_population.genotypes)
    assert result.map["marker"][:14].tolist() == truth["marker"].tolist()
    assert result.summary["unplaced"] == {"not linked to the map": 28}
