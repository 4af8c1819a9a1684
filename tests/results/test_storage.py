"""Saved fits. Those in `saved/` were written by the first release, and every later one must open them whole."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap import InputError
from jaxmap.results import storage

SAVED = Path(__file__).with_name("saved")


@pytest.mark.parametrize("name", ["format1-f2", "format1-cp"])
def test_a_fit_of_the_first_release_opens_whole(name, tmp_path):
    fit = jaxmap.load(SAVED / name)
    fit.save(tmp_path)
    for file in ("map.csv", "individuals.csv"):
        assert (tmp_path / file).read_text() == (SAVED / name / file).read_text()
    assert fit.summary == json.loads((SAVED / name / "summary.json").read_text())
    assert fit.imputed().calls.shape == (fit.summary["used"], fit.summary["placed"])
    assert np.nanmax(fit.miscall_probabilities()) <= 1
    first, last = fit.map.dropna(subset="group")["marker"].iloc[[0, -1]]
    assert jaxmap.precedes(fit, first, last) > 0.9


def test_saving_and_loading_changes_nothing(tmp_path):
    fit = jaxmap.load(SAVED / "format1-cp")
    fit.save(tmp_path)
    again = jaxmap.load(tmp_path)
    pd.testing.assert_frame_equal(again.map, fit.map)
    pd.testing.assert_frame_equal(again.tables["haplotypes"], fit.tables["haplotypes"])
    np.testing.assert_array_equal(again.genotypes.reads, fit.genotypes.reads)
    np.testing.assert_array_equal(again.genotype_probabilities(), fit.genotype_probabilities())


def test_a_missing_damaged_or_newer_fit_is_refused_with_the_cause(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="holds no saved fit"):
        jaxmap.load(tmp_path)
    (tmp_path / "fit.npz").write_bytes((SAVED / "format1-f2" / "fit.npz").read_bytes()[:2000])
    with pytest.raises(InputError, match="damaged"):
        jaxmap.load(tmp_path)
    monkeypatch.setattr(storage, "FORMAT", 0)
    with pytest.raises(InputError, match="later jaxmap"):
        jaxmap.load(SAVED / "format1-f2")
