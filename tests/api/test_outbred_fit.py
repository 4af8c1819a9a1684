from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.formats.exports.family import arranged
from jaxmap.formats.exports.outbred import phased_calls
from jaxmap.genetics.genotypes import MISSING
from jaxmap.genetics.outbred import CALLS_EXCHANGED


@pytest.fixture(scope="module")
def sequenced():
    options = {"depth": 10, "sex": "XY", "female_to_male": 2.0, "uneven_bias": 0.3, "collapsed": 0.03}
    population = jaxmap.simulate("cp", 96, 240, 2, length=70, seed=2, **options)
    return population, jaxmap.fit(population.genotypes, 0)


@pytest.fixture(scope="module")
def coded():
    population = jaxmap.simulate("cp", 96, 120, 2, length=50, seed=2, female_to_male=np.inf, dominant=0.3)
    return population, jaxmap.fit(population.genotypes, 0)


def placed(population, fit):
    return fit.map.dropna(subset="group").merge(population.truth, on="marker", suffixes=("", "_true"))


def test_each_parent_has_its_map(sequenced):
    table, summary = placed(*sequenced), sequenced[1].summary
    assert len(table) > 230 and (table.segregation == table.segregation_true).mean() > 0.98
    np.testing.assert_allclose(table.cM, (table.cM_female + table.cM_male) / 2, atol=2e-3)
    for sex in ("female", "male"):
        true = table.groupby("group")[f"cM_{sex}_true"].agg(np.ptp).sum()
        assert summary[f"length_{sex}"] == pytest.approx(true, rel=0.25)
    assert summary["reads"]["allele_balance_sd"] > 0.04


def test_a_parent_without_crossovers_has_no_length(coded):
    summary = coded[1].summary
    assert summary["length_male"] < 3 and summary["length_female"] == pytest.approx(200, rel=0.2)


def test_stated_types_and_phases_survive_sampling_and_exchanged_parents_are_restated(outbred_fit):
    genotypes = outbred_fit.genotypes
    wrong = np.flatnonzero(genotypes.segregation == "lmxll")[:1]
    calls, types = genotypes.calls.copy(), genotypes.segregation.copy()
    calls[:, wrong], types[wrong] = CALLS_EXCHANGED[calls[:, wrong]], "nnxnp"
    fit = jaxmap.fit(replace(genotypes, calls=calls, segregation=types), 0)
    assert (fit.genotypes.calls == genotypes.calls).all()
    assert fit.map.set_index("marker").segregation[genotypes.markers].tolist() == genotypes.segregation.tolist()
    observed = phased_calls(arranged(fit.genotypes, fit.map))[fit.family.individuals]
    assert ((observed & fit.imputed().calls) > 0)[observed != MISSING].mean() > 0.96


def test_sex_linked_markers_are_kept_and_labelled(sequenced):
    table = placed(*sequenced)
    labelled = table.note.str.startswith("sex-linked (XY)")
    assert table.hemizygous.sum() >= sequenced[0].truth.hemizygous.sum() - 1
    assert labelled[table.sex_linked].mean() > 0.9 and not labelled[table.chrom == 1].any()
    assert (table.note.str.endswith("hemizygous") == table.hemizygous).mean() > 0.98
    assert sum("sex chromosome (XY)" in group["note"] for group in sequenced[1].summary["groups"]) == 1


def test_recorded_sexes_show_a_sex_chromosome_without_hemizygous_markers():
    population = jaxmap.simulate("cp", 96, 120, 2, length=50, seed=2, sex="ZW")
    fit = jaxmap.fit(replace(population.genotypes, phenotypes=population.individuals[["sex"]]), 0)
    table = placed(population, fit)
    labelled = table.note == "sex-linked (ZW)"
    assert labelled[table.sex_linked].mean() > 0.85 and not labelled[table.chrom == 1].any()


def test_haplotypes_and_imputed_states_give_the_true_genotypes(sequenced):
    population, fit = sequenced
    imputed, haplotypes = fit.imputed(), fit.tables["haplotypes"]
    assert (imputed.markers == haplotypes.marker).all() and (imputed.segregation != "").all()
    state = np.log2(imputed.calls).astype(int)
    alleles, rows = haplotypes.iloc[:, 3:].to_numpy(), np.arange(len(haplotypes))
    pair = np.stack([alleles[rows, state >> 1], alleles[rows, 2 + (state & 1)]])
    calls = 1 << np.where((pair == "A").any(0), (pair == "B").any(0), 2)
    true = population.true_calls[:, pd.Index(population.genotypes.markers).get_indexer(imputed.markers)]
    assert (calls == true[fit.family.individuals]).mean() > 0.97


@pytest.mark.parametrize("case", ["sequenced", "coded"])
def test_the_stated_phases_put_observed_calls_on_the_imputed_homologues(case, request):
    fit = request.getfixturevalue(case)[1]
    observed, imputed = phased_calls(arranged(fit.genotypes, fit.map))[fit.family.individuals], fit.imputed().calls
    assert ((observed & imputed) > 0)[observed != MISSING].mean() > 0.96
    filled = fit.imputed(missing_only=True).calls
    assert (filled != MISSING).all() and ((filled & imputed) > 0).mean() > 0.96


@pytest.mark.parametrize("imputed", [False, True])
def test_a_saved_fit_exports_to_joinmap(sequenced, tmp_path, imputed):
    fit = sequenced[1]
    fit.save(tmp_path)
    loaded = jaxmap.load(tmp_path)
    np.testing.assert_array_equal(loaded.miscall_probabilities(), fit.miscall_probabilities())
    pd.testing.assert_frame_equal(loaded.map, fit.map)
    assert (tmp_path / "haplotypes.csv").is_file()
    jaxmap.export(loaded, "joinmap", tmp_path / "family.loc", imputed)
    assert jaxmap.read(tmp_path / "family.loc").segregation.tolist() == fit.map.segregation.dropna().tolist()
