import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import jaxmap
from jaxmap.genetics.genotypes import AA, AB, BB, MISSING


def test_planted_faults_are_reported():
    population = jaxmap.simulate("f2", 120, 600, 12, repeats=1, strangers=1, selfs=1, seed=2)
    calls = population.genotypes.calls.copy()
    calls[:, 1], calls[:, 2], calls[:, 3] = calls[:, 0], AA, MISSING
    calls[:50, 4] = BB
    result = jaxmap.inspect(replace(population.genotypes, calls=calls))
    markers, individuals = result.markers, result.individuals
    assert markers["same_as"][:4].tolist() == ["", markers["marker"][0], "", ""]
    assert markers["note"][:4].tolist() == ["", "", "monomorphic", "empty"]
    assert np.flatnonzero(markers["distorted"]).tolist() == [4]
    assert ((individuals["note"] != "") == (population.individuals["kind"] != "progeny")).all()
    assert individuals["closest"].iloc[[0, -1]].tolist() == ["i123", "i001"]
    assert "calls alike: i001 = i123." in str(result)
    counts = [(calls[:120, 7] == call).sum() for call in (AA, AB, BB)]
    expected = chisquare(counts, np.array([1, 2, 1]) / 4 * sum(counts)).pvalue
    assert markers["distortion_p"][7] == pytest.approx(expected, rel=0.01)
    np.testing.assert_allclose(markers["missing"], (calls == MISSING).mean(0), atol=1e-4)
    np.testing.assert_allclose(individuals["heterozygous"], (calls == AB).sum(1) / (calls != 0).sum(1), atol=1e-4)
    assert str(result).endswith("The calls fit the cross f2.")


@pytest.mark.parametrize(
    "design",
    [
        {"cross": "bc"},
        {"cross": "f6"},
        {"cross": "bc1f3"},
        {"cross": "f2", "dominant": 0.5},
        {"cross": "f2", "depth": 2},
        {"cross": "cp", "dominant": 0.5},
        {"cross": "cp", "snps": True},
    ],
)
def test_fair_segregation_gives_fair_p_values(design):
    genotypes = jaxmap.simulate(individuals=100, markers=300, chromosomes=50, error=0, **design).genotypes
    result = jaxmap.inspect(genotypes)
    assert result.markers["distortion_p"].notna().all()
    assert 0.1 < (result.markers["distortion_p"] < 0.2).mean() < 0.3


def test_the_command_reports_a_wrong_cross_and_needs_no_jax(tmp_path):
    jaxmap.write(jaxmap.simulate("f2", 60, 100).genotypes, None, "table", tmp_path / "t.csv")
    script = (
        "import sys; from jaxmap.cli import main\n"
        "assert main(['inspect', 't.csv']) == main(['inspect', 't.csv', '--cross', 'dh', '--out', 'o']) == 0\n"
        "assert 'jax' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "The calls fit the cross f2." in done.stdout
    assert "A build would stop, because the cross dh does not fit" in done.stdout
    assert len(pd.read_csv(tmp_path / "o/marker_checks.csv")) == 100
    assert len(pd.read_csv(tmp_path / "o/individual_checks.csv")) == 60


def test_a_tiny_table_is_described():
    assert jaxmap.inspect([["A", "B"], ["B", "-"]], cross="dh").summary["missing"] == 0.25
