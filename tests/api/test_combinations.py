"""Features together: a shallow F2 whose heterozygotes drop out, with its X in the first columns."""

import numpy as np
import pandas as pd
import pytest

import jaxmap
from jaxmap.genetics.genotypes import AA, AB, BB

COUNT, ON_X, AUTOSOMAL = 96, 24, 200
HELD_BACK = np.arange(ON_X + AUTOSOMAL) % 8 == 3


@pytest.fixture(scope="module")
def genotypes():
    rng, options = np.random.default_rng(0), {"error": 0, "missing": 0, "shuffle": False}
    gamete = jaxmap.simulate("hap", COUNT, positions=[np.linspace(0, 50, ON_X)], seed=1, **options).true_calls == BB
    autosome = jaxmap.simulate("f2", COUNT, positions=[np.linspace(0, 60, AUTOSOMAL)], **options).genotypes
    male = rng.random(COUNT) < 0.5
    calls = np.hstack([(1 << gamete * (1 + male[:, None])).astype(np.int8), autosome.calls])
    depth = 1 + rng.poisson(4 * rng.gamma(2, 0.5, (COUNT, 1)) * rng.gamma(2, 0.5, calls.shape[1]))
    lost = (calls == AB) & (rng.random(calls.shape) < 0.5 ** (depth - 1))
    return jaxmap.Genotypes(
        np.where(lost, rng.choice(np.int8([AA, BB]), calls.shape), calls),
        np.array([f"m{number}" for number in range(calls.shape[1])], object),
        autosome.individuals,
        "f2",
        positions=pd.DataFrame({"chrom": ["X"] * ON_X + ["1"] * AUTOSOMAL}),
        phenotypes=pd.DataFrame({"sex": np.where(male, "m", "f"), "pgm": "0"}),
    )


@pytest.fixture(scope="module")
def fit(genotypes):
    fit = jaxmap.fit(genotypes.select(markers=~HELD_BACK), 0)
    assert fit.evidence.dropout is not None
    return fit


def assert_mapped(fit, columns):
    """Each of these columns is in its own group, in nearly its own order."""
    table = fit.map.dropna(subset="group").assign(column=fit.map["marker"].str[1:].astype(int))
    assert sorted(table["column"]) == list(columns)
    assert table["group"].tolist() == np.where(table["column"] < ON_X, "X", "LG1").tolist()
    for _, rows in table.groupby("group"):
        assert abs(rows["cM"].corr(rows["column"])) > 0.95


def test_the_x_may_come_first(fit):
    assert_mapped(fit, np.flatnonzero(~HELD_BACK))


def test_markers_are_placed_on_both_and_the_result_is_saved_and_curated(fit, genotypes, tmp_path):
    placed = jaxmap.place(fit, genotypes)
    assert_mapped(placed, range(len(HELD_BACK)))
    placed.save(tmp_path)
    loaded = jaxmap.load(tmp_path)
    np.testing.assert_array_equal(loaded.miscall_probabilities(), placed.miscall_probabilities())
    assert_mapped(jaxmap.curate(loaded, drop_markers=["m0"]), range(1, len(HELD_BACK)))
