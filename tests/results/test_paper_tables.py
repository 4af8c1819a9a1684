"""The gaps and distortion of `map.csv`, `groups.csv` and `methods.txt`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import jaxmap
from jaxmap.genetics.genotypes import AA, BB

SAVED = Path(__file__).with_name("saved")


def test_each_marker_has_pearsons_test_of_its_own_calls(awkward_fit):
    calls = pd.DataFrame(awkward_fit.family.calls(np.arange(42)), awkward_fit.genotypes.markers)
    placed = awkward_fit.map.dropna(subset="group")
    counts = [(calls.loc[placed["marker"]] == call).sum(axis=1) for call in (AA, BB)]
    assert placed["distortion_p"].to_numpy() == pytest.approx(chisquare(counts).pvalue, rel=0.005)
    assert awkward_fit.map[awkward_fit.map["group"].isna()][["gap", "distortion_p"]].isna().all(axis=None)


def test_a_gaps_interval_holds_the_true_gap_and_the_error_of_counting(poor_fit):
    table = poor_fit.map.dropna(subset="group")
    assert table["gap"].to_numpy() == pytest.approx(table.groupby("group")["cM"].diff(), abs=2e-3, nan_ok=True)
    gaps = table.dropna(subset="gap_low")
    assert ((gaps["gap_low"] <= gaps["gap"]) & (gaps["gap"] <= gaps["gap_high"])).all()
    assert len(gaps) > 70 and ((gaps["gap_low"] < 4) & (gaps["gap_high"] > 4)).mean() > 0.87  # 3 SD under 95%
    binomial = 2 * 1.96 * 100 * np.sqrt(0.04 * 0.96 / 150)
    assert 0.6 * binomial < (gaps["gap_high"] - gaps["gap_low"]).median() < 1.3 * binomial


def test_the_markers_of_a_bin_share_the_gap_before_it(tagged):
    table = tagged[1].map
    later = table["bin"].duplicated()
    assert later.any() and (table["gap"][later] == 0).all() and table["gap_high"][later].isna().all()
    assert table["gap_high"][~later][1:].notna().all()


def test_the_groups_table_is_what_one_would_work_out_from_the_map(outbred_fit):
    rows, table = outbred_fit.map.groupby("group"), outbred_fit.groups_table.set_index("group")
    expected = {
        "markers": rows.size(),
        "bins": rows["bin"].nunique(),
        "length": rows["cM"].max(),
        "mean_gap": rows["cM"].max() / (rows["bin"].nunique() - 1),
        "largest_gap": rows["cM"].agg(lambda cm: cm.diff().max()),
        "distorted_nominal": rows["distortion_p"].agg(lambda p: (p < 0.05).sum()),
        "length_female": rows["cM_female"].max(),
        "length_male": rows["cM_male"].max(),
    }
    for column, values in expected.items():
        assert table[column].to_numpy() == pytest.approx(values.to_numpy(float), abs=0.011), column


def test_the_methods_state_this_run(awkward_fit, outbred_fit, unlinked_fit):
    paragraph, references = awkward_fit.methods.split("\n\n")[:2]
    for fact in (
        "150 doubled haploid lines",
        "42 markers",
        "(1 dropped by the user)",
        "(1 empty)",
        "2 chains",
        "seed 0",
    ):
        assert fact in paragraph
    assert "curation" in paragraph and "Haldane JBS" in references and "Kosambi" not in references
    assert "Kosambi DD" in replace(awkward_fit, summary=awkward_fit.summary | {"map_function": "kosambi"}).methods
    assert f"{outbred_fit.summary['length_female']:.1f} cM in the mother" in outbred_fit.methods
    assert "No two markers were linked" in unlinked_fit.methods and unlinked_fit.groups_table.empty


@pytest.mark.parametrize(
    ("name", "words"), [("rosa", "exactly that of Rosa"), ("order", "were given"), ("reads", "allele read counts")]
)
def test_the_methods_follow_the_model_and_the_evidence(name, words):
    assert words in jaxmap.load(SAVED / f"format1-{name}").methods


def test_a_users_own_groups_and_methods_stay(awkward_fit, tmp_path, caplog):
    own = {"groups.csv": "marker,group\nm1,1\n", "methods.txt": "We grew 150 lines."}
    for name, text in own.items():
        (tmp_path / name).write_text(text)
    for _ in range(2):
        awkward_fit.save(tmp_path)
    assert {name: (tmp_path / name).read_text() for name in own} == own
    assert {file.name for file in tmp_path.glob("*.jaxmap.*")} == {"groups.jaxmap.csv", "methods.jaxmap.txt"}
    assert pd.read_csv(tmp_path / "groups.jaxmap.csv")["group"].tolist() == ["LG1", "<i>$x^$", "LG3"]
    assert "groups.jaxmap.csv" in caplog.text
