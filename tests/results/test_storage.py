"""Saved fits. Those in `saved/` were written by the first release, and every later one must open them whole."""

import json
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.genetics.miscoding import ErrorModel, Failure
from jaxmap.genetics.sexes import UNKNOWN, sexes
from jaxmap.results import storage

SAVED = Path(__file__).with_name("saved")
HALF_FLOAT = 2.0**-11  # `calls.npz` holds float16


@pytest.fixture(scope="module", params=sorted(folder.name for folder in SAVED.glob("format1-*")))
def released(request):
    return SAVED / request.param, jaxmap.load(SAVED / request.param)


def ignored(fit):
    """The calls on X of individuals of unknown sex, half of which that release took for miscoded."""
    return np.outer(sexes(fit.genotypes) == UNKNOWN, fit.family.on_x & (fit.cross != "risib"))


def test_a_fit_of_the_first_release_opens_whole_and_is_saved_again(released, tmp_path):
    folder, fit = released
    fit.save(tmp_path)
    assert (tmp_path / "individuals.csv").read_text() == (folder / "individuals.csv").read_text()
    lines = [line.rsplit(",", 4) for line in (tmp_path / "map.csv").read_text().splitlines()]
    assert [line[0] for line in lines] == (folder / "map.csv").read_text().splitlines()
    assert lines[0][1:] == ["gap", "gap_low", "gap_high", "distortion_p"]
    assert pd.read_csv(tmp_path / "groups.csv")["markers"].sum() == fit.summary["placed"]
    assert fit.summary == json.loads((folder / "summary.json").read_text())
    assert fit.genotypes.pedigree is None
    assert fit.imputed().calls.shape == (fit.summary["used"], fit.summary["placed"])
    assert np.nanmax(fit.miscall_probabilities()) <= 1
    first, last = fit.map["marker"][fit.map["group"] == fit.groups[0].name].iloc[[0, -1]]
    assert jaxmap.precedes(fit, first, last) > 0.9

    again = jaxmap.load(tmp_path)
    assert (again.summary, again.individual_notes) == (fit.summary, fit.individual_notes)
    assert [group.posterior.notes for group in again.groups] == [group.posterior.notes for group in fit.groups]
    for name, table in {"map": fit.map, **fit.tables}.items():
        pd.testing.assert_frame_equal({"map": again.map, **again.tables}[name], table)
    np.testing.assert_array_equal(again.marker_notes, fit.marker_notes)
    np.testing.assert_array_equal(again.genotypes.reads, fit.genotypes.reads)
    np.testing.assert_array_equal(again.genotype_probabilities(), fit.genotype_probabilities())
    np.testing.assert_array_equal(again.miscall_probabilities(), fit.miscall_probabilities())


@pytest.mark.parametrize("name", sorted(file.parent.name for file in SAVED.glob("*/calls.npz")))
def test_it_says_of_each_call_what_that_release_did(name):
    fit, saved = jaxmap.load(SAVED / name), np.load(SAVED / name / "calls.npz")
    np.testing.assert_allclose(fit.genotype_probabilities(), saved["genotypes"], atol=HALF_FLOAT)
    np.testing.assert_array_equal(fit.imputed(missing_only=True).calls, saved["imputed"])
    compared = ~ignored(fit)
    np.testing.assert_allclose(fit.miscall_probabilities()[compared], saved["miscalls"][compared], atol=HALF_FLOAT)


def test_its_tables_can_be_made_again_from_its_draws_and_notes(released):
    _, fit = released
    name = fit.groups[0].name
    again = jaxmap.curate(jaxmap.curate(fit, rename={name: "other"}), rename={"other": name})
    pd.testing.assert_frame_equal(again.map[fit.map.columns], fit.map)
    compared = ~ignored(fit).any(1)
    pd.testing.assert_frame_equal(again.individuals[compared], fit.individuals[compared], atol=1e-3)
    for key in ("unplaced", "unused", "length", "miscoding"):
        assert again.summary[key] == fit.summary[key]
    for new, old in zip(again.summary["groups"], fit.summary["groups"], strict=True):
        if (fit.cross, old["name"]) == ("risib", "X"):  # that release took this interval by the autosomes' formula
            old = old | {end: pytest.approx(old[end], rel=0.02) for end in ("length_low", "length_high")}
        elif fit.cross == "risib":  # and gave back the excess of doubles at the chain's shrunken distances
            old = old | {"length_high": pytest.approx(old["length_high"], rel=0.03)}
        assert new == old


def test_it_can_be_exported_and_plotted(released, tmp_path):
    _, fit = released
    for format, imputed in (("table", False), ("rqtl", False), ("rqtl", True), ("mapchart", False)):
        assert jaxmap.export(fit, format, tmp_path, imputed).files
    assert jaxmap.plot(fit, "genotypes", fit.groups[-1].name).axes


@pytest.mark.parametrize("name", ["format1-x-f2", "format1-cp"])
def test_a_group_of_it_can_be_sampled_again(name):
    fit = jaxmap.load(SAVED / name)
    group = fit.groups[-1]
    old = fit.map[fit.map["group"] == group.name]
    result = jaxmap.curate(fit, drop_markers=old["marker"].iloc[len(old) // 2])
    assert result.summary["placed"] == fit.summary["placed"] - 1
    assert result.groups[-1].length == pytest.approx(group.length, rel=0.2)


def test_a_pedigree_and_failed_assays_are_saved(tmp_path):
    fit, failure = jaxmap.load(SAVED / "format1-f2"), Failure(np.array([1, 4]), np.arange(10))
    pedigree = pd.DataFrame({"id": ["p", "i"], "mother": ["", "p"], "father": ["", ""], "sex": ["f", ""]})
    family = replace(fit.family, genotypes=replace(fit.genotypes, pedigree=pedigree)).with_errors(failures=(failure,))
    replace(fit, families=[family]).save(tmp_path)
    again = jaxmap.load(tmp_path)
    pd.testing.assert_frame_equal(again.genotypes.pedigree, pedigree)
    np.testing.assert_equal(again.family.errors.failures, (failure,))


def test_no_field_of_a_family_is_left_out_of_the_schema():
    saved = storage._save_family(jaxmap.load(SAVED / "format1-f2").family)
    assert {field.name for field in fields(ErrorModel)} <= set(saved)
    assert {field.name for field in fields(jaxmap.Genotypes)} == set(saved["genotypes"])


def test_a_missing_damaged_or_newer_fit_is_refused_with_the_cause(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="holds no saved fit"):
        jaxmap.load(tmp_path)
    (tmp_path / "fit.npz").write_bytes((SAVED / "format1-f2" / "fit.npz").read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        jaxmap.load(tmp_path)
    monkeypatch.setattr(storage, "FORMAT", 0)
    with pytest.raises(InputError, match="later jaxmap"):
        jaxmap.load(SAVED / "format1-f2")
